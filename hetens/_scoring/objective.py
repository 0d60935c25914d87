"""What a search maximises: a scorer, prepared once for one prediction matrix."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeGuard

import numpy as np
from sklearn import metrics

from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import require_pos_label, resolve_pos_label
from hetens._scoring import pointwise
from hetens._scoring.any_scorer import loop_objective, metric_of, own_pos_label
from hetens._scoring.blends import Objective, ranking_objective
from hetens._scoring.churn_scorer import Scorer, ScorerLike
from hetens._scoring.decisions import expected_cost_loss_churn
from hetens._scoring.gain import default_params
from hetens._scoring.inputs import check_layout, check_probabilities
from hetens._scoring.max_profit import auepc_score, empb_score, empc_score, mpc_score
from hetens._scoring.ranking import h_measure, lift_score, top_decile_lift
from hetens._scoring.ranking_kernels import (
    Auc,
    ExpectedMaxProfit,
    HMeasure,
    Lift,
    MaxProfit,
    RankingKernel,
)
from hetens._scoring.registry import USUAL, get_scorer
from hetens._utils.types import Floats, Label, Scoring

_KERNELS: dict[object, Callable[..., RankingKernel]] = {
    top_decile_lift: Lift,
    lift_score: Lift,
    h_measure: HMeasure,
    mpc_score: MaxProfit,
    empc_score: ExpectedMaxProfit,
    empb_score: MaxProfit.at_mean_rate,
}
# Lists, since a user's scorer need not be hashable.
_RANKING = [*_KERNELS, auepc_score, metrics.roc_auc_score, metrics.average_precision_score]
_SYMMETRIC = [
    metrics.accuracy_score,
    metrics.balanced_accuracy_score,
    metrics.brier_score_loss,
    metrics.log_loss,
    metrics.matthews_corrcoef,
    metrics.roc_auc_score,
]
_REFUSED = {
    auepc_score: "it divides by a profit that nears zero, so a search would chase its jumps",
    expected_cost_loss_churn: "it is linear in the weights, so the best blend is always one member",
}


def is_ranking(scoring: Scoring) -> bool:
    """Tell whether a score depends only on the order of the predictions; False if unknown."""
    scorer = get_scorer("roc_auc" if scoring is None else scoring)
    decides = isinstance(scorer, Scorer) and scorer.response_method[0] == "predict"
    return metric_of(scorer) in _RANKING and not decides


def make_objective(P: Floats, rows: LabelledRows, scoring: Scoring) -> Objective:
    """Check ``P``, and return ``score_blends`` as a function of ``W`` alone.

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
    return any_objective(P, rows, scorer)


def any_objective(P: Floats, rows: LabelledRows, scorer: ScorerLike) -> Objective:
    """Do the same for any scorer, also one that no search should maximise."""
    rows = replace(rows, pos_label=_churn_label(rows.classes, scorer, rows.pos_label))
    P = np.asarray(P, dtype=np.float64)
    check_layout(P, len(rows.classes))
    if len(P) != len(rows.codes):
        raise ValueError(f"P has {len(P)} rows, but y has {len(rows.codes)}.")
    P = check_probabilities(P[..., rows.positive] if P.shape[2:] == (2,) else P, "P")

    if not has_fast_path(scorer):
        return loop_objective(P, rows, scorer)
    if scorer.metric in pointwise.OBJECTIVES:
        return pointwise.OBJECTIVES[scorer.metric](P, rows.numbered, rows.share)
    if P.ndim == 2:
        return ranking_objective(P, ranking_kernel(scorer, rows))
    aucs = [ranking_objective(P[..., k], auc) for k, auc in enumerate(Auc.of_each_class(rows))]
    return lambda W: np.mean([objective(W) for objective in aucs], axis=0)


def ranking_kernel(scorer: Scorer, rows: LabelledRows) -> RankingKernel:
    """Return the kernel of a ranking metric that has a fast path."""
    if scorer.metric not in _KERNELS:
        return Auc(rows)
    params = default_params(scorer.metric) | scorer._params_with(rows.clv)
    return _KERNELS[scorer.metric](rows, **params)


def has_fast_path(scorer: ScorerLike) -> TypeGuard[Scorer]:
    """Tell whether this is one of our scorers, with no setting that the fast path lacks."""
    if type(scorer) is not Scorer:
        return False
    if scorer.metric in list(_KERNELS):  # a user's metric need not be hashable
        return scorer.greater_is_better and is_ranking(scorer)
    usual = (get_scorer(name) for name, (metric, _) in USUAL.items() if metric is scorer.metric)
    settings = ("params", "response_method", "greater_is_better", "symmetric")
    return any(all(getattr(scorer, s) == getattr(other, s) for s in settings) for other in usual)


def _churn_label(classes: np.ndarray, scorer: ScorerLike, given: Label | None) -> Label | None:
    """Return the one of two classes that means churn; None if the scorer can do without."""
    own = own_pos_label(scorer)
    if own is not None and given is not None and given != own:
        raise ValueError(
            f"The scorer has pos_label={own!r}, but pos_label={given!r} was given too. "
            "Name the same churn class in both, or in only one."
        )
    named = given if own is None else own
    if isinstance(scorer, Scorer):
        name, needs_churn = scorer._name, not scorer.symmetric
    else:  # Nothing says that another's scorer treats the classes alike, unless it is one we know.
        name, needs_churn = repr(scorer), len(classes) == 2 and metric_of(scorer) not in _SYMMETRIC
    if needs_churn:
        return require_pos_label(classes, named, name)
    churn = resolve_pos_label(classes, named)
    return churn if len(classes) == 2 else None
