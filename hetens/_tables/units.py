"""Tell a column in another unit from customers whose amounts really are larger or smaller."""

from typing import NamedTuple

import numpy as np

from hetens._tables.cells import FEW, LARGEST_EXACT
from hetens._tables.summary import Summary, typical_values
from hetens._utils.types import Floats

_LEAST_FACTOR = 3
_ALIKE = 1.5  # the ratio within which two quantiles are the same
_WIDE = 10  # the ratio of two values that have another number of digits
_FINEST_STEP = 1e-4
_LEAST_ROWS = 100  # for their steps to tell
_LARGEST_BASE = 30  # times the training rows
_FAR = 20  # times the end of the training range


class Rescaling(NamedTuple):
    """A column that is spread as in training, but ``factor`` times as large.

    ``is_no_tail`` tells that it is not just one end of the training values, and ``is_sure`` that
    it is no other kind of customer either.
    """

    factor: float
    is_no_tail: bool
    is_sure: bool


def find_rescaling(values: Floats, summary: Summary, n_trained: int) -> Rescaling | None:
    """Return how a column of numbers has been scaled as a whole, if it has."""
    present = np.sort(values[~np.isnan(values)])
    if summary["unit"] not in ("number", "duration") or np.count_nonzero(present) < FEW:
        return None
    now, then = typical_values(present), summary["typical"]
    if not (both := now * then > 0).any():
        return None
    ratios = now[both] / then[both]
    factor = float(np.median(ratios))
    n_alike = np.count_nonzero(_times(ratios / factor) < _ALIKE)
    n_compared = np.count_nonzero((now != 0) | (then != 0))
    if _times(factor) < _LEAST_FACTOR or _ALIKE * n_alike < n_compared:
        return None

    # On a logarithmic scale that runs away from training, the first size is the nearest to it.
    away = np.sign(np.log(factor))
    sizes = np.sort(away * np.log(np.abs(present[present != 0])))
    low, high = summary["range"]
    end = max(-low, high) if away > 0 else max(low, -high, np.finfo(float).tiny)
    gap = sizes[0] - away * np.log(end)
    # A tail is cut off where it is densest. A whole column thins out toward its edge.
    first, third = np.quantile(sizes, [0.25, 0.75])
    thins_out = _ALIKE * (first - sizes[0]) > third - first > 0
    is_sure = gap > np.log(_FAR) or _is_regrained(present, np.r_[then, summary["levels"]], factor)
    # So many rows at one end of the range would take a far larger base than that of training.
    are_too_many = gap < 0 and len(values) * _times(factor) > _LARGEST_BASE * n_trained
    is_no_tail = is_sure or (len(ratios) > 2 and (thins_out or are_too_many or gap > np.log(2)))
    return Rescaling(factor, bool(is_no_tail), bool(is_sure))


def _is_regrained(now: Floats, then: Floats, factor: float) -> bool:
    """Tell that the steps have scaled too, as whole euros become hundreds of cents."""
    sizes = np.unique(np.abs(now[now != 0]))
    # Where a number of digits is kept, and not of decimals, larger values have larger steps anyway.
    largest = sizes[sizes >= _WIDE * sizes[0]][-FEW:]
    if len(largest) < FEW or _step(largest) != _step(sizes) or len(now) < _LEAST_ROWS:
        return False
    is_split = factor < 1 and _step(sizes) * _FINEST_STEP < 1 <= _step(then) * _FINEST_STEP
    return bool(is_split or _times(_step(sizes) / _step(then) / factor) < _ALIKE)


def _times(ratio: float | Floats) -> Floats:
    return np.maximum(ratio, 1 / ratio)


def _step(values: Floats) -> int:
    """Return the largest multiple of the finest step of which all these values are multiples."""
    counts = np.rint(values / _FINEST_STEP).clip(-LARGEST_EXACT, LARGEST_EXACT)
    return max(int(np.gcd.reduce(counts.astype(np.int64))), 1)
