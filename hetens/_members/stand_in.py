"""Reach a model at any depth of pipeline, search or wrapper, by taking its place during a fit.

A stand-in has its model's parameters, so grids and nested names work as before. It is cloned and
routed to as scikit-learn expects, and gives the model the labels and validation rows that its
library needs, and a way to stop in time. The fitted estimator holds no stand-in: ``release`` puts
the models back.
"""

import warnings
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from hetens._members.cloning import clone_member, copy_with
from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.libraries import library_of
from hetens._members.parts import fit_takes, own_params, parts
from hetens._rows.metadata import OWN_METADATA
from hetens._rows.stopping import VALIDATION_ROWS, split_for_stopping
from hetens._utils.deadline import DEADLINE, until
from hetens._utils.types import Params, Table

Request = bool | str | None  # for metadata: whether it is wanted, or under which other name

_RELEASING = -1  # a key of deepcopy's memo that is the id of no object


class StandIn:
    """Stands for ``model``. If that stops early, ``needs`` says what its split must respect."""

    def __init__(self, model: BaseEstimator, needs: Iterable[str] = (), seed: int = 0) -> None:
        self.model, self.needs, self.seed = model, list(needs), seed
        self.fitted: BaseEstimator = None
        self.deadline = DEADLINE.get()  # a search may fit its clones in other processes
        self.requests: dict[str, Request] = dict.fromkeys(filter(self.takes, OWN_METADATA))
        self.requests |= dict.fromkeys(self.needs)
        if supports_routing(model):
            self.requests |= getattr(get_routing_for_object(model), "fit", self).requests

    def __getattr__(self, name: str) -> Any:
        if "fitted" not in vars(self) or name in ("__setstate__", "_get_metadata_request"):
            raise AttributeError(name)
        return getattr(self.model if self.fitted is None else self.fitted, name)

    def __repr__(self) -> str:
        return repr(self.model)

    def __sklearn_is_fitted__(self) -> bool:
        return self.fitted is not None

    def __sklearn_clone__(self) -> "StandIn":
        twin = StandIn(clone_member(self.model), self.needs, self.seed)
        twin.deadline = self.deadline or twin.deadline
        return twin.set_fit_request(**self.requests)

    def __deepcopy__(self, memo: dict[int, object]) -> BaseEstimator:
        if _RELEASING in memo:
            return release(self.model if self.fitted is None else self.fitted)
        twin = object.__new__(StandIn)
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    def get_params(self, deep: bool = True) -> Params:
        return self.model.get_params(deep=deep) if hasattr(self.model, "get_params") else {}

    def set_params(self, **params: object) -> Self:
        self.model.set_params(**params)
        return self

    def takes(self, name: str) -> bool:
        return name in self.needs or fit_takes(self.model, name)

    def set_fit_request(self, **requests: Request) -> Self:
        self.requests |= requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        routing = get_routing_for_object(self.model) if supports_routing(self.model) else None
        request = routing if isinstance(routing, MetadataRequest) else MetadataRequest(repr(self))
        for name, alias in self.requests.items():
            request.fit.add_request(param=name, alias=alias)
        if not supports_routing(self.model) and self._scores_with_weights():
            request.score.add_request(param="sample_weight", alias=True)
        return request

    @property
    def score(self) -> Callable[..., float]:
        own = self.__getattr__("score")
        # With routing on, Pipeline.score fails unless its last step takes weights.
        is_routed = get_config()["enable_metadata_routing"]
        return library_of(self.model).weighted_score(own) if is_routed else own

    def _scores_with_weights(self) -> bool:
        return hasattr(self, "score") and "sample_weight" in signature(self.score).parameters

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        model, library = self.model, library_of(self.model)
        settings, keep_apart = own_params(model), {name: params.get(name) for name in self.needs}
        params = {n: v for n, v in params.items() if n not in self.needs or fit_takes(model, n)}
        if needed := library.for_table(settings, X):
            model.set_params(**needed)
        if settings.get("callbacks"):
            model.set_params(callbacks=[*map(library.unused, settings["callbacks"])])
        if params.get("callbacks"):
            params["callbacks"] = [*map(library.unused, params["callbacks"])]
        labels = np.asarray(y)
        if library.needs_codes and is_classifier(model) and not is_numbered(np.unique(labels)):
            model = LabelEncodedClassifier(model)
        has_rows = VALIDATION_ROWS & {*params} or (library.validates_itself and not self.needs)
        if not has_rows and library.stops_early(self.model, settings | params):
            train, test = split_for_stopping(labels, sample_weight, keep_apart, self.seed)
            weights = None if sample_weight is None else np.asarray(sample_weight)[test]
            rows = _safe_indexing(X, test), labels[test], weights
            params |= library.validation(self.model, *rows)
            X, y = _safe_indexing(X, train), labels[train]
            sample_weight = None if weights is None else np.asarray(sample_weight)[train]
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        routed = get_config()["enable_metadata_routing"] and supports_routing(self.model)
        with config_context(enable_metadata_routing=routed), warnings.catch_warnings():
            if library.validation_warning:
                warnings.filterwarnings("ignore", library.validation_warning)
            with until(self.deadline):
                if self.deadline and library.can_stop(self.model):
                    library.fit_in_time(self.model, partial(model.fit, X, y), params)
                else:
                    model.fit(X, y, **params)
        self.fitted = model
        return self


def is_numbered(classes: np.ndarray) -> bool:
    return classes.tolist() == list(range(len(classes)))


def supports_routing(estimator: BaseEstimator) -> bool:
    try:
        get_routing_for_object(estimator)
    except NotImplementedError:  # AdaBoost's answer, and that of any pipeline around it
        return False
    # A model that has never heard of routing would be read as wanting nothing.
    return hasattr(estimator, "get_metadata_routing")


def behind(part: BaseEstimator) -> BaseEstimator:
    """Return the model that a part stands for, which is mostly the part itself."""
    return part.model if isinstance(part, StandIn) else part


def with_stand_ins(
    estimator: BaseEstimator,
    chosen: Iterable[BaseEstimator],
    make: Callable[[BaseEstimator], StandIn],
) -> BaseEstimator:
    """Return ``estimator``, or a copy of it with a stand-in for each of the ``chosen`` parts."""
    stand_ins: dict[int, object] = {id(p): make(p) for p in chosen if not isinstance(p, StandIn)}
    return copy_with(estimator, stand_ins) if stand_ins else estimator


def release(estimator: BaseEstimator) -> BaseEstimator:
    """Return ``estimator``, or a copy with its model in the place of each stand-in."""
    if not any(isinstance(part, StandIn) for part in parts(estimator)):
        return estimator
    memo: dict[int, object] = {_RELEASING: True}
    twin = copy_with(estimator, memo)
    # A search lists its candidates in masked arrays, whose items deepcopy leaves as they are.
    for array in [copied for copied in memo.values() if isinstance(copied, np.ma.MaskedArray)]:
        array.data[...] = deepcopy(array.data, memo)
    return twin
