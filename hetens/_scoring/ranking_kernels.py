"""The ranking metrics' formulas: for one vector of scores, and for many blends at once."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import isotonic_regression
from scipy.special import betainc

from hetens._rows.labelled import LabelledRows
from hetens._scoring.cutoffs import cutoffs, first_maximum, upper_hull
from hetens._scoring.gain import contact_gain, value_and_cost
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices

Keys = NDArray[np.unsignedinteger]


class RankingKernel(ABC):
    """A ranking metric, prepared for one set of rows.

    ``columns``, of shape (n_columns, n_rows), holds what each row adds when it is contacted.
    """

    def __init__(self, rows: LabelledRows, columns: Floats) -> None:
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


class Auc(RankingKernel):
    """The share of churner-stayer pairs that are in the right order; a tie counts half."""

    def __init__(self, rows: LabelledRows) -> None:
        super().__init__(rows, _by_class(rows, "AUC"))
        n_churners = int(np.count_nonzero(rows.churn))
        n_stayers = len(rows.churn) - n_churners
        self._places = np.arange(len(rows.churn), dtype=np.float64)
        self._least_sum = n_stayers * (n_stayers - 1) / 2
        self._n_pairs = n_churners * n_stayers

    @classmethod
    def of_each_class(cls, rows: LabelledRows) -> list[Self]:
        """Return a kernel for each class against the rest."""
        return [cls(replace(rows, pos_label=label)) for label in rows.classes]

    def from_sums(self, sums: Floats) -> float:
        churners, stayers = sums
        area = (stayers[1:] - stayers[:-1]) @ (churners[1:] + churners[:-1]) / 2
        return float(area / (churners[-1] * stayers[-1]))

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        # Mann and Whitney: the stayers' places count the churners who sort below a stayer.
        wrong = (keys & 1).view(f"i{keys.itemsize}").astype(np.float64) @ self._places
        # That took every tie for wrong. In a tie, the last churner lies next to the first stayer.
        meets = (keys[:, 1:] ^ keys[:, :-1]) == 1
        for i in meets.any(axis=1).nonzero()[0]:
            row = keys[i]
            middle = meets[i].nonzero()[0] + 1
            tied = row[middle]
            churners = middle - row.searchsorted(tied - 1)
            wrong[i] -= churners @ (row.searchsorted(tied, "right") - middle) / 2
        return 1 - (wrong - self._least_sum) / self._n_pairs


class Lift(RankingKernel):
    """The churn rate in the top fraction, over that of all rows."""

    def __init__(self, rows: LabelledRows, fraction: float = 0.1) -> None:
        if not rows.share[rows.churn].any():
            raise ValueError(
                "Lift and gains are undefined with no churners. Give rows of both classes, for "
                "example with stratified folds."
            )
        churners = rows.share * rows.churn
        super().__init__(rows, np.array([rows.share, churners / churners.sum()]))
        self.fraction = check_number(fraction, "fraction", 0, 1, "(]")

    def from_sums(self, sums: Floats) -> float:
        return float(np.interp(self.fraction, sums[0], sums[1]) / sums[1, -1] / self.fraction)

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        n_rows = keys.shape[1]
        size = self.fraction * n_rows
        boundary = keys[:, [n_rows - int(np.ceil(size))]] >> 1 << 1
        found = np.empty(len(keys))
        for i, marks in enumerate(boundary + np.arange(3, dtype=keys.dtype)):
            start, middle, end = keys[i].searchsorted(marks).tolist()
            above = n_rows - end
            pro_rata = (size - above) * (middle - start) / (end - start)
            found[i] = above - np.count_nonzero(keys[i, end:] & 1) + pro_rata
        return found * churner[1] / self.fraction


class HMeasure(RankingKernel):
    """One less the expected least loss, over that of a model that cannot rank."""

    def __init__(self, rows: LabelledRows, alpha: float, beta: float) -> None:
        super().__init__(rows, _by_class(rows, "h_measure"))
        self.alpha, self.beta = _check_beta(alpha, beta)
        self._blind_loss = self._losses(*self.columns.sum(axis=1))

    def _losses(self, churners: Floats, stayers: Floats) -> Floats:
        # A segment of the hull is contacted while a false alarm costs less than its churn rate.
        a, b, size = self.alpha, self.beta, churners + stayers
        false_alarms = stayers * a * betainc(a + 1, b, churners / size)
        misses = churners * b * betainc(b + 1, a, stayers / size)
        return (false_alarms + misses) / (a + b)

    def from_sums(self, sums: Floats) -> float:
        segments = np.diff(sums[:, upper_hull(sums[1], sums[0])])
        return float(1 - self._losses(*segments).sum() / self._losses(*sums[:, -1]))

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        candidate, churners, stayers = _roc_hulls(keys)
        losses = self._losses(churners * churner[0], stayers * stayer[1])
        return 1 - np.bincount(candidate, losses) / self._blind_loss


class MaxProfit(RankingKernel):
    """The greatest summed gain over the cut-offs."""

    def __init__(self, rows: LabelledRows, **economics: Any) -> None:
        super().__init__(rows, np.array([rows.share * contact_gain(rows.churn, **economics)]))

    @classmethod
    def at_mean_rate(cls, rows: LabelledRows, alpha: float, beta: float, **economics: Any) -> Self:
        alpha, beta = _check_beta(alpha, beta)
        return cls(rows, accept_rate=alpha / (alpha + beta), **economics)

    def from_sums(self, sums: Floats) -> float:
        return float(sums.max())

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        profits = _stayers_ahead(keys) * stayer
        profits += np.arange(1, profits.shape[1] + 1) * churner
        return profits.max(axis=1, initial=0)

    def optimal_rate(self, fractions: Floats, sums: Floats) -> float:
        return float(fractions[first_maximum(sums[0])])


class ExpectedMaxProfit(RankingKernel):
    """The expectation of that maximum over a Beta-distributed acceptance rate.

    Every best cut-off is a corner of the hull of value over cost. A segment of the hull is
    contacted once the acceptance rate passes its cost over its value, whatever the other
    segments do, so the expectation is a sum over segments.
    """

    def __init__(
        self,
        rows: LabelledRows,
        alpha: float,
        beta: float,
        clv: ArrayLike,
        incentive_cost: float,
        contact_cost: float,
    ) -> None:
        parts = value_and_cost(rows.churn.astype(float), clv, incentive_cost, None, contact_cost)
        super().__init__(rows, rows.share * np.array(parts))
        self.alpha, self.beta = _check_beta(alpha, beta)

    def _chance(self, value: Floats, cost: Floats, moment: int = 0) -> Floats:
        break_even = np.divide(cost, value, out=np.ones_like(cost), where=value > cost)
        return betainc(self.beta, self.alpha + moment, 1 - break_even)

    def _profits(self, value: Floats, cost: Floats) -> Floats:
        mean = self.alpha / (self.alpha + self.beta)
        return mean * value * self._chance(value, cost, 1) - cost * self._chance(value, cost)

    def from_sums(self, sums: Floats) -> float:
        return float(self._profits(*np.diff(sums[:, upper_hull(sums[1], sums[0])])).sum())

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        candidate, churners, stayers = _roc_hulls(keys)
        profits = self._profits(churners * churner[0], churners * churner[1] + stayers * stayer[1])
        return np.bincount(candidate, profits).astype(np.float64)

    def optimal_rate(self, fractions: Floats, sums: Floats) -> float:
        corners = upper_hull(sums[1], sums[0])
        value, cost = np.diff(sums[:, corners])
        return min(float(np.diff(fractions[corners]) @ self._chance(value, cost)), 1.0)


def _by_class(rows: LabelledRows, metric: str) -> Floats:
    """Return the shares of the churners and of the others, for a metric that needs both."""
    columns = np.array([rows.share * rows.churn, rows.share * ~rows.churn])
    if not columns.any(axis=1).all():
        raise ValueError(
            f"{metric} is undefined when only one class has any weight. Give rows of both "
            "classes, for example with stratified folds."
        )
    return columns


def _check_beta(alpha: float, beta: float) -> tuple[float, float]:
    return check_number(alpha, "alpha", ends="()"), check_number(beta, "beta", ends="()")


def _stayers_ahead(keys: Keys) -> Indices:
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


def _roc_hulls(keys: Keys) -> tuple[Indices, Indices, Indices]:
    """Return the candidate, churners and stayers of each rising segment of the ROC hulls."""
    ahead = _stayers_ahead(keys)
    n_churners = ahead.shape[1]
    # Lifting each candidate above the one before lets one regression serve them all.
    steps = ahead + np.arange(0.0, keys.size, keys.shape[1])[:, None]
    steps[:, 1:] -= ahead[:, :-1]
    blocks = isotonic_regression(steps.ravel()).blocks
    starts, ends = blocks[:-1], blocks[1:]
    before = np.where(starts % n_churners, ahead.take(starts - 1), 0)
    return starts // n_churners, ends - starts, ahead.take(ends - 1) - before
