"""Profit along the whole of a ranking."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._rows.metadata import check_sample_weight
from hetens._scoring.cutoffs import cutoffs
from hetens._scoring.max_profit import read_ranking
from hetens._scoring.profit_kernels import MaxProfit
from hetens._utils.types import Floats

_MAX_STEPS = 5_000_000


@in_same_order
def profit_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    **economics: Any,
) -> tuple[Floats, Floats, Floats]:
    """Return the profit per customer at each cut-off. Its peak is :func:`mpc_score`.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`mpc_score`.
    **economics
        ``accept_rate``, ``clv``, ``incentive_cost``, ``incentive_fraction`` and ``contact_cost``,
        as in :func:`contact_gain`.

    Returns
    -------
    fractions : ndarray of shape (n_cutoffs,)
        The share of customers contacted, rising from 0 to 1.
    profits : ndarray of shape (n_cutoffs,)
        The profit per customer in the data.
    thresholds : ndarray of shape (n_cutoffs,)
        The least score that is contacted. The first is infinite.

    Examples
    --------
    >>> from hetens.metrics import profit_curve
    >>> fractions, profits, thresholds = profit_curve([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
    >>> profits.tolist()
    [0.0, 14.0, 11.25, 25.25, 22.5]
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "profit_curve")
    fractions, sums, thresholds = cutoffs(rows, y_score, MaxProfit(rows, **economics).columns)
    return fractions, sums[0], thresholds


@in_same_order
def auepc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    clv: ArrayLike | None = None,
    alpha: float = 6,
    beta: float = 14,
    incentive_fraction: float = 0.05,
    contact_cost: float = 15,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the area under the expected profit curve (AUEPC), as a share of the ideal.

    For each k, divide the profit of contacting the k highest scores by that of the k best possible
    customers. The score is the mean of this ratio, for as long as the best k make a profit. That
    divisor nears zero at the end, so small changes in ``clv`` can move the score a long way.

    Parameters
    ----------
    y_true, y_score, clv, alpha, beta, incentive_fraction, contact_cost, pos_label
        As in :func:`empb_score`.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as a repeated row. Weights that average less than 1 are scaled up to
        average 1, and weights that sum to over five million are scaled down to that sum.

    Returns
    -------
    float
        1 for the ideal order; it can be negative. 0 if nobody is worth contacting.

    Examples
    --------
    >>> from hetens.metrics import auepc_score
    >>> round(auepc_score([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1], clv=[1000, 400, 100, 100]), 3)
    0.924
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "auepc_score")
    economics = {"clv": clv, "incentive_fraction": incentive_fraction, "contact_cost": contact_cost}
    gains = MaxProfit.at_mean_rate(rows, alpha, beta, **economics).columns
    weights = check_sample_weight(sample_weight, len(rows.share))
    total = 0 if weights is None else min(weights.sum(), _MAX_STEPS)
    n_customers = max(total, np.count_nonzero(rows.share))
    steps = np.arange(1, int(n_customers + 1e-6) + 1) / n_customers

    def profit_of_top(scores: ArrayLike) -> Floats:
        fractions, sums, _ = cutoffs(rows, scores, gains)
        return np.interp(steps, fractions, sums[0])

    achieved = profit_of_top(y_score)
    ideal = profit_of_top(gains[0] / np.where(rows.share > 0, rows.share, 1))
    pays = ideal > 1e-12 * np.abs(gains).sum()  # A sum that is zero but for rounding is zero.
    ratios = achieved[pays] / ideal[pays]
    return float(np.trapezoid(ratios) / (len(ratios) - 1) if len(ratios) > 1 else ratios.sum())
