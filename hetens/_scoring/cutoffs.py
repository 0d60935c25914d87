"""Sums over the customers contacted at each cut-off, which is all that a ranking metric needs.

The cut-offs are "contact nobody" and each distinct score, so equal scores are never parted.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import isotonic_regression

from hetens._scoring.inputs import ScoredRows, check_scores
from hetens._utils.types import Floats, Indices

Keys = NDArray[np.unsignedinteger[Any]]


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


def cutoffs(rows: ScoredRows, y_score: ArrayLike, columns: Floats) -> tuple[Floats, Floats, Floats]:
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


def stayers_ahead(keys: Keys) -> Indices:
    """Count, for each candidate's churners from the top, the stayers who score as high or higher.

    Each churner is then a point on the ROC curve or, inside a tie, below it. Maxima and hulls
    over these points are therefore exact with no correction for ties.
    """
    n_candidates, n_rows = keys.shape
    is_churner = (keys.astype(np.uint8) & 1) == 0
    places = np.flatnonzero(is_churner).reshape(n_candidates, -1)[:, ::-1]
    ahead = np.arange(n_rows - 1, keys.size, n_rows)[:, None] - places
    ahead -= np.arange(places.shape[1])
    return ahead


def roc_hulls(keys: Keys) -> tuple[Indices, Indices, Indices]:
    """Return the candidate, churners and stayers of each rising segment of the ROC hulls."""
    ahead = stayers_ahead(keys)
    n_churners = ahead.shape[1]
    # Lifting each candidate above the one before lets one regression serve them all.
    steps = ahead + np.arange(0.0, keys.size, keys.shape[1])[:, None]
    steps[:, 1:] -= ahead[:, :-1]
    blocks = isotonic_regression(steps.ravel()).blocks
    starts, ends = blocks[:-1], blocks[1:]
    before = np.where(starts % n_churners, ahead.take(starts - 1), 0)
    return starts // n_churners, ends - starts, ahead.take(ends - 1) - before


class RankingKernel(ABC):
    """A ranking metric, prepared for one set of rows.

    ``columns``, of shape (n_columns, n_rows), holds what each row adds when it is contacted.
    """

    def __init__(self, rows: ScoredRows, columns: Floats) -> None:
        self.rows = rows
        self.columns = columns

    def score(self, y_score: ArrayLike) -> float:
        """Score one vector of scores."""
        return self.from_sums(cutoffs(self.rows, y_score, self.columns)[1])

    def class_columns(self) -> tuple[Floats, Floats] | None:
        """Return what a churner adds and what a stayer adds, if the label alone decides that."""
        parts = [self.columns.compress(m, axis=1) for m in (self.rows.churn, ~self.rows.churn)]
        if np.ptp(self.rows.share) or any(np.ptp(part, axis=1).any() for part in parts):
            return None
        return parts[0][:, 0], parts[1][:, 0]

    @abstractmethod
    def from_sums(self, sums: Floats) -> float:
        """Score the columns' sums, of shape (n_columns, n_cutoffs)."""

    @abstractmethod
    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        """Score many candidates at once, given the result of ``class_columns``.

        Each row of ``keys`` rises. A key is a score's bits, then a last bit of 1 for a stayer.
        """
