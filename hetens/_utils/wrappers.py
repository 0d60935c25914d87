"""Reach into pipelines, searches and other wrappers. Other code need not know their kinds."""

from copy import copy
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from hetens._utils.types import Table


def named_steps(model: object) -> list[tuple[str, BaseEstimator]]:
    """Return the steps of a pipeline that do anything; none for any other model."""
    listed = model.steps if isinstance(model, Pipeline) else []
    return [(name, step) for name, step in listed if not isinstance(step, str | None)]


def steps(model: BaseEstimator) -> list[BaseEstimator]:
    """Return all that the rows pass through, with pipelines opened at any depth."""
    if not isinstance(model, Pipeline):
        return [model]
    return [inner for _, step in named_steps(model) for inner in steps(step)]


def with_last_step(model: BaseEstimator, last: BaseEstimator) -> BaseEstimator:
    """Return a model like this one, which shares all of its ``steps`` but the last."""
    if not isinstance(model, Pipeline):
        return last
    pipeline, (name, old) = copy(model), model.steps[-1]
    pipeline.steps = [*model.steps[:-1], (name, with_last_step(old, last))]
    return pipeline


def input_of_last_step(model: BaseEstimator, X: Table) -> Table:
    for step in steps(model)[:-1]:
        X = step.transform(X) if hasattr(step, "transform") else X  # a sampler has none
    return X


def thawed(model: BaseEstimator) -> BaseEstimator:
    return thawed(model.estimator) if isinstance(model, FrozenEstimator) else model


def wrapped(model: BaseEstimator) -> list[BaseEstimator]:
    """Return the fitted models from whose outputs a wrapper or a committee makes its own."""
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    if isinstance(model, Pipeline):
        return steps(model)[-1:]
    if hasattr(model, "calibrated_classifiers_"):
        return [fold.estimator for fold in model.calibrated_classifiers_]
    if hasattr(model, "estimators_"):  # beside which `estimator_` is only their template
        return model.estimators_ if isinstance(model.estimators_, list) else []
    names = ("best_estimator_", "estimator_", "estimator")
    return [getattr(model, name) for name in names if getattr(model, name, None) is not None][:1]


def unwrap(model: BaseEstimator, X: Table | None = None) -> tuple[BaseEstimator, Table]:
    """Return the model whose probabilities a fitted wrapper hands on, and ``X`` as that gets it."""
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    if _is_committee(model) or isinstance(model, CalibratedClassifierCV) or not wrapped(model):
        return model, X
    return unwrap(wrapped(model)[0], None if X is None else input_of_last_step(model, X))


def model_attribute(model: BaseEstimator, name: str) -> Any:
    """Read a fitted attribute through pipelines, searches and wrappers; None if there is none."""
    value = getattr(model, name, None)
    if value is not None or _is_committee(model):
        return value
    return next((model_attribute(inner, name) for inner in wrapped(model)), None)


def _is_committee(model: object) -> bool:
    return hasattr(model, "estimators_") and not isinstance(model, FrozenEstimator)
