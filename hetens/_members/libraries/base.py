"""scikit-learn's conventions, from which the other libraries' modules say how they depart."""

import sys
import time
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from itertools import accumulate
from types import MethodType, ModuleType
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import mutual_info_classif
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from hetens._utils.deadline import check_deadline, seconds_left
from hetens._utils.optional import import_extra
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Params, Table

Fit = Callable[..., BaseEstimator]  # a model's `fit`, which has been given its rows

_STOPPABLE = (ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier)
_ROUNDS = ("n_estimators", "max_iter")


class Library:
    """How to set up, fit and call the models of one library."""

    name = "sklearn"
    # Whether it takes only the labels 0, 1, ..., and whether scikit-learn can clone its models.
    needs_codes = False
    clones = True
    # Whether a model that stops early holds validation rows out by itself, at random.
    validates_itself = True
    # The start of a warning that the way in which we hand it validation rows sets off.
    validation_warning = ""
    # The characters that it refuses in the name of a column.
    refused_in_names = ""
    # The parameters that make its classifier run quietly on one thread.
    quiet: ClassVar[Params] = {}
    # The names of its classifier, and of the classes from which all its models derive.
    classifier = ""
    bases: tuple[str, ...] = ()

    def owns(self, model: object) -> bool:
        module = sys.modules.get(self.name)  # none of its models exists before it is imported
        return any(isinstance(model, getattr(module, name, ())) for name in self.bases)

    def load(self) -> ModuleType:
        """Return the library's module, which a preset needs."""
        return import_extra(self.name, "boosting", "This preset")

    def make(self, **params: Any) -> BaseEstimator:
        """Return the library's classifier, as a preset wants it."""
        return getattr(self.load(), self.classifier)(**params, **self.quiet)

    def seeding(
        self, model: BaseEstimator, params: Params, seed: int, searched: set[str]
    ) -> Params:
        """Return the parameters that seed a model; none if it has a seed, or needs none.

        ``searched`` names the parameters that a search will set.
        """
        if isinstance(model, TargetEncoder):
            if not params.get("shuffle", True):
                return {}  # its folds would refuse a seed
            # From scikit-learn 1.9 on, only its splitter takes a seed.
            is_unset = params.get("random_state", "deprecated") == "deprecated"
            if is_unset and isinstance(params["cv"], int):
                return {"cv": StratifiedKFold(params["cv"], shuffle=True, random_state=seed)}
        if params.get("score_func", "") is mutual_info_classif:
            return {"score_func": partial(mutual_info_classif, random_state=seed)}
        names = [name for name in ("random_state", "random_seed", "seed") if name in params]
        return {names[0]: seed} if names and all(params[name] is None for name in names) else {}

    def thread_limit(self, params: Params, threads: int) -> Params:
        """Return the parameters that hold back a model which would take every core."""
        return {"n_jobs": threads} if params.get("n_jobs") == -1 else {}

    def stops_early(self, model: BaseEstimator, params: Params) -> bool:
        is_booster = isinstance(model, HistGradientBoostingClassifier)
        return is_booster and params["early_stopping"] is True

    def unused(self, callback: object) -> object:
        """Return a copy of a callback that stops early, as if it had never run; any other as is."""
        return callback

    def validation(
        self, model: BaseEstimator, X: Table, y: np.ndarray, weights: Floats | None
    ) -> Params:
        """Return the arguments of ``fit`` that give it rows to stop on."""
        return {"X_val": X, "y_val": y, "sample_weight_val": weights}

    def for_table(self, params: Params, X: Table) -> Params:
        """Return the parameters without which a model would refuse this table."""
        return {}

    def can_stop(self, model: BaseEstimator) -> bool:
        """Tell a model whose fit ``fit_in_time`` can end between its trees or rounds."""
        if self.owns(model):
            return has_fit_parameter(model, "callbacks")
        # A subclass may do more in its fit, or take less.
        return type(model) in _STOPPABLE

    def fit_in_time(self, model: BaseEstimator, fit: Fit, params: Params) -> None:
        """Call ``fit(**params)``, which fits ``model``, so that it ends at the deadline."""
        if isinstance(model, GradientBoostingClassifier):
            fit(**{"monitor": lambda *_: check_deadline(), **params})
        else:
            _grow_in_batches(model, partial(fit, **params))

    def columns(self, model: BaseEstimator) -> list[str] | None:
        """Return the names of the columns that a model was fitted on, if they had any."""
        names = getattr(model, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    def needs_plain_names(self, columns: list[Hashable] | None) -> bool:
        return any(set(str(name)) & set(self.refused_in_names) for name in columns or [])

    def misreads(self, model: BaseEstimator, X: Table) -> bool:
        """Tell a fitted model that would take values for the codes of categories, or the reverse.

        scikit-learn and CatBoost know a category by its value, in any container.
        """
        return False

    def probabilities(self, model: BaseEstimator, X: Table) -> Floats:
        return model.predict_proba(X)

    def weighted_score(self, score: MethodType) -> Callable[..., float]:
        """Return a model's ``score`` method, in a form that takes ``sample_weight``."""
        return score

    def native_probabilities(self, booster: BaseEstimator, X: Table) -> Floats:
        """Return the output of a model from the library's own interface."""
        return booster.predict(X)

    def has_stages(self, model: BaseEstimator) -> bool:
        """Tell a model that can predict as it would have after fewer iterations."""
        is_staged = isinstance(model, BaggingClassifier) or hasattr(model, "staged_predict_proba")
        return is_staged or self.owns(model)

    def stages_equal_fits(self, model: BaseEstimator, params: Params, name: str) -> bool:
        """Tell whether a fitted model's stages are what lower values of ``name`` would give."""
        if isinstance(model, BaggingClassifier):
            return name == "n_estimators" and hasattr(model.estimators_[0], "predict_proba")
        # A model with neither of the usual names is taken at the user's word.
        return name == next((usual for usual in _ROUNDS if usual in params), name)

    def stages(self, model: BaseEstimator, X: Table, counts: list[int]) -> list[Floats]:
        """Return ``predict_proba`` after each count of iterations, or the last if it stopped."""
        is_bagging = isinstance(model, BaggingClassifier)
        stages = _bagging_stages(model, X) if is_bagging else model.staged_predict_proba(X)
        kept = {}
        for count, probabilities in enumerate(stages, start=1):
            if count in counts:
                kept[count] = probabilities
        return [kept.get(count, probabilities) for count in counts]


def are_codes(categories: Iterable[object]) -> bool:
    """Tell the categories 0, 1, ..., which a booster reads alike as values and as codes."""
    return all(category == code for code, category in enumerate(categories))


def hides_numbers(X: object) -> bool:
    """Tell a frame in which a booster would find codes in the place of numbers."""
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else []
    found = (dtype.categories for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype))
    return any(pd.api.types.is_numeric_dtype(own) and not are_codes(own) for own in found)


def _bagging_stages(model: BaggingClassifier, X: Table) -> Iterator[Floats]:
    table = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)

    def vote(member: BaseEstimator, columns: Indices) -> Floats:
        probabilities = np.zeros((table.shape[0], len(model.classes_)))
        probabilities[:, member.classes_] = member.predict_proba(table[:, columns])
        return probabilities

    totals = accumulate(map(vote, model.estimators_, model.estimators_features_))
    return (total / count for count, total in enumerate(totals, start=1))


def _grow_in_batches(forest: RandomForestClassifier, fit: Callable[[], object]) -> None:
    """Grow the trees that one fit would, in batches that take half of the time that is left."""
    own = {name: getattr(forest, name) for name in ("n_estimators", "warm_start", "oob_score")}
    wanted = check_count(forest.n_estimators, "n_estimators")
    least = effective_n_jobs(forest.n_jobs)
    n_trees, batch, start, seed = 0, least, time.time(), forest.random_state
    while n_trees < wanted:
        check_deadline()
        n_trees = min(n_trees + batch, wanted)
        oob_score = n_trees == wanted and own["oob_score"]
        forest.set_params(n_estimators=n_trees, warm_start=True, oob_score=oob_score)
        forest.random_state = deepcopy(seed)  # each batch skips the draws of those before it
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "class_weight presets")  # each batch has all the rows
            fit()
        pace = max(time.time() - start, 1e-3) / n_trees
        batch = max(int(min(seconds_left() / 2 / pace, wanted)), least)
    forest.set_params(**own)
