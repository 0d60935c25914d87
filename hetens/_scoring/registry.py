"""Scorers by name."""

from collections.abc import Callable, Mapping
from typing import Any, overload

from sklearn import metrics

from hetens._scoring.any_scorer import metric_of
from hetens._scoring.churn_scorer import Scorer, ScorerLike
from hetens._scoring.decisions import expected_cost_loss_churn, profit_score
from hetens._scoring.max_profit import auepc_score, empb_score, empc_score, mpc_score
from hetens._scoring.ranking import h_measure, lift_score, top_decile_lift

Settings = dict[str, Any]  # a scorer's keyword arguments
_RANKS: Settings = {"response_method": ("predict_proba", "decision_function")}
_DECIDES: Settings = {"response_method": "predict"}
_LOSS: Settings = {"greater_is_better": False}
_SYMMETRIC: Settings = {"symmetric": True}

USUAL: dict[str, tuple[Callable[..., float], Settings]] = {
    "roc_auc": (metrics.roc_auc_score, _RANKS | _SYMMETRIC | {"multi_class": "ovr"}),
    "accuracy": (metrics.accuracy_score, _DECIDES | _SYMMETRIC),
    "f1": (metrics.f1_score, _DECIDES),
    "neg_log_loss": (metrics.log_loss, _LOSS | _SYMMETRIC),
    "neg_brier_score": (metrics.brier_score_loss, _LOSS | _SYMMETRIC),
}
_FOR_CHURN: dict[str, tuple[Callable[..., float], Settings]] = {
    "top_decile_lift": (top_decile_lift, _RANKS),
    "lift": (lift_score, _RANKS),
    "h_measure": (h_measure, _RANKS),
    "mpc": (mpc_score, _RANKS),
    "empc": (empc_score, _RANKS),
    "empb": (empb_score, _RANKS),
    "auepc": (auepc_score, _RANKS),
    "profit": (profit_score, _DECIDES),
    "neg_expected_cost": (expected_cost_loss_churn, _LOSS),
}
_OURS = USUAL | _FOR_CHURN
_ALIASES = {
    "auc": "roc_auc",
    "expected_cost": "neg_expected_cost",
    "expected_cost_loss_churn": "neg_expected_cost",
    "neg_expected_cost_loss_churn": "neg_expected_cost",
} | {f"{name}_score": name for name in ("lift", "mpc", "empc", "empb", "auepc", "profit")}

# Those of scikit-learn's scorers whose result depends on which class is the positive one.
_ONE_SIDED = {
    "average_precision",
    "jaccard",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
    "precision",
    "recall",
}


def get_scorer_names() -> list[str]:
    """Return the names that :func:`get_scorer` takes: ours and scikit-learn's.

    Examples
    --------
    >>> from hetens.metrics import get_scorer_names
    >>> {"empc", "balanced_accuracy"} <= set(get_scorer_names())
    True
    """
    return sorted({*_OURS, *metrics.get_scorer_names()})


@overload
def get_scorer(name: str, **params: object) -> Scorer: ...
@overload
def get_scorer(name: ScorerLike) -> ScorerLike: ...
def get_scorer(name: str | ScorerLike, **params: Any) -> ScorerLike:
    """Build a scorer from its name, with parameters of its own.

    Parameters
    ----------
    name : str or callable
        One of :func:`get_scorer_names`. A scorer is returned as it is.
    **params
        ``pos_label``, and parameters of the metric, such as its economics.

    Returns
    -------
    Scorer
        Also for one of scikit-learn's names, so that it finds the churn column.

    Examples
    --------
    >>> from hetens.metrics import get_scorer
    >>> get_scorer("empc", pos_label="Yes", clv=500)
    Scorer(empc_score, pos_label='Yes', clv=500)
    """
    if callable(name) and not params:
        if any(name is metric for metric, _ in _OURS.values()):
            raise ValueError(
                f"{name.__name__} is a metric, which takes predictions, and not a scorer, which "
                f"takes a model. Give a scorer or its name: {', '.join(_OURS)}."
            )
        return metrics.check_scoring(scoring=name)
    key = _ALIASES.get(name, name) if isinstance(name, str) else ""
    if key in _OURS:
        metric, settings = _OURS[key]
    elif key in metrics.get_scorer_names():
        metric, settings = _from_scikit_learn(key)
    else:
        raise ValueError(
            f"{name!r} is not a scoring name. Choose from {', '.join(_OURS)}, or from "
            "sklearn.metrics.get_scorer_names()."
        )
    scorer = Scorer(metric, **settings | params)
    if scorer.params and key in _FOR_CHURN:
        # A search would turn impossible economics into NaN scores, after all its fits.
        trial = {"clv": 1} if scorer._takes("clv") else {}
        metric([0, 1], [0.0, 1.0], **trial | scorer.params)
    return scorer


def _from_scikit_learn(name: str) -> tuple[Callable[..., float], Settings]:
    scorer = metrics.get_scorer(name)
    settings = {"greater_is_better": scorer._sign > 0, "symmetric": name not in _ONE_SIDED}
    if name.startswith(("roc_auc", "average_precision", "top_k")):
        settings |= _RANKS
    elif not name.startswith(("d2_log_loss", "d2_brier")):
        settings |= _DECIDES
    return scorer._score_func, settings | scorer._kwargs


def name_scorers(scoring: Any) -> dict[str, ScorerLike]:
    """Return a scorer for each name, from one metric or a list, tuple, set or dict of them."""
    if not isinstance(scoring, Mapping):
        items = sorted(scoring, key=_name) if isinstance(scoring, set) else scoring
        items = items if isinstance(items, list | tuple) else [items]
        scoring = {_name(item): item for item in items}
        if len(scoring) < len(items):
            names = [_name(item) for item in items]
            raise ValueError(f"scoring repeats a name: {names}. Give a dict of names to scorers.")
    return {name: get_scorer(scorer) for name, scorer in scoring.items()}


def _name(scorer: str | ScorerLike) -> str:
    if isinstance(scorer, str):
        return scorer
    name = getattr(metric_of(scorer), "__name__", "<lambda>")
    sign = "neg_" if getattr(scorer, "_sign", 1) < 0 else ""
    return sign + ("score" if name == "<lambda>" else name.removesuffix("_score"))
