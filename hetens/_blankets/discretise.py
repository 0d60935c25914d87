"""Give each column a few states: bins for numbers, and categories as they are."""

import numpy as np
import pandas as pd

from hetens._blankets.literal import (
    as_numbers,
    categories_of,
    category_codes,
    holds_numbers,
)
from hetens._utils.types import Floats, Indices


def learn_states(column: pd.Series, weights: Floats, n_bins: int, strategy: str) -> pd.Index:
    """Return a column's states: intervals, a few numbers, or categories (of object dtype)."""
    if not holds_numbers(column):
        return categories_of(column)
    numbers = as_numbers(column)
    known = ~np.isnan(numbers)
    distinct = np.unique(numbers[known])
    if len(distinct) <= n_bins:
        return pd.Index(pd.to_numeric(distinct, downcast="integer"), name=column.name)

    shares = np.arange(1, n_bins) / n_bins
    if strategy == "quantile":
        cuts = np.quantile(numbers[known], shares, weights=weights[known], method="inverted_cdf")
        # A pile of rows at the maximum must not swallow the cut that sets it apart.
        cuts = np.minimum(cuts, distinct[-2])
    else:
        span = distinct[-1] - distinct[0]
        decimals = 8 - int(np.log10(span))  # so that a label reads 32.8, not 32.800000000000004
        cuts = np.array([round(cut, decimals) for cut in (distinct[0] + span * shares).tolist()])
    # Nothing could be learnt about an empty bin, so its neighbours share it.
    occupied = np.unique(np.searchsorted(cuts, distinct))
    cuts = (cuts[occupied[:-1]] + cuts[occupied[1:] - 1]) / 2
    return pd.IntervalIndex.from_breaks([-np.inf, *cuts, np.inf], name=column.name)


def state_codes(column: pd.Series, states: pd.Index) -> Indices:
    """Return each value's position among ``states``; ``len(states)`` where it is unknown."""
    if states.dtype == object:
        return category_codes(column, states)
    if isinstance(states, pd.IntervalIndex):
        cuts = states.right.to_numpy()[:-1]
    else:
        values = states.to_numpy(dtype=np.float64)
        cuts = (values[:-1] + values[1:]) / 2
    numbers = as_numbers(column)
    return np.where(np.isnan(numbers), len(states), np.searchsorted(cuts, numbers))
