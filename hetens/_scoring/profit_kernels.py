"""The maximum profit over the cut-offs, at a known or an uncertain acceptance rate."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from hetens._scoring.cutoffs import (
    Keys,
    RankingKernel,
    cutoffs,
    first_maximum,
    nearest_cutoff,
    roc_hulls,
    stayers_ahead,
    upper_hull,
)
from hetens._scoring.gain import contact_gain, value_and_cost
from hetens._scoring.inputs import ScoredRows, check_beta
from hetens._utils.types import Floats


class Optimum(NamedTuple):
    """The fraction to contact, and the least score among those contacted."""

    rate: float
    threshold: float


class ProfitKernel(RankingKernel):
    """A ranking metric that also says where to cut the ranking."""

    def optimum(self, y_score: ArrayLike) -> Optimum:
        fractions, sums, thresholds = cutoffs(self.rows, y_score, self.columns)
        rate = self._rate(fractions, sums)
        return Optimum(rate, float(thresholds[nearest_cutoff(fractions, rate)]))

    @abstractmethod
    def _rate(self, fractions: Floats, sums: Floats) -> float: ...


class MaxProfit(ProfitKernel):
    """The greatest summed gain over the cut-offs."""

    def __init__(self, rows: ScoredRows, **economics: Any) -> None:
        super().__init__(rows, np.array([rows.share * contact_gain(rows.churn, **economics)]))

    @classmethod
    def at_mean_rate(
        cls, rows: ScoredRows, alpha: float, beta: float, **economics: Any
    ) -> "MaxProfit":
        return cls(rows, accept_rate=mean_rate(alpha, beta), **economics)

    def from_sums(self, sums: Floats) -> float:
        return float(sums.max())

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        profits = stayers_ahead(keys) * stayer
        profits += np.arange(1, profits.shape[1] + 1) * churner
        return profits.max(axis=1, initial=0)

    def _rate(self, fractions: Floats, sums: Floats) -> float:
        return float(fractions[first_maximum(sums[0])])


class ExpectedMaxProfit(ProfitKernel):
    """The expectation of that maximum over a Beta-distributed acceptance rate.

    Every best cut-off is a corner of the hull of value over cost. A segment of the hull is
    contacted once the acceptance rate passes its cost over its value, whatever the other
    segments do, so the expectation is a sum over segments.
    """

    def __init__(
        self,
        rows: ScoredRows,
        alpha: float,
        beta: float,
        clv: ArrayLike,
        incentive_cost: float,
        contact_cost: float,
    ) -> None:
        parts = value_and_cost(rows.churn.astype(float), clv, incentive_cost, None, contact_cost)
        super().__init__(rows, rows.share * np.array(parts))
        self.alpha, self.beta = check_beta(alpha, beta)

    def _chance(self, value: Floats, cost: Floats, moment: int = 0) -> Floats:
        break_even = np.divide(cost, value, out=np.ones_like(cost), where=value > cost)
        return betainc(self.beta, self.alpha + moment, 1 - break_even)

    def _profits(self, value: Floats, cost: Floats) -> Floats:
        mean = self.alpha / (self.alpha + self.beta)
        return mean * value * self._chance(value, cost, 1) - cost * self._chance(value, cost)

    def from_sums(self, sums: Floats) -> float:
        return float(self._profits(*np.diff(sums[:, upper_hull(sums[1], sums[0])])).sum())

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        candidate, churners, stayers = roc_hulls(keys)
        profits = self._profits(churners * churner[0], churners * churner[1] + stayers * stayer[1])
        return np.bincount(candidate, profits).astype(np.float64)

    def _rate(self, fractions: Floats, sums: Floats) -> float:
        corners = upper_hull(sums[1], sums[0])
        value, cost = np.diff(sums[:, corners])
        return min(float(np.diff(fractions[corners]) @ self._chance(value, cost)), 1.0)


def mean_rate(alpha: float, beta: float) -> float:
    """Return the mean of a Beta-distributed acceptance rate."""
    alpha, beta = check_beta(alpha, beta)
    return alpha / (alpha + beta)
