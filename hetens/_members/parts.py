"""Look inside an estimator: what is nested in it, and what of that the user has fitted."""

from collections.abc import Iterator
from inspect import Parameter, signature
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from hetens._members.libraries import SCIKIT_LEARN, is_native, library_of
from hetens._stored.state import Estimator
from hetens._utils.types import Params


class FitsOwnParts(Estimator):
    """Marks an estimator that seeds, routes to and fits what is nested in it by itself."""


def is_fitted(model: BaseEstimator) -> bool:
    """Tell by ``classes_``, the one attribute that a fitted classifier must have."""
    # An unfitted CatBoost model has the attribute too, with nothing in it.
    classes = getattr(model, "classes_", None)
    return classes is not None and len(classes) > 0


def is_prefit(estimator: BaseEstimator) -> bool:
    cv = getattr(estimator, "cv", None)
    return isinstance(cv, str) and cv == "prefit"


def is_frozen(model: BaseEstimator) -> bool:
    """Tell a model that cannot be fitted again."""
    return isinstance(model, FrozenEstimator) or is_native(model)


def fitted_parts(estimator: BaseEstimator) -> list[BaseEstimator]:
    """Return the outermost parts that are frozen, or that take their own parts as prefit."""
    if is_frozen(estimator) or is_prefit(estimator):
        return [estimator]
    return [part for child in children(estimator).values() for part in fitted_parts(child)]


def keeps_a_fit(member: BaseEstimator) -> bool:
    """Tell a member that holds a classifier which ``fit`` leaves as the user fitted it."""
    return any(is_fitted(p) or is_prefit(p) or is_native(p) for p in fitted_parts(member))


def predicts(model: BaseEstimator) -> bool:
    """Tell a classifier from a transformer. An unfitted stack may show no ``predict``."""
    return (
        isinstance(model, ClassifierMixin)
        or hasattr(model, "predict")
        or gives_probabilities(model)
    )


def gives_probabilities(member: BaseEstimator) -> bool:
    if hasattr(member, "predict_proba") or is_native(member):
        return True
    # A stack shows the methods of its default final estimator only once it is fitted.
    return not is_fitted(member) and any(
        isinstance(part, StackingClassifier) and part.final_estimator is None
        for part in parts(member)
    )


def fit_takes(model: BaseEstimator, name: str) -> bool:
    """Tell an argument of ``fit``, also where a booster's subclass takes it among its keywords."""
    is_weighted = name == "sample_weight" and library_of(model) is not SCIKIT_LEARN
    return has_fit_parameter(model, name) or (is_weighted and takes_keywords(model))


def takes_keywords(model: BaseEstimator) -> bool:
    return any(p.kind is Parameter.VAR_KEYWORD for p in signature(model.fit).parameters.values())


def grids(search: BaseEstimator) -> list[Params]:
    """Return the settings that a search tries; none for any other estimator."""
    params = own_params(search)
    found = params.get("param_grid", params.get("param_distributions", []))
    return [found] if isinstance(found, dict) else list(found or [])


def swaps_parts(search: BaseEstimator) -> bool:
    """Tell a search that tries whole estimators, such as the steps of a pipeline."""
    return any(_estimators_in(grids(search), ""))


def parts(estimator: BaseEstimator) -> list[BaseEstimator]:
    """Return an estimator and those nested in it, short of what is frozen or prefit."""
    if is_frozen(estimator):
        return []
    inner = [] if is_prefit(estimator) else children(estimator).values()
    return [estimator, *(part for child in inner for part in parts(child))]


def open_parts(estimator: BaseEstimator, path: str = "") -> dict[str, BaseEstimator]:
    """Return the parts that are ours to set up, by the prefix of their nested parameters."""
    if is_frozen(estimator):
        return {}
    found = {path: estimator}
    if not (is_prefit(estimator) or isinstance(estimator, FitsOwnParts)):
        for name, child in children(estimator).items():
            found |= open_parts(child, f"{path}{name}__")
    return found


def own_params(estimator: BaseEstimator) -> dict[str, Any]:
    return estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}


def children(estimator: BaseEstimator) -> dict[str, BaseEstimator]:
    """Return the estimators among the parameters, also in lists of steps and in grids."""
    return dict(_estimators_in(own_params(estimator), ""))


def _estimators_in(value: object, name: str) -> Iterator[tuple[str, BaseEstimator]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _estimators_in(item, f"{name}.{key}" if name else str(key))
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            is_step = isinstance(item, tuple) and len(item) > 1 and isinstance(item[0], str)
            yield from _estimators_in(*item[1::-1] if is_step else (item, f"{name}.{position}"))
    elif not isinstance(value, type) and (hasattr(value, "fit") or is_native(value)):
        yield name, value
