"""Score a whole population of blends."""

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels
from hetens._rows.metadata import check_sample_weight
from hetens._scoring.objective import make_objective
from hetens._utils.types import Floats, Label, Scoring


@in_same_order
def score_blends(
    P: ArrayLike,
    y: ArrayLike,
    W: ArrayLike,
    scoring: Scoring = None,
    *,
    sample_weight: ArrayLike | None = None,
    clv: ArrayLike | None = None,
    pos_label: Label | None = None,
) -> Floats:
    """Score many weighted averages of the members' predictions at once.

    Parameters
    ----------
    P : array-like of shape (n_samples, n_members) or (n_samples, n_members, n_classes)
        Each member's probability of churn, or of every class in sorted order.
    y : array-like of shape (n_samples,)
        The labels.
    W : array-like of shape (n_candidates, n_members)
        Non-negative weights, a row for each blend. Each row is scaled to sum to one.
    scoring : str or callable, optional
        A name for :func:`get_scorer`, or a scorer. None means AUC. ``roc_auc``, ``accuracy``,
        ``f1``, ``neg_log_loss``, ``neg_brier_score``, ``top_decile_lift``, ``lift``, ``empc``,
        ``mpc``, ``empb`` and ``h_measure`` take the fast path, by name or as our scorers. Any
        other scorer is called once for each blend.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as a repeated row.
    clv : float or array-like of shape (n_samples,), optional
        Customer lifetime value, for the metrics that use it.
    pos_label : label, optional
        The class that means churn. Labels other than 0/1, -1/1 and booleans need it, unless the
        metric treats the classes alike: a 2-D ``P`` is then that of the second class.

    Returns
    -------
    ndarray of shape (n_candidates,)
        Higher is always better.

    Examples
    --------
    >>> from hetens.metrics import score_blends
    >>> P = [[0.9, 0.4], [0.6, 0.1], [0.4, 0.9], [0.1, 0.6]]
    >>> score_blends(P, [1, 0, 1, 0], [[1, 0], [0, 1], [0.5, 0.5]], "roc_auc").tolist()
    [0.75, 0.75, 1.0]
    """
    members = np.asarray(P, dtype=np.float64)
    classes, codes = encode_labels(y)
    given = {"sample_weight": check_sample_weight(sample_weight, len(codes)), "clv": clv}
    rows = LabelledRows(classes, codes, pos_label, given)
    objective = make_objective(members, rows, scoring)
    weights = np.atleast_2d(np.asarray(W, dtype=np.float64))
    if weights.shape[1:] != members.shape[1:2]:
        raise ValueError(
            f"W has shape {weights.shape}, but P has {members.shape[1]} members. Give a row for "
            "each blend and a column for each member."
        )
    totals = weights.sum(axis=1, keepdims=True)
    if not (weights.min(initial=0) >= 0 and np.isfinite(totals).all() and totals.all()):
        raise ValueError("W must hold finite, non-negative weights, and no row of only zeros.")
    return objective(weights if np.allclose(totals, 1, rtol=1e-12, atol=0) else weights / totals)
