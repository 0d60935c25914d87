"""Replace each of many categories by its class rates.

scikit-learn's ``TargetEncoder`` takes no sample weights, and its output depends on which class
sorts first.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._rows.labels import encode_labels
from hetens._rows.metadata import check_groups
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices

_PRIOR_ROWS = 20  # a category of this many rows is shrunk halfway to the overall rate
_N_FOLDS = 5


def class_indicators(y: ArrayLike, n_rows: int) -> Floats:
    """Return an indicator of each class but the commonest, whatever their names."""
    _, codes = encode_labels(y)
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(codes)}. Give one label per row.")
    _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    return (codes[:, None] == np.lexsort((first_rows, counts))[:-1]).astype(np.float64)


def category_rows(values: Floats, n_categories: int) -> Indices:
    """Return positions in a table with a row for each category and a last one for blanks."""
    return np.where(np.isnan(values), n_categories, values).astype(np.intp)


def category_effects(
    values: Floats,
    n_categories: int,
    targets: Floats,
    weights: Floats | None,
) -> Floats:
    """Return how far each category's rates lie from the overall ones, roughly in log odds.

    The last row is zero: it serves blanks and unseen categories.
    """
    effects = np.zeros((n_categories + 1, targets.shape[1]))
    weights = np.ones(len(values)) if weights is None else weights
    if not weights.any():
        return effects
    rows = category_rows(values, n_categories)
    totals = np.bincount(rows, weights, len(effects)) + _PRIOR_ROWS
    for j, target in enumerate(targets.T):
        rate = np.average(target, weights=weights)
        excess = np.bincount(rows, weights * (target - rate), len(effects))
        effects[:-1, j] = (excess / totals)[:-1] / max(rate * (1 - rate), 0.01)
    return effects


def assign_folds(n_rows: int, groups: ArrayLike | None) -> Indices:
    """Return a fold for each row, the same for all rows of a group."""
    units = np.arange(n_rows) if groups is None else pd.factorize(check_groups(groups, n_rows))[0]
    # A fixed shuffle: the folds need only be unrelated to the order of the rows.
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % _N_FOLDS


def cross_fitted_effects(
    values: Floats,
    n_categories: int,
    targets: Floats,
    weights: Floats | None,
    folds: Indices,
) -> Floats:
    """Return each row's effects, learnt from other folds, as shape (n_targets, n_samples)."""
    rows = category_rows(values, n_categories)
    result = np.empty_like(targets)
    for fold in range(_N_FOLDS):
        check_deadline()
        held_out = folds == fold
        others = ~held_out * (np.ones(len(values)) if weights is None else weights)
        result[held_out] = category_effects(values, n_categories, targets, others)[rows[held_out]]
    return result.T
