"""What an explanation, a plan and a figure share when they give a customer's reasons."""

import numpy as np
import pandas as pd

LEAST_BACKGROUND = 20  # the fewest rows that can be compared with one another


def show_value(cell: object) -> str:
    """Return a cell as a person would write it."""
    if pd.isna(cell) is True or not str(cell).strip():
        return "blank"
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1000 <= abs(float(cell)) < 1e15 else f"{cell:.4g}"
    return str(cell.date() if isinstance(cell, pd.Timestamp) else cell)
