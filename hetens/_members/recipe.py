"""The one way in which an estimator is prepared and fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from hetens._members.cloning import clone_member
from hetens._members.label_encoded import LabelEncodedClassifier, answering_in_labels
from hetens._members.libraries import library_of
from hetens._members.parts import (
    children,
    grids,
    is_frozen,
    open_parts,
    own_params,
    parts,
    predicts,
    swaps_parts,
)
from hetens._members.routing import check_takes_weights, route
from hetens._members.stand_in import StandIn, behind, is_numbered, release, with_stand_ins
from hetens._members.stoppable import places_to_stop
from hetens._rows.labelled import ROW_ORDER, LabelledRows
from hetens._rows.metadata import count_scale
from hetens._utils.deadline import DEADLINE
from hetens._utils.seeds import seed_for, shuffles_unseeded
from hetens._utils.types import Label, Params, Table

# These hand the models in them the classes' numbers in sorted order.
_NUMBERING = (
    BaggingClassifier,
    LabelEncodedClassifier,
    OneVsOneClassifier,
    OneVsRestClassifier,
    StackingClassifier,
    VotingClassifier,
)


@dataclass(frozen=True)
class Recipe:
    """An estimator that is ready to be fitted, any number of times, on some of the same rows."""

    estimator: BaseEstimator
    keywords: dict[str, str]
    routed: bool
    weight_scale: float
    churn_as_one: bool

    def labels(self, rows: LabelledRows) -> np.ndarray:
        return rows.numbered if self.churn_as_one else rows.y

    def arguments(self, rows: LabelledRows) -> Params:
        """Return the metadata that ``fit`` gets, by keyword."""
        given = rows.given
        if "sample_weight" in given and self.weight_scale != 1:
            given["sample_weight"] = given["sample_weight"] * self.weight_scale
        return {keyword: given[name] for keyword, name in self.keywords.items()}

    def fit(self, X: Table, rows: LabelledRows, threads: int | None = None) -> BaseEstimator:
        """Return a fitted copy, which uses at most ``threads`` unless it was given a number."""
        model = self._copy(threads)
        if is_frozen(model):
            return model
        if DEADLINE.get():
            model = with_stand_ins(model, places_to_stop(model), StandIn)
        with config_context(enable_metadata_routing=self.routed):
            model.fit(X, self.labels(rows), **self.arguments(rows))
        return self.finish(model, rows)

    def stages(
        self, X: Table, rows: LabelledRows, X_held_out: Table, held_out: LabelledRows
    ) -> Iterator[Any]:
        """Return the stages of a model that learns in rounds. The chosen one needs ``finish``."""
        watched = X_held_out, self.labels(held_out), held_out.sample_weight
        return self._copy().stages(X, self.labels(rows), **self.arguments(rows), held_out=watched)

    def finish(self, model: BaseEstimator, rows: LabelledRows) -> BaseEstimator:
        """Return a fitted copy as the user sees it."""
        model = release(model)
        if self.churn_as_one:
            return answering_in_labels(model, release(self._copy()), rows)
        return model

    def fit_transform(self, X: Table, rows: LabelledRows) -> tuple[BaseEstimator, Table]:
        """Return a fitted copy of a transformer, and what it makes of its training rows."""
        step, y = self._copy(), self.labels(rows)
        with config_context(enable_metadata_routing=self.routed):
            if hasattr(step, "fit_transform"):
                output = step.fit_transform(X, y, **self.arguments(rows))
            else:
                output = step.fit(X, y, **self.arguments(rows)).transform(X)
        return release(step), output

    def _copy(self, threads: int | None = None) -> BaseEstimator:
        model = clone_member(self.estimator)
        for part in parts(model) if threads else []:
            _set(part, library_of(behind(part)).thread_limit(own_params(part), threads or 1))
        return model


def prepare(
    estimator: BaseEstimator, rows: LabelledRows, seed: int, *, is_ours: bool = False
) -> Recipe:
    """Plan the fits of a copy of ``estimator``.

    A user's model sees the user's labels. One that ``is_ours`` sees churn as 1, so that a preset's
    results do not depend on the names of the classes.
    """
    weights = rows.sample_weight
    if weights is not None and (predicts(estimator) or not hasattr(estimator, "transform")):
        check_takes_weights(estimator)
    churn_as_one = is_ours and rows.positive == 0
    estimator = fill_in(estimator, seed, None if churn_as_one else rows)
    needs = [name for name in ("groups", ROW_ORDER) if name in rows.given]
    found = list(open_parts(estimator).values())
    tried = [rows.metadata, *_tried_settings(found)]
    stopping = {id(part) for part in found if _may_stop_early(part, tried, bool(needs))}
    if stopping and needs and any(map(swaps_parts, found)):
        # A search gives all candidates the same metadata, so a booster's rivals must take it too.
        stopping |= {id(part) for part in found if predicts(part) and not children(part)}
    # Of more than two classes, a fold may lack one.
    has_codes = len(rows.classes) == 2 and (churn_as_one or is_numbered(rows.classes))
    chosen = [
        part
        for part, library in zip(found, map(library_of, found), strict=True)
        if id(part) in stopping or not library.clones or (library.needs_codes and not has_codes)
    ]
    estimator = with_stand_ins(
        estimator, chosen, lambda part: StandIn(part, needs if id(part) in stopping else [], seed)
    )
    scale = 1.0 if weights is None else count_scale(weights)
    return Recipe(*route(estimator, list(rows.given)), scale, churn_as_one)


def fill_in(estimator: BaseEstimator, seed: int, rows: LabelledRows | None = None) -> BaseEstimator:
    """Return an unfitted copy, with a seed and the churn label wherever it has none."""
    estimator = clone_member(estimator)
    found = open_parts(estimator)
    searched = {name for setting in _tried_settings(list(found.values())) for name in setting}
    unshuffled = {
        f"{path}estimator__{name}"
        for path, search in found.items()
        for grid in grids(search)
        for name, values in grid.items()
        if name.endswith("__shuffle") and np.iterable(values) and not all(values)
    }
    for path, part in found.items():
        params = own_params(part)
        if f"{path}shuffle" in unshuffled:  # a seed must suit each of a search's candidates
            params = params | {"shuffle": False}
        # Parts get different seeds, or two forests in one vote would be the same forest.
        own_seed = seed_for(seed, f"{path}random_state") if path else seed
        _set(part, library_of(part).seeding(part, params, own_seed, searched))
        if shuffles_unseeded(params.get("cv")):
            params["cv"].random_state = seed
    if rows is not None and rows.pos_label is not None:
        _name_churn(estimator, rows.pos_label, rows.positive)
    return estimator


def _name_churn(part: BaseEstimator, label: Label, number: int) -> None:
    """Give each part that has no ``pos_label`` the label under which it will see churn."""
    if isinstance(part, _NUMBERING):
        label = number = 1 if getattr(part, "pos_label", None) == label else number
    elif own_params(part).get("pos_label", "") is None and not is_frozen(part):
        part.set_params(pos_label=label)
    for child in children(part).values() if len(open_parts(part)) > 1 else []:
        _name_churn(child, label, number)


def _may_stop_early(part: BaseEstimator, tried: list[Params], has_needs: bool) -> bool:
    """Tell a part that needs validation rows, as it is or under any of the ``tried`` settings."""
    library, params = library_of(part), own_params(part)
    if library.validates_itself and not has_needs:
        return False
    return any(library.stops_early(part, {**params, **setting}) for setting in tried)


def _tried_settings(searches: list[BaseEstimator]) -> list[Params]:
    return [
        {key.rpartition("__")[2]: value}
        for search in searches
        for grid in grids(search)
        for key, values in grid.items()
        for value in (values if np.iterable(values) else [1])
    ]


def _set(part: BaseEstimator, params: Params) -> None:
    if params:
        part.set_params(**params)
