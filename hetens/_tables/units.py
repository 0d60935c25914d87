"""Tell a column in another unit from customers whose amounts really are larger or smaller."""

from typing import NamedTuple

import numpy as np

from hetens._tables.cells import FEW, Floats
from hetens._tables.summary import Summary, typical_values

_LEAST_FACTOR = 3
_ALIKE = 1.5  # the ratio within which two quantiles are the same
_FAR = 20  # times the end of the training range


class Rescaling(NamedTuple):
    """A column that is spread as in training, but ``factor`` times as large.

    ``is_no_tail`` tells that it is not just one end of the training values, and ``is_sure`` that
    it is no other kind of customer either.
    """

    factor: float
    is_no_tail: bool
    is_sure: bool


def find_rescaling(values: Floats, summary: Summary) -> Rescaling | None:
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
    if _times(factor) < _LEAST_FACTOR or _ALIKE * n_alike < np.count_nonzero(
        (now != 0) | (then != 0)
    ):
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
    # Whole euros become hundreds of cents, and whole days become fractions of a month.
    step = _step(present) / _step(np.append(then, summary["levels"]))
    is_regrained = 2 * away * np.log(step) > away * np.log(factor)
    is_sure = gap > np.log(_FAR) or (is_regrained and len(np.unique(present)) > FEW)
    return Rescaling(
        factor, bool(is_sure or is_regrained or thins_out or gap > np.log(2)), bool(is_sure)
    )


def _times(ratio: float | Floats) -> Floats:
    return np.maximum(ratio, 1 / ratio)


def _step(values: Floats) -> int:
    """Return the largest step, in millionths, of which all these values are multiples."""
    return max(int(np.gcd.reduce(np.rint(values.clip(-1e12, 1e12) * 1e6).astype(np.int64))), 1)
