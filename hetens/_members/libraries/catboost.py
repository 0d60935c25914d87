"""What is peculiar to CatBoost. Its ``get_params`` leaves out whatever is unset."""

from collections.abc import Callable
from functools import partial
from types import MethodType, SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from hetens._members.libraries.base import Fit, Library
from hetens._utils.deadline import check_deadline, seconds_left
from hetens._utils.types import Floats, Params, Table

_STOPPING = ("early_stopping_rounds", "od_wait", "od_pval", "od_type", "use_best_model")
_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
# These shrink the earlier trees, or cut off the later ones.
_REVISING = (
    *("model_shrink_rate", "monotone_constraints", "langevin", "posterior_sampling"),
    "eval_fraction",
)


class CatBoost(Library):
    name = "catboost"
    classifier, bases = "CatBoostClassifier", ("CatBoost",)
    quiet: ClassVar[Params] = {
        "thread_count": 1,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }
    clones = False  # get_params copies a list, such as cat_features, which clone refuses
    validates_itself = False

    def seeding(
        self, model: BaseEstimator, params: Params, seed: int, searched: set[str]
    ) -> Params:
        # It refuses to have both of these synonyms set.
        name = "random_seed" if "random_seed" in searched else "random_state"
        return super().seeding(model, {name: None, **params}, seed, searched)

    def thread_limit(self, params: Params, threads: int) -> Params:
        return {"thread_count": threads} if params.get("thread_count", -1) == -1 else {}

    def stops_early(self, model: BaseEstimator, params: Params) -> bool:
        return any(params.get(name) for name in _STOPPING) and not params.get("eval_fraction")

    def validation(
        self, model: BaseEstimator, X: Table, y: np.ndarray, weights: Floats | None
    ) -> Params:
        from catboost import Pool

        kinds = ("cat_features", "text_features", "embedding_features")
        columns = {kind: model.get_params().get(kind) for kind in kinds}
        return {"eval_set": Pool(X, y, weight=weights, **columns)}

    def for_table(self, params: Params, X: Table) -> Params:
        if not isinstance(X, pd.DataFrame) or params.get("cat_features") is not None:
            return {}
        found = [j for j, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
        return {"cat_features": found} if found else {}

    def can_stop(self, model: BaseEstimator) -> bool:
        return super().can_stop(model) and model.get_params().get("task_type") != "GPU"

    def fit_in_time(self, model: BaseEstimator, fit: Fit, params: Params) -> None:
        in_time = SimpleNamespace(after_iteration=lambda _: seconds_left() > 0)
        fit(**{**params, "callbacks": [*(params.get("callbacks") or []), in_time]})
        check_deadline()  # which may have cut the fit short

    def columns(self, model: BaseEstimator) -> list[str] | None:
        names = model.feature_names_
        return None if all(map(str.isdigit, names)) else names

    def probabilities(self, model: BaseEstimator, X: Table, **options: int) -> Floats:
        # Left to itself, it predicts on every core, whatever it was fitted on.
        threads = model.get_params().get("thread_count", -1)
        return model.predict_proba(X, thread_count=threads, **options)

    def weighted_score(self, score: MethodType) -> Callable[..., float]:
        is_accuracy = score.__qualname__ == "CatBoostClassifier.score"
        return partial(ClassifierMixin.score, score.__self__) if is_accuracy else score

    def stages_equal_fits(self, model: BaseEstimator, params: Params, name: str) -> bool:
        # Left unset, these depend on the number of iterations.
        needed = [{"learning_rate", "eta"}, {"leaf_estimation_iterations"}]
        needed += [{"max_ctr_complexity"}] if model.get_cat_feature_indices() else []
        is_fixed = all(synonyms & {*params} for synonyms in needed)
        return name in _ROUNDS and is_fixed and not any(params.get(key) for key in _REVISING)

    def stages(self, model: BaseEstimator, X: Table, counts: list[int]) -> list[Floats]:
        return [self.probabilities(model, X, ntree_end=count) for count in counts]
