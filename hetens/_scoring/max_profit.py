"""The profit of a ranking at its best cut-off (MPC, EMPC and EMPB), and over all (AUEPC)."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.alignment import check_same_order, in_same_order
from hetens._scoring.cutoffs import cutoffs, nearest_cutoff
from hetens._scoring.inputs import read_ranking
from hetens._scoring.ranking_kernels import ExpectedMaxProfit, MaxProfit
from hetens._utils.types import Floats, Label

_MAX_STEPS = 5_000_000

P = ParamSpec("P")
_Finder = Callable[..., tuple[float, float | Floats]]


class MetricWithOptimum(Protocol[P]):
    """A metric function that also says whom to contact."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> float: ...
    def optimal_rate(self, *args: P.args, **kwargs: P.kwargs) -> float: ...
    def optimal_threshold(self, *args: P.args, **kwargs: P.kwargs) -> Any: ...


def with_optimum(find: _Finder) -> Callable[[Callable[P, float]], MetricWithOptimum[P]]:
    """Give a metric ``optimal_rate`` and ``optimal_threshold``, which take its own arguments.

    ``find`` receives every argument by name, defaults included, and returns the two.
    """

    def decorate(metric: Callable[P, float]) -> MetricWithOptimum[P]:
        def attach(name: str, position: int, summary: str) -> None:
            @wraps(metric, assigned=(), updated=())
            def method(*args: P.args, **kwargs: P.kwargs) -> float | Floats:
                bound = signature(metric).bind(*args, **kwargs)
                check_same_order(**bound.arguments)
                bound.apply_defaults()
                return find(**bound.arguments)[position]

            method.__name__, method.__qualname__ = name, f"{metric.__name__}.{name}"
            method.__module__ = "hetens.metrics"  # where a pickle finds it, as an attribute
            method.__doc__ = f"Return {summary}. Takes the arguments of ``{metric.__name__}``."
            setattr(metric, name, method)

        attach("optimal_rate", 0, "the fraction of customers to contact")
        attach("optimal_threshold", 1, "the score from which to contact a customer")
        return cast(MetricWithOptimum[P], metric)

    return decorate


def _optimum_of(make_kernel: Callable[..., MaxProfit | ExpectedMaxProfit]) -> _Finder:
    def find(y_true: ArrayLike, y_score: ArrayLike, **params: Any) -> tuple[float, float]:
        pos_label, sample_weight = params.pop("pos_label"), params.pop("sample_weight")
        rows = read_ranking(y_true, y_score, pos_label, sample_weight, "A maximum-profit metric")
        kernel = make_kernel(rows, **params)
        fractions, sums, thresholds = cutoffs(rows, y_score, kernel.columns)
        rate = kernel.optimal_rate(fractions, sums)
        return rate, float(thresholds[nearest_cutoff(fractions, rate)])

    return find


@with_optimum(_optimum_of(MaxProfit))
@in_same_order
def mpc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    accept_rate: float = 0.3,
    clv: ArrayLike = 200,
    incentive_cost: float = 10,
    contact_cost: float = 1,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the maximum profit per customer (MPC) of Verbeke et al. (2012).

    ``mpc_score.optimal_rate`` and ``mpc_score.optimal_threshold`` take the same arguments, and
    return the fraction to contact (the smallest on a tie) and the least score to contact. When
    nobody is worth contacting, they are 0 and infinity.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The labels, of two classes.
    y_score : array-like of shape (n_samples,)
        Scores, higher for likelier churners. For hard labels, see :func:`profit_score`.
    accept_rate : float, default=0.3
        The share of contacted churners who accept the offer and stay.
    clv : float or array-like of shape (n_samples,), default=200
        Customer lifetime value. A vector counts customer by customer.
    incentive_cost : float, default=10
        The cost of an incentive that is taken.
    contact_cost : float, default=1
        The cost of a contact, whatever comes of it.
    pos_label : label, optional
        The class that means churn. Needed unless the labels are 0/1, -1/1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as a repeated row.

    Returns
    -------
    float
        The profit at the best cut-off, per customer in the data, contacted or not.

    Examples
    --------
    >>> from hetens.metrics import mpc_score
    >>> y_true, y_score = [1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]
    >>> mpc_score(y_true, y_score)
    25.25
    >>> mpc_score.optimal_rate(y_true, y_score), mpc_score.optimal_threshold(y_true, y_score)
    (0.75, 0.4)
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "mpc_score")
    economics = {"clv": clv, "incentive_cost": incentive_cost, "contact_cost": contact_cost}
    return MaxProfit(rows, accept_rate=accept_rate, **economics).score(y_score)


@with_optimum(_optimum_of(ExpectedMaxProfit))
@in_same_order
def empc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    alpha: float = 6,
    beta: float = 14,
    clv: ArrayLike = 200,
    incentive_cost: float = 10,
    contact_cost: float = 1,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the expected maximum profit per customer (EMPC) of Verbraken et al. (2013).

    This is the expectation of :func:`mpc_score` over an uncertain acceptance rate.
    ``empc_score.optimal_rate`` is the expected fraction to contact, and
    ``empc_score.optimal_threshold`` the cut-off that comes nearest to that fraction.

    Parameters
    ----------
    y_true, y_score, clv, incentive_cost, contact_cost, pos_label, sample_weight
        As in :func:`mpc_score`.
    alpha, beta : float, default=6 and 14
        The acceptance rate follows ``Beta(alpha, beta)``.

    Returns
    -------
    float

    See Also
    --------
    hetens.campaign.campaign_profit : The profit of a cut-off that is chosen without the labels.

    Examples
    --------
    >>> from hetens.metrics import empc_score
    >>> round(empc_score([1, 1, 0, 0], [0.9, 0.6, 0.4, 0.1], clv=[500, 5, 50, 50]), 2)
    36.5
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "empc_score")
    return ExpectedMaxProfit(rows, alpha, beta, clv, incentive_cost, contact_cost).score(y_score)


@with_optimum(_optimum_of(MaxProfit.at_mean_rate))
@in_same_order
def empb_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    clv: ArrayLike | None = None,
    alpha: float = 6,
    beta: float = 14,
    incentive_fraction: float = 0.05,
    contact_cost: float = 15,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the maximum profit per customer when the incentive is a share of CLV (EMPB).

    It has ``optimal_rate`` and ``optimal_threshold``, as :func:`mpc_score` does.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`mpc_score`.
    clv : float or array-like of shape (n_samples,)
        Customer lifetime value. Required.
    alpha, beta : float, default=6 and 14
        The acceptance rate is ``alpha / (alpha + beta)``.
    incentive_fraction : float, default=0.05
        The incentive, as a share of the customer's ``clv``.
    contact_cost : float, default=15
        The cost of a contact, whatever comes of it.

    Returns
    -------
    float

    Examples
    --------
    >>> from hetens.metrics import empb_score
    >>> empb_score([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1], clv=[1000, 400, 100, 100])
    67.5
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "empb_score")
    economics = {"clv": clv, "incentive_fraction": incentive_fraction, "contact_cost": contact_cost}
    return MaxProfit.at_mean_rate(rows, alpha, beta, **economics).score(y_score)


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
    pos_label: Label | None = None,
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
    n_customers = np.maximum(min(rows.weights.sum(), _MAX_STEPS), np.count_nonzero(rows.share))
    steps = np.arange(1, int(n_customers + 1e-6) + 1) / n_customers

    def profit_of_top(scores: ArrayLike) -> Floats:
        fractions, sums, _ = cutoffs(rows, scores, gains)
        return np.interp(steps, fractions, sums[0])

    achieved = profit_of_top(y_score)
    ideal = profit_of_top(gains[0] / np.where(rows.share > 0, rows.share, 1))
    pays = ideal > 1e-12 * np.abs(gains).sum()  # A sum that is zero but for rounding is zero.
    ratios = achieved[pays] / ideal[pays]
    return float(np.trapezoid(ratios) / (len(ratios) - 1) if len(ratios) > 1 else ratios.sum())
