"""What is peculiar to XGBoost."""

from copy import copy
from typing import Any, ClassVar

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator

from hetens._members.libraries.base import Fit, Library, are_codes, hides_numbers
from hetens._tables.containers import as_frame
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Params, Table
from hetens._utils.wrappers import unwrap

_MAXIMISED = ("auc", "pre", "map", "ndcg")


class XGBoost(Library):
    name = "xgboost"
    classifier, bases = "XGBClassifier", ("XGBModel", "Booster")
    quiet: ClassVar[Params] = {"n_jobs": 1, "verbosity": 0}
    needs_codes = True
    validates_itself = False
    refused_in_names = "[]<"

    def stops_early(self, model: BaseEstimator, params: Params) -> bool:
        from xgboost.callback import EarlyStopping

        return bool(params.get("early_stopping_rounds")) or any(
            isinstance(callback, EarlyStopping) for callback in params.get("callbacks") or []
        )

    def unused(self, callback: object) -> object:
        from xgboost.callback import EarlyStopping

        if not isinstance(callback, EarlyStopping):
            return callback
        fresh = copy(callback)
        fresh.stopping_history, fresh.best_scores, fresh.current_rounds = {}, {}, 0
        # It also keeps the direction that it guessed from the name of its last metric.
        for metric in (name for log in callback.stopping_history.values() for name in log):
            if callback.maximize == (metric != "mape" and metric.startswith(_MAXIMISED)):
                fresh.maximize = None
        return fresh

    def validation(
        self, model: BaseEstimator, X: Table, y: np.ndarray, weights: Floats | None
    ) -> Params:
        weighted = None if weights is None else [weights]
        return {"eval_set": [(X, y)], "sample_weight_eval_set": weighted, "verbose": False}

    def can_stop(self, model: BaseEstimator) -> bool:
        is_one_round = isinstance(model, self.load().XGBRFClassifier)
        return "callbacks" in model.get_params() and not is_one_round

    def fit_in_time(self, model: BaseEstimator, fit: Fit, params: Params) -> None:
        from xgboost.callback import TrainingCallback

        class InTime(TrainingCallback):
            def after_iteration(self, *_: object, **__: object) -> bool:
                check_deadline()
                return False

        # Its callbacks are parameters, and the fitted model must have only the user's.
        own = model.callbacks
        model.callbacks = [*(own or []), InTime()]
        fitted, _ = unwrap(fit(**params))
        model.callbacks = fitted.callbacks = own

    def columns(self, model: BaseEstimator) -> list[str] | None:
        return _booster(model).feature_names

    def misreads(self, model: BaseEstimator, X: Any) -> bool:
        booster = _booster(model)
        n_learnt = (booster.feature_types or []).count("c")
        if not n_learnt:
            return hides_numbers(X)
        dtypes = [] if as_frame(X) is None else nw.from_native(X).schema.dtypes()
        n_given = sum(dtype in (nw.Categorical, nw.Enum) for dtype in dtypes)
        if n_given >= n_learnt:
            return n_given > n_learnt and hides_numbers(X)
        try:
            learnt = booster.get_categories(export_to_arrow=True).to_arrow()
        except (AttributeError, ImportError):
            # It shows them from 3.1 on, and only through pyarrow. A model that had no frame, or
            # was told its columns' types, has learnt from codes.
            is_told = model is not booster and model.feature_types is not None
            return booster.feature_names is not None and not is_told
        return not all(are_codes(own.to_pylist()) for _, own in learnt if own is not None)

    def native_probabilities(self, booster: BaseEstimator, X: Table) -> Floats:
        from xgboost import DMatrix  # inplace_predict refuses a linear booster

        # One that stopped early keeps the trees after its best, and would use them.
        rounds = getattr(booster, "best_iteration", -1) + 1
        rows = DMatrix(X, enable_categorical=True)
        if rows.num_col() != (expected := booster.num_features()):  # it would fill in blanks
            raise ValueError(f"It was fitted on {expected} columns, but X has {rows.num_col()}.")
        is_named = rows.feature_names is not None
        return booster.predict(rows, iteration_range=(0, rounds), validate_features=is_named)

    def stages_equal_fits(self, model: BaseEstimator, params: Params, name: str) -> bool:
        # A forest grows all its trees in one round, and dropout rescales the earlier trees.
        counts_rounds = name == "n_estimators" and model.get_num_boosting_rounds() == params[name]
        drops = params.get("rate_drop") or params.get("one_drop")
        return counts_rounds and params.get("booster") in (None, "gbtree") and not drops

    def stages(self, model: BaseEstimator, X: Table, counts: list[int]) -> list[Floats]:
        return [model.predict_proba(X, iteration_range=(0, count)) for count in counts]


def _booster(model: BaseEstimator) -> BaseEstimator:
    return model.get_booster() if hasattr(model, "get_booster") else model
