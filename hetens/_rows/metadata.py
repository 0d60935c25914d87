"""Checks on what comes with each row: its weight, its group and its customer lifetime value."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._utils.types import Floats, Params

OWN_METADATA = ("sample_weight", "groups", "clv")


def check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Return one finite, non-negative weight per row, or None for no weights."""
    if sample_weight is None:
        return None
    weights = check_per_row(sample_weight, n_rows, "sample_weight")
    if (weights < 0).any():
        raise ValueError(f"sample_weight must not be negative; its least is {weights.min()}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least one non-zero weight.")
    return weights


def as_counts(weights: Floats) -> Floats:
    """Scale weights up if the positive ones average under 1, so that they can count as rows."""
    return weights * count_scale(weights)


def count_scale(weights: Floats) -> float:
    """Return the factor by which ``as_counts`` scales."""
    return 1 / min(float(weights[weights > 0].mean()), 1)


def check_clv(clv: ArrayLike, n_rows: int) -> Floats:
    """Return one finite, non-negative lifetime value per row, from a number or a vector."""
    values = check_per_row(clv, n_rows, "clv")
    if (values < 0).any():
        raise ValueError(
            f"clv must not be negative; its least is {values.min()}. "
            "Give 0 for a customer who is not worth keeping."
        )
    return values


def check_groups(groups: ArrayLike, n_rows: int) -> np.ndarray:
    """Return one group per row."""
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise ValueError(
            f"groups has shape {values.shape}, but there are {n_rows} rows. Give one group per row."
        )
    if pd.isna(values).any():
        raise ValueError("groups has missing values. Give each such row a group of its own.")
    return values


def check_per_row(values: ArrayLike, n_rows: int, name: str) -> Floats:
    """Return one finite number per row, from a number or a vector. Errors cite ``name``."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, none of them missing: {error}") from error
    if array.ndim == 0:
        array = np.full(n_rows, array)
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {array.shape}, but there are {n_rows} rows. "
            "Give one value per row, in the order of the rows."
        )
    bad = np.flatnonzero(~np.isfinite(array))
    if len(bad):
        raise ValueError(
            f"{name} has {len(bad)} NaN or infinite value(s), the first at position {bad[0]}. "
            "Fill them in, or drop those rows."
        )
    return array


def check_row_metadata(given: Params, n_rows: int) -> dict[str, Any]:
    """Return the checked ``sample_weight``, ``groups`` and ``clv``, as far as they are given."""
    checks = (check_sample_weight, check_groups, check_clv)
    return {
        name: check(given[name], n_rows)
        for name, check in zip(OWN_METADATA, checks, strict=True)
        if given.get(name) is not None
    }
