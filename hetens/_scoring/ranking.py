"""How well a ranking parts churners from the rest, without money: lift and the H-measure."""

from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._scoring.inputs import read_ranking
from hetens._scoring.ranking_kernels import HMeasure, Lift
from hetens._utils.types import Label


@in_same_order
def lift_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    fraction: float = 0.1,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the churn rate among the highest scores, divided by that of all customers.

    A group of equal scores on the boundary counts pro rata, so row order never matters.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The labels, of two classes.
    y_score : array-like of shape (n_samples,)
        Scores, higher for likelier churners.
    fraction : float, default=0.1
        The share of customers that counts as the top.
    pos_label : label, optional
        The class that means churn. Needed unless the labels are 0/1, -1/1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as a repeated row.

    Returns
    -------
    float
        A random ranking has a lift of 1. Higher is better.

    Examples
    --------
    >>> from hetens.metrics import lift_score
    >>> lift_score([1, 0, 0, 0], [0.9, 0.6, 0.4, 0.1], fraction=0.5)
    2.0
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "lift_score")
    return Lift(rows, fraction).score(y_score)


@in_same_order
def top_decile_lift(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the lift of the tenth of the customers with the highest scores.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`lift_score`.

    Returns
    -------
    float

    Examples
    --------
    >>> from hetens.metrics import top_decile_lift
    >>> top_decile_lift([1, 0, 0, 0], [0.9, 0.6, 0.4, 0.1])
    4.0
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "top_decile_lift")
    return Lift(rows).score(y_score)


@in_same_order
def h_measure(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    alpha: float = 10,
    beta: float = 49,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the H-measure of Hand (2009).

    A false alarm costs ``c`` and a missed churner ``1 - c``, with ``c ~ Beta(alpha, beta)``. H is
    the share of the expected loss that the ranking saves, at the best cut-off for each ``c``.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`lift_score`.
    alpha, beta : float, default=10 and 49
        The defaults rank models much as :func:`empc_score` does. They are the (49, 10) of
        Verbraken et al. (2013), who count churners as class 0. Hand's own choice is (2, 2).

    Returns
    -------
    float
        From 0, for a ranking that never helps, to 1, for a perfect one.

    Examples
    --------
    >>> from hetens.metrics import h_measure
    >>> round(h_measure([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]), 3)
    0.5
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "h_measure")
    return HMeasure(rows, alpha, beta).score(y_score)
