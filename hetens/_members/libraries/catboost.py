"""What is peculiar to CatBoost. Its ``get_params`` leaves out whatever is unset."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import pandas as pd
from sklearn.base import ClassifierMixin

from hetens._members.libraries.base import Library
from hetens._utils.types import Floats, Params

_STOPPING = ("early_stopping_rounds", "od_wait", "od_pval", "od_type", "use_best_model")
_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
# These shrink the earlier trees, or cut off the later ones.
_REVISING = (
    *("model_shrink_rate", "monotone_constraints", "langevin", "posterior_sampling"),
    "eval_fraction",
)


class CatBoost(Library):
    name = "catboost"
    classifier = "CatBoostClassifier"
    quiet: ClassVar[Params] = {
        "thread_count": 1,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }
    clones = False  # get_params copies a list, such as cat_features, which clone refuses
    validates_itself = False

    def seeding(self, model: Any, params: Params, seed: int, searched: set[str]) -> Params:
        # It refuses to have both of these synonyms set.
        name = "random_seed" if "random_seed" in searched else "random_state"
        return super().seeding(model, {name: None, **params}, seed, searched)

    def thread_limit(self, params: Params, threads: int) -> Params:
        return {"thread_count": threads} if params.get("thread_count", -1) == -1 else {}

    def stops_early(self, model: Any, params: Params) -> bool:
        return any(params.get(name) for name in _STOPPING) and not params.get("eval_fraction")

    def validation(self, model: Any, X: Any, y: Any, weights: Floats | None) -> Params:
        from catboost import Pool

        kinds = ("cat_features", "text_features", "embedding_features")
        columns = {kind: model.get_params().get(kind) for kind in kinds}
        return {"eval_set": Pool(X, y, weight=weights, **columns)}

    def for_table(self, params: Params, X: Any) -> Params:
        if not isinstance(X, pd.DataFrame) or params.get("cat_features") is not None:
            return {}
        found = [j for j, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
        return {"cat_features": found} if found else {}

    def time_limit(self, params: Params, deadline: float) -> Params:
        return {} if params.get("task_type") == "GPU" else {"callbacks": [_Until(deadline)]}

    def columns(self, model: Any) -> list[str] | None:
        names = model.feature_names_
        return None if all(map(str.isdigit, names)) else names

    def probabilities(self, model: Any, X: Any, **options: int) -> Floats:
        # Left to itself, it predicts on every core, whatever it was fitted on.
        threads = model.get_params().get("thread_count", -1)
        return model.predict_proba(X, thread_count=threads, **options)

    def weighted_score(self, score: Any) -> Any:
        is_accuracy = score.__qualname__ == "CatBoostClassifier.score"
        return partial(ClassifierMixin.score, score.__self__) if is_accuracy else score

    def has_stages(self, model: Any) -> bool:
        return True

    def stages_equal_fits(self, model: Any, params: Params, name: str) -> bool:
        # Left unset, these depend on the number of iterations.
        needed = [{"learning_rate", "eta"}, {"leaf_estimation_iterations"}]
        needed += [{"max_ctr_complexity"}] if model.get_cat_feature_indices() else []
        is_fixed = all(synonyms & {*params} for synonyms in needed)
        return name in _ROUNDS and is_fixed and not any(params.get(key) for key in _REVISING)

    def stages(self, model: Any, X: Any, counts: list[int]) -> list[Floats]:
        return [self.probabilities(model, X, ntree_end=count) for count in counts]


@dataclass
class _Until:
    deadline: float

    def after_iteration(self, info: object) -> bool:
        return time.time() < self.deadline
