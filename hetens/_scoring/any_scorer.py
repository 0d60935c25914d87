"""The plain loop, for a scorer that has no fast path."""

from collections.abc import Callable
from inspect import Parameter, signature

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin

from hetens._rows.labelled import LabelledRows
from hetens._rows.metadata import check_clv
from hetens._scoring.blends import HALF, Objective, over_blends
from hetens._scoring.churn_scorer import Scorer, ScorerLike
from hetens._utils.types import Floats, Indices, Label, Params


class Blend(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted classifier: its ``X`` is already the blended probabilities."""

    def __init__(self, classes: np.ndarray, churn: int) -> None:
        self.classes = self.classes_ = classes
        self.churn = churn
        self.pos_label_ = classes[churn] if len(classes) == 2 else None

    def predict_proba(self, X: Floats) -> Floats:
        if len(self.classes) > 2:
            return X
        return np.hstack([1 - X, X] if self.churn else [X, 1 - X])

    def decision_function(self, X: Floats) -> Floats:
        return X if len(self.classes) > 2 else (X[:, 0] - 0.5) * (1 if self.churn else -1)

    def predict(self, X: Floats) -> np.ndarray:
        if len(self.classes) > 2:
            return self.classes[X.argmax(axis=1)]
        return self.classes[np.where(X[:, 0] > HALF, self.churn, 1 - self.churn)]


def loop_objective(P: Floats, rows: LabelledRows, scorer: ScorerLike) -> Objective:
    """Return an objective that calls ``scorer`` on each blend in turn."""
    metadata = {}
    if rows.sample_weight is not None:
        if not takes(scorer, "sample_weight", or_any=True):
            raise ValueError(
                f"The scorer {scorer!r} cannot take sample_weight. Give it a sample_weight "
                "parameter, or pass no weights."
            )
        metadata["sample_weight"] = rows.sample_weight
    if rows.clv is not None and takes(scorer, "clv"):
        metadata["clv"] = check_clv(rows.clv, len(rows.codes))
        is_made = hasattr(scorer, "_score_func") and not isinstance(scorer, Scorer)
        if is_made and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"{scorer!r} cannot receive clv with metadata routing off. Build it with "
                "hetens.metrics.get_scorer or hetens.metrics.Scorer."
            )

    model, y = Blend(rows.classes, rows.positive), rows.y
    if len(rows.classes) == 2 and own_pos_label(scorer) is None:
        # A scorer that names no class takes 1, or the second column, for churn.
        plain = Blend(np.arange(2), 1)
        if not isinstance(y[0], str) or can_score(scorer, plain, rows.numbered, metadata):
            model, y = plain, rows.numbered

    def score(blends: Floats) -> Floats:
        tables = blends.clip(0, 1).reshape(len(blends), len(y), -1)
        scores = np.array([scorer(model, X, y, **metadata) for X in tables], dtype=np.float64)
        if np.isnan(scores).any():
            raise ValueError(f"The scorer {scorer!r} returned NaN, so blends cannot be compared.")
        return scores

    return over_blends(P, score, exact=True)


def own_pos_label(scorer: object) -> Label | None:
    """Return the positive class that is bound into one of our scorers or scikit-learn's."""
    return getattr(scorer, "_kwargs", {}).get("pos_label")


def metric_of(scorer: ScorerLike) -> Callable[..., float]:
    """Return the metric inside one of our scorers or scikit-learn's; else the scorer itself."""
    return scorer.metric if isinstance(scorer, Scorer) else getattr(scorer, "_score_func", scorer)


def takes(scorer: ScorerLike, name: str, *, or_any: bool = False) -> bool:
    parameters = signature(metric_of(scorer)).parameters
    return name in parameters or (
        or_any and any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    )


def can_score(scorer: ScorerLike, model: Blend, y: Indices, metadata: Params) -> bool:
    """Tell whether a scorer understands 0 and 1. One that looks for its own text label cannot."""
    if isinstance(scorer, Scorer):
        return True
    right = np.where(y, 0.99, 0.01)[:, None]
    try:
        return bool(scorer(model, right, y, **metadata) > scorer(model, 1 - right, y, **metadata))
    except (ValueError, LookupError, TypeError, ArithmeticError):
        return False
