"""Lift and gains: how many of the churners the top of a ranking holds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._rows.labels import encode_labels
from hetens._scoring.cutoffs import Keys, RankingKernel, cutoffs, nearest_cutoff
from hetens._scoring.inputs import ScoredRows, refuse_hard_labels
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats


class Lift(RankingKernel):
    """The churn rate in the top fraction, over that of all rows."""

    def __init__(self, rows: ScoredRows, fraction: float = 0.1) -> None:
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


@in_same_order
def lift_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    fraction: float = 0.1,
    pos_label: Any = None,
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
    refuse_hard_labels(y_score, "lift_score")
    return Lift(ScoredRows.read(y_true, pos_label, sample_weight, "lift_score"), fraction).score(
        y_score
    )


@in_same_order
def top_decile_lift(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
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
    refuse_hard_labels(y_score, "top_decile_lift")
    return Lift(ScoredRows.read(y_true, pos_label, sample_weight, "top_decile_lift")).score(y_score)


@in_same_order
def gains_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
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
    refuse_hard_labels(y_score, "A gains or lift curve")
    rows = ScoredRows.read(y_true, pos_label, sample_weight, "A gains or lift curve")
    fractions, (_, gains), thresholds = cutoffs(rows, y_score, Lift(rows).columns)
    return fractions, gains / gains[-1], thresholds


def lift_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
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
def classification_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    customer_threshold: float,
    *,
    pos_label: Any = None,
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
    _, codes = encode_labels(y_true, allow_one_class=True)
    rows = ScoredRows.weigh(codes > 0, sample_weight)
    fractions, _, thresholds = cutoffs(rows, y_score, rows.share)
    return float(thresholds[nearest_cutoff(fractions, target)])
