"""What a search maximises: a scorer, prepared once for one prediction matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

from hetens._rows.alignment import in_same_order
from hetens._rows.labels import (
    Encoded,
    encode_labels,
    positive_index,
    require_pos_label,
    resolve_pos_label,
)
from hetens._rows.metadata import check_sample_weight
from hetens._scoring import pointwise
from hetens._scoring.any_scorer import loop_objective, metric_of, own_pos_label
from hetens._scoring.auc import Auc
from hetens._scoring.blends import Objective, ranking_objective
from hetens._scoring.cutoffs import RankingKernel
from hetens._scoring.decisions import expected_cost_loss_churn
from hetens._scoring.gain import default_params
from hetens._scoring.h_measure import HMeasure, h_measure
from hetens._scoring.inputs import ScoredRows, check_probabilities
from hetens._scoring.lift import Lift, lift_score, top_decile_lift
from hetens._scoring.max_profit import empb_score, empc_score, mpc_score
from hetens._scoring.profit_curve import auepc_score
from hetens._scoring.profit_kernels import ExpectedMaxProfit, MaxProfit
from hetens._scoring.registry import get_scorer
from hetens._scoring.scorer import Scorer
from hetens._utils.types import Floats

_KERNELS: dict[Any, Callable[..., RankingKernel]] = {
    top_decile_lift: Lift,
    lift_score: Lift,
    h_measure: HMeasure,
    mpc_score: MaxProfit,
    empc_score: ExpectedMaxProfit,
    empb_score: MaxProfit.at_mean_rate,
}
_POINTWISE: dict[Any, Callable[..., Objective]] = {
    metrics.accuracy_score: pointwise.accuracy,
    metrics.f1_score: pointwise.f1,
    metrics.log_loss: pointwise.neg_log_loss,
    metrics.brier_score_loss: pointwise.neg_brier_score,
}
_RANKING = {*_KERNELS, auepc_score, metrics.roc_auc_score, metrics.average_precision_score}
_SYMMETRIC = {
    metrics.accuracy_score,
    metrics.balanced_accuracy_score,
    metrics.brier_score_loss,
    metrics.log_loss,
    metrics.matthews_corrcoef,
    metrics.roc_auc_score,
}
_REFUSED: dict[Any, str] = {
    auepc_score: "it divides by a profit that nears zero, so a search would chase its jumps",
    expected_cost_loss_churn: "it is linear in the weights, so the best blend is always one member",
}


def is_ranking(scoring: Any) -> bool:
    """Tell whether a score depends only on the order of the predictions; False if unknown."""
    scorer = get_scorer("roc_auc" if scoring is None else scoring)
    return any(metric_of(scorer) is metric for metric in _RANKING) and not _decides(scorer)


def make_objective(
    P: ArrayLike,
    y: ArrayLike | Encoded,
    scoring: Any,
    *,
    sample_weight: ArrayLike | None = None,
    clv: ArrayLike | None = None,
    pos_label: Any = None,
) -> Objective:
    """Check the arguments of :func:`score_blends`, and return it as a function of ``W`` alone.

    That function checks nothing: ``W`` must be a 2-D array whose rows are valid weights. It
    reuses its working memory, so threads must not share it.
    """
    scorer = get_scorer("roc_auc" if scoring is None else scoring)
    metric = metric_of(scorer)
    for refused, reason in _REFUSED.items():
        if metric is refused:
            raise ValueError(
                f"{metric.__name__} can score a model, but is no search objective: {reason}. "
                "Search on 'empb', which has the same form of incentive."
            )
    return any_objective(P, y, scorer, sample_weight=sample_weight, clv=clv, pos_label=pos_label)


def any_objective(
    P: ArrayLike, y: ArrayLike | Encoded, scorer: Any, sample_weight: Any, clv: Any, pos_label: Any
) -> Objective:
    """Do the same for any scorer, also one that no search should maximise."""
    metric = metric_of(scorer)
    classes, codes = encode_labels(y)
    churn = _churn_index(classes, scorer, pos_label)
    members = _check_members(P, len(codes), len(classes), churn)
    weights = check_sample_weight(sample_weight, len(codes))
    if not has_fast_path(scorer):
        return loop_objective(members, classes, codes, churn, scorer, weights, clv)

    rows = ScoredRows.weigh(codes == churn, weights)
    if metric in _POINTWISE:
        truth = rows.churn.astype(np.intp) if members.ndim == 2 else codes
        return _POINTWISE[metric](members, truth, rows.share)
    if members.ndim == 2:
        return ranking_objective(members, ranking_kernel(scorer, rows, clv))
    against_rest = [
        ranking_objective(members[..., k], Auc(ScoredRows(codes == k, rows.share)))
        for k in range(len(classes))
    ]
    return lambda W: np.mean([objective(W) for objective in against_rest], axis=0)


@in_same_order
def score_blends(
    P: ArrayLike,
    y: ArrayLike,
    W: ArrayLike,
    scoring: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    clv: ArrayLike | None = None,
    pos_label: Any = None,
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
    objective = make_objective(
        members, y, scoring, sample_weight=sample_weight, clv=clv, pos_label=pos_label
    )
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


def ranking_kernel(scorer: Scorer, rows: ScoredRows, clv: Any) -> RankingKernel:
    """Return the kernel of a ranking metric that has a fast path."""
    if scorer.metric not in _KERNELS:
        return Auc(rows)
    return _KERNELS[scorer.metric](rows, **default_params(scorer.metric) | scorer._params_with(clv))


def _decides(scorer: Any) -> bool:
    return isinstance(scorer, Scorer) and scorer.response_method[0] == "predict"


def has_fast_path(scorer: Any) -> bool:
    """Tell whether this is one of our scorers, with no setting that the fast path lacks."""
    if type(scorer) is not Scorer:
        return False
    if scorer.metric in _KERNELS:
        return scorer.greater_is_better and not _decides(scorer)
    usual = map(get_scorer, ("roc_auc", "accuracy", "f1", "neg_log_loss", "neg_brier_score"))
    settings = ("metric", "params", "response_method", "greater_is_better", "symmetric")
    return any(all(getattr(scorer, s) == getattr(other, s) for s in settings) for other in usual)


def _churn_index(classes: np.ndarray, scorer: Any, pos_label: Any) -> int:
    own = own_pos_label(scorer)
    if own is not None:
        if pos_label is not None and pos_label != own:
            raise ValueError(
                f"The scorer has pos_label={own!r}, but pos_label={pos_label!r} was given too. "
                "Name the same churn class in both, or in only one."
            )
        pos_label = own
    if isinstance(scorer, Scorer):
        name, needs_churn = scorer._name, not scorer.symmetric
    else:  # Nothing says that another's scorer treats the classes alike, unless it is one we know.
        is_symmetric = any(metric_of(scorer) is metric for metric in _SYMMETRIC)
        name, needs_churn = repr(scorer), len(classes) == 2 and not is_symmetric
    if needs_churn:
        return positive_index(classes, require_pos_label(classes, pos_label, name))
    return positive_index(classes, resolve_pos_label(classes, pos_label))


def _check_members(P: ArrayLike, n_rows: int, n_classes: int, churn: int) -> Floats:
    """Return the members' churn columns or, with over two classes, all their columns."""
    members = np.asarray(P, dtype=np.float64)
    tails = [(n_classes,), ()] if n_classes == 2 else [(n_classes,)]
    if members.ndim < 2 or not members.size or members.shape[2:] not in tails:
        expected = "(n_samples, n_members) or " if n_classes == 2 else ""
        raise ValueError(
            f"P has shape {members.shape}. With {n_classes} classes in y it must have shape "
            f"{expected}(n_samples, n_members, {n_classes})."
        )
    if len(members) != n_rows:
        raise ValueError(f"P has {len(members)} rows, but y has {n_rows}.")
    return check_probabilities(members[..., churn] if members.shape[2:] == (2,) else members, "P")
