"""Read cells for a model that version 0.1.0 stored, as they were read when it was fitted.

Its members have learnt that reading, faults and all, so a better one would change their answers.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens.preprocessing._reading._cells import LARGEST_EXACT, Value, in_days
from hetens.preprocessing._reading._dates import (
    COMMON_FORMS,
    NAME_YEAR,
    YEAR_LAST,
    full_year,
)


def round_long_codes(cells: Sequence[Value], codes: dict[str, int]) -> list[Value]:
    """Turn integers that floats cannot hold into floats, unless they were text in fit."""

    def is_long(cell: Value) -> bool:
        return isinstance(cell, str) and cell.isdecimal() and float(cell) >= LARGEST_EXACT

    return [float(str(cell)) if is_long(cell) and cell not in codes else cell for cell in cells]


def read_dates(cells: Sequence[Value], dayfirst: bool | None) -> NDArray[np.float64]:
    return np.array([_days(cell, dayfirst) for cell in cells], dtype=np.float64)


def _days(cell: Value, dayfirst: bool | None) -> float:
    if isinstance(cell, str) and any(form.fullmatch(cell) for form in COMMON_FORMS):
        if match := YEAR_LAST.fullmatch(cell):
            day, month = match.group("a", "b") if dayfirst else match.group("b", "a")
            cell = f"{full_year(match['year']):04}-{month:0>2}-{day:0>2}{match['time'] or ''}"
        elif match := NAME_YEAR.fullmatch(cell):
            cell = f"1 {match['name']} {full_year(match['year'])}"
        cell = cell.upper()
    elif not isinstance(cell, pd.Timestamp):
        return np.nan
    try:
        return float(in_days(pd.Timestamp(cell).to_datetime64()))
    except (ValueError, OverflowError):
        return np.nan
