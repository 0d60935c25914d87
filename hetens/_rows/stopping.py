"""Validation rows for a booster that stops early, from among its own training rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.labelled import ROW_ORDER, LabelledRows
from hetens._rows.samples import hold_out_fifth
from hetens._utils.types import Params, Split

# The arguments of `fit` by which users bring validation rows of their own.
VALIDATION_ROWS = {"eval_set", "eval_X", "X_val"}


def split_for_stopping(
    y: np.ndarray, weights: ArrayLike | None, keep_apart: Params, seed: int
) -> Split:
    """Hold out a fifth of the rows, as ``hold_out_fifth`` does, or say why that cannot be done."""
    for name, values in keep_apart.items():
        if values is None or len(values) != len(y):
            raise ValueError(
                f"It stops early, but its validation rows cannot respect {name}, since a step or "
                "wrapper in front of it resamples the rows or passes no metadata on. Remove that, "
                "or give the booster a fixed number of rounds."
            )
    given = {"sample_weight": weights, "groups": keep_apart.get("groups")}
    rows = LabelledRows(*np.unique(y, return_inverse=True), order=keep_apart.get(ROW_ORDER))
    metadata = {name: np.asarray(values) for name, values in given.items() if values is not None}
    split = hold_out_fifth(replace(rows.by_size(), metadata=metadata), np.random.default_rng(seed))
    if split is None:
        raise ValueError(
            f"It stops early, but its {len(y)} training rows cannot spare validation rows and "
            "keep every class. Give more rows, or give the booster a fixed number of rounds."
        )
    return split
