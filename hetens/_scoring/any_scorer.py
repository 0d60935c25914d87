"""The plain loop, for a scorer that has no fast path."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin

from hetens._rows.metadata import check_clv
from hetens._scoring.blends import HALF, Objective, over_blends
from hetens._scoring.scorer import Scorer
from hetens._utils.types import Floats, Indices


class Blend(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted classifier: its ``X`` is already the blended probabilities."""

    def __init__(self, classes: np.ndarray, churn: int) -> None:
        self.classes = classes
        self.churn = churn

    @property
    def classes_(self) -> np.ndarray:
        return self.classes

    @property
    def pos_label_(self) -> Any:
        return self.classes[self.churn] if len(self.classes) == 2 else None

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


def loop_objective(
    P: Floats,
    classes: np.ndarray,
    codes: Indices,
    churn: int,
    scorer: Callable[..., float],
    sample_weight: Floats | None,
    clv: Any,
) -> Objective:
    """Return an objective that calls ``scorer`` on each blend in turn."""
    metadata = {}
    if sample_weight is not None:
        if not takes(scorer, "sample_weight", or_any=True):
            raise ValueError(
                f"The scorer {scorer!r} cannot take sample_weight. Give it a sample_weight "
                "parameter, or pass no weights."
            )
        metadata["sample_weight"] = sample_weight
    if clv is not None and takes(scorer, "clv"):
        metadata["clv"] = check_clv(clv, len(codes))
        is_made = hasattr(scorer, "_score_func") and not isinstance(scorer, Scorer)
        if is_made and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"{scorer!r} cannot receive clv with metadata routing off. Build it with "
                "hetens.metrics.get_scorer or hetens.metrics.Scorer."
            )

    model, y = Blend(classes, churn), classes[codes]
    if len(classes) == 2 and own_pos_label(scorer) is None:
        # A scorer that names no class takes 1, or the second column, for churn.
        plain, is_churn = Blend(np.arange(2), 1), (codes == churn).astype(int)
        if not isinstance(classes[0], str) or can_score(scorer, plain, is_churn, metadata):
            model, y = plain, is_churn

    def score(blends: Floats) -> Floats:
        tables = blends.clip(0, 1).reshape(len(blends), len(y), -1)
        scores = np.array([scorer(model, X, y, **metadata) for X in tables], dtype=np.float64)
        if np.isnan(scores).any():
            raise ValueError(f"The scorer {scorer!r} returned NaN, so blends cannot be compared.")
        return scores

    columns = P if P.ndim == 2 else P.swapaxes(1, 2).reshape(-1, P.shape[1])
    return over_blends(columns, score, exact=True)


def own_pos_label(scorer: Any) -> Any:
    """Return the positive class that is bound into one of our scorers or scikit-learn's."""
    return getattr(scorer, "_kwargs", {}).get("pos_label")


def metric_of(scorer: Any) -> Any:
    """Return the metric inside one of our scorers or scikit-learn's; else the scorer itself."""
    return scorer.metric if isinstance(scorer, Scorer) else getattr(scorer, "_score_func", scorer)


def takes(scorer: Any, name: str, *, or_any: bool = False) -> bool:
    parameters = signature(metric_of(scorer)).parameters
    return name in parameters or (
        or_any and any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    )


def can_score(scorer: Any, model: Blend, y: Indices, metadata: dict[str, Any]) -> bool:
    """Tell whether a scorer understands 0 and 1. One that looks for its own text label cannot."""
    if isinstance(scorer, Scorer):
        return True
    right = np.where(y, 0.99, 0.01)[:, None]
    try:
        return bool(scorer(model, right, y, **metadata) > scorer(model, 1 - right, y, **metadata))
    except (ValueError, LookupError, TypeError, ArithmeticError):
        return False
