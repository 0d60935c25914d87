"""Reach the model inside pipelines and searches."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def unwrap(model: Any, X: Any = None) -> tuple[Any, Any]:
    """Return the innermost fitted model, and ``X`` as that model receives it."""
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator, X)
    if isinstance(model, Pipeline):
        return unwrap(model[-1], X if X is None or len(model) == 1 else model[:-1].transform(X))
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_, X)
    if hasattr(model, "estimator_") and not hasattr(model, "estimators_"):
        return unwrap(model.estimator_, X)
    return model, X
