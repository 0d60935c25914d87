"""Gains, lift and profit at each cut-off of a ranking."""

from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels
from hetens._rows.metadata import check_row_metadata
from hetens._scoring.cutoffs import cutoffs, nearest_cutoff
from hetens._scoring.inputs import read_ranking
from hetens._scoring.ranking_kernels import Lift, MaxProfit
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Label


@in_same_order
def gains_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """Return the share of all churners that is reached at each cut-off.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`lift_score`.

    Returns
    -------
    fractions : ndarray of shape (n_cutoffs,)
        The share of customers contacted, rising from 0 to 1.
    gains : ndarray of shape (n_cutoffs,)
        The share of churners among all churners that is reached, rising from 0 to 1.
    thresholds : ndarray of shape (n_cutoffs,)
        The least score that is contacted. The first is infinite.

    Examples
    --------
    >>> from hetens.metrics import gains_curve
    >>> fractions, gains, thresholds = gains_curve([1, 0, 1, 0], [0.9, 0.6, 0.6, 0.1])
    >>> fractions.tolist(), gains.tolist()
    ([0.0, 0.25, 0.75, 1.0], [0.0, 0.5, 1.0, 1.0])
    """
    rows = read_ranking(y_true, y_score, pos_label, sample_weight, "A gains or lift curve")
    fractions, (_, gains), thresholds = cutoffs(rows, y_score, Lift(rows).columns)
    return fractions, gains / gains[-1], thresholds


def lift_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """Return the lift at each cut-off that contacts somebody.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`lift_score`.

    Returns
    -------
    fractions, lifts, thresholds : ndarray of shape (n_distinct_scores,)
        The share of customers contacted, its lift, and the least score that is contacted.

    Examples
    --------
    >>> from hetens.metrics import lift_curve
    >>> lift_curve([1, 0, 0, 0], [0.9, 0.6, 0.1, 0.1])[1].tolist()
    [4.0, 2.0, 1.0]
    """
    curve = gains_curve(y_true, y_score, pos_label=pos_label, sample_weight=sample_weight)
    fractions, gains, thresholds = (values[1:] for values in curve)
    return fractions, gains / fractions, thresholds


@in_same_order
def profit_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    **economics: ArrayLike | None,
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
def classification_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    customer_threshold: float,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Turn a share of customers to contact into a cut-off on their scores.

    Parameters
    ----------
    y_true, y_score, sample_weight
        As in :func:`lift_score`.
    customer_threshold : float
        The share of customers to contact, such as a metric's ``optimal_rate``.
    pos_label : label, optional
        Has no effect, since the scores alone decide.

    Returns
    -------
    float
        The cut-off at which ``y_score >= threshold`` comes nearest to that share, without parting
        equal scores. It is infinite if that is nobody.

    Examples
    --------
    >>> from hetens.metrics import classification_threshold
    >>> classification_threshold([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1], customer_threshold=0.5)
    0.6
    """
    target = check_number(customer_threshold, "customer_threshold", 0, 1, "[]")
    classes, codes = encode_labels(y_true, allow_one_class=True)
    weights = check_row_metadata({"sample_weight": sample_weight}, len(codes))
    rows = LabelledRows(classes, codes, metadata=weights)
    fractions, _, thresholds = cutoffs(rows, y_score, rows.share)
    return float(thresholds[nearest_cutoff(fractions, target)])
