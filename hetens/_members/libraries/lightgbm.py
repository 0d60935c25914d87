"""What is peculiar to LightGBM."""

from collections.abc import Hashable
from copy import copy
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from hetens._members.libraries.base import Fit, Library, are_codes, hides_numbers
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Params, Table

_PATIENCE = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
_BOOSTING = ("boosting_type", "boosting", "boost")
_ROUNDS = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "max_iter"),
)


class LightGBM(Library):
    name = "lightgbm"
    classifier, bases = "LGBMClassifier", ("LGBMModel", "Booster")
    # Left to itself, it times both layouts, and the one that it picks changes its rounding.
    quiet: ClassVar[Params] = {"n_jobs": 1, "verbose": -1, "force_col_wise": True}
    validates_itself = False
    validation_warning = "The argument 'eval_set' is deprecated"
    refused_in_names = '[]{}":,'

    def thread_limit(self, params: Params, threads: int) -> Params:
        return {"n_jobs": threads} if params["n_jobs"] in (None, 0, -1) else {}

    def stops_early(self, model: BaseEstimator, params: Params) -> bool:
        patience = [params.get(name) for name in _PATIENCE]
        patience += [getattr(call, "stopping_rounds", 0) for call in params.get("callbacks") or []]
        return any((rounds or 0) > 0 for rounds in patience)

    def unused(self, callback: Any) -> object:
        if hasattr(callback, "stopping_rounds") and hasattr(callback, "enabled"):
            # It forgets its scores by itself, but stays off after a fit that could not stop.
            callback = copy(callback)
            callback.enabled = callback.stopping_rounds > 0
        return callback

    def validation(
        self, model: BaseEstimator, X: Table, y: np.ndarray, weights: Floats | None
    ) -> Params:
        # 4.7 prefers eval_X and eval_y, but does not encode the labels in those.
        return {
            "eval_set": [(X, y)],
            "eval_sample_weight": None if weights is None else [weights],
            "eval_class_weight": None if model.class_weight is None else [model.class_weight],
        }

    def fit_in_time(self, model: BaseEstimator, fit: Fit, params: Params) -> None:
        callbacks = [*(params.get("callbacks") or []), lambda _: check_deadline()]
        fit(**{**params, "callbacks": callbacks})

    def columns(self, model: BaseEstimator) -> list[str] | None:
        return getattr(model, "booster_", model).feature_name()

    def needs_plain_names(self, columns: list[Hashable] | None) -> bool:
        # For an array, some versions make up names and then warn that they are missing.
        return columns is None or super().needs_plain_names(columns)

    def misreads(self, model: BaseEstimator, X: Table) -> bool:
        learnt = getattr(model, "booster_", model).pandas_categorical
        if learnt is None:
            return hides_numbers(X)
        # It checks one pandas frame against another by itself.
        return not isinstance(X, pd.DataFrame) and not all(map(are_codes, learnt))

    def probabilities(self, model: BaseEstimator, X: Table) -> Floats:
        # Version 4.6 warns that an array lacks the names which it made up for one.
        names = list(getattr(model, "feature_names_in_", [""]))
        is_made_up = names[0] == "Column_0" and getattr(X, "shape", ())[1:] == (len(names),)
        if is_made_up and isinstance(X, np.ndarray) and X.dtype.kind == "f":
            X = pd.DataFrame(X, columns=names, copy=False)
        return model.predict_proba(X)

    def stages_equal_fits(self, model: BaseEstimator, params: Params, name: str) -> bool:
        # Any of its synonyms overrules n_estimators, and DART rescales the earlier trees.
        counting = [key for key in _ROUNDS if params.get(key) is not None] or ["n_estimators"]
        return counting == [name] and all(str(params.get(k)).lower() != "dart" for k in _BOOSTING)

    def stages(self, model: BaseEstimator, X: Table, counts: list[int]) -> list[Floats]:
        return [model.predict_proba(X, num_iteration=count) for count in counts]
