"""Sums over the customers contacted at each cut-off, which is all that a ranking metric needs.

The cut-offs are "contact nobody" and each distinct score, so equal scores are never parted.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from hetens._rows.labelled import LabelledRows
from hetens._scoring.inputs import check_scores
from hetens._utils.types import Floats, Indices


class RunningSums:
    """Sums of columns up to each cut-off.

    They are taken in 62-bit fixed point. Unlike floats, integers give the same sum in any order,
    and NumPy accumulates them seven times faster.
    """

    def __init__(self, columns: Floats) -> None:
        _, exponent = np.frexp(np.abs(columns).sum(axis=1, keepdims=True))
        self._unit = np.ldexp(1.0, exponent - 62)
        self._counts = np.rint(np.ldexp(columns, 62 - exponent)).astype(np.int64)

    def __call__(self, order: np.ndarray, ranked: np.ndarray) -> Floats:
        """Take the rows in this order, in which their scores are ``ranked``."""
        sums = np.zeros((len(self._counts), len(order) + 1), dtype=np.int64)
        np.cumsum(self._counts.take(order, axis=1), axis=1, out=sums[:, 1:])
        is_cutoff = np.ones(len(order) + 1, dtype=bool)
        np.not_equal(ranked[1:], ranked[:-1], out=is_cutoff[1:-1])
        return (sums if is_cutoff.all() else sums.compress(is_cutoff, axis=1)) * self._unit


def cutoffs(
    rows: LabelledRows, y_score: ArrayLike, columns: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the fraction contacted, the columns' sums and the threshold, at each cut-off."""
    scores = check_scores(y_score, len(rows.share))
    present = np.flatnonzero(rows.share)
    order = present[np.argsort(-scores[present])]
    sums = RunningSums(np.vstack([rows.share, columns]))(order, scores[order])
    thresholds = np.append(np.inf, np.unique(scores[order])[::-1])
    return sums[0] / sums[0, -1], sums[1:], thresholds


def nearest_cutoff(fractions: Floats, target: float) -> int:
    """Return the cut-off that contacts the fraction nearest to a target; the smaller on a tie."""
    return first_maximum(-np.abs(fractions - target))


def first_maximum(values: Floats) -> int:
    """Return where the values first peak. Rounding breaks no tie."""
    return int(np.argmax(values >= values.max() - 1e-12 * np.abs(values).max()))


def upper_hull(x: Floats, y: Floats) -> Indices:
    """Return the corners of the rising part of the least concave curve over the points.

    ``x`` never falls, and the first point is always a corner.
    """
    points = np.append(True, y[1:] > y[:-1]).nonzero()[0]
    heights = y[points]
    points = points[np.append(True, heights[1:] > np.maximum.accumulate(heights)[:-1])]
    points = points[np.append(np.diff(x[points]) > 0, True)]  # A vertical step has no slope.
    if len(points) > 2:
        run = np.diff(x[points])
        fit = isotonic_regression(np.diff(y[points]) / run, weights=run, increasing=False)
        points = points[fit.blocks]
    return points if points[0] == 0 else np.append(0, points)
