"""Validation rows for a booster that stops early, from among its own training rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hetens._rows.labelled import ROW_ORDER
from hetens._utils.types import Indices, Mask, Split

# The arguments of `fit` by which users bring validation rows of their own.
VALIDATION_ROWS = {"eval_set", "eval_X", "X_val"}
_SHARE = 0.2


def split_for_stopping(
    y: np.ndarray, weights: Any, keep_apart: Mapping[str, Any], seed: int
) -> Split:
    """Hold out a fifth: the latest rows if they have an order, else of each class's groups."""
    for name, values in keep_apart.items():
        if values is None or len(values) != len(y):
            raise ValueError(
                f"It stops early, but its validation rows cannot respect {name}, since a step or "
                "wrapper in front of it resamples the rows or passes no metadata on. Remove that, "
                "or give the booster a fixed number of rounds."
            )
    codes = np.unique(y, return_inverse=True)[1]
    counted = np.ones(len(y), dtype=bool) if weights is None else np.asarray(weights) > 0
    order = keep_apart.get(ROW_ORDER)
    if order is not None and np.ptp(order[counted]) > 0:
        times = order[counted]
        held_out = order > min(np.quantile(times, 1 - _SHARE), times[times < times.max()].max())
    else:
        groups = pd.factorize(np.asarray(keep_apart.get("groups", np.arange(len(y)))))[0]
        held_out = _draw(codes, groups, seed)
    if not (held_out & counted).any() or len({*codes[~held_out]}) <= codes.max():
        raise ValueError(
            f"It stops early, but its {len(y)} training rows cannot spare validation rows and "
            "keep every class. Give more rows, or give the booster a fixed number of rounds."
        )
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _draw(codes: Indices, groups: Indices, seed: int) -> Mask:
    """Mark a share of the groups, the same for each class. A group counts for its rarest."""
    rarity = np.argsort(np.argsort(np.bincount(codes)))
    strata = pd.Series(rarity[codes]).groupby(groups).min()
    draws = pd.Series(np.random.default_rng(seed).random(len(strata))).groupby(strata)
    return ((draws.rank() - 0.5) / draws.transform("size") < _SHARE).to_numpy()[groups]
