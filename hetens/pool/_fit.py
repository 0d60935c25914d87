"""Fit a pool's members and collect their held-out scores."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_memory

from hetens._utils.seeds import fill_unset, seed_for
from hetens.exceptions import FitFailedWarning, SettingWarning
from hetens.pool._fitted import FittedPool
from hetens.pool._folds import Split, make_folds
from hetens.pool._jobs import Recipe, data_key, fit_member, prepare_fold
from hetens.pool._leaks import warn_of_seen_rows, warn_of_telling_columns
from hetens.pool._members import (
    Members,
    clone_member,
    comes_from,
    gives_probabilities,
    is_fitted,
    is_prefit,
    keeps_a_fit,
    parts,
)
from hetens.pool._prefit import (
    check_fitted_columns,
    check_fitted_member,
    check_fitted_preprocessor,
)
from hetens.pool._report import report_member, report_table
from hetens.pool._routing import route, takes_weights
from hetens.pool._rows import Rows
from hetens.pool._scores import member_error, raw_scores
from hetens.pool._tuned import TunedClassifier
from hetens.pool._workers import Workers


@dataclass
class _Outcome:
    """What one member has produced so far."""

    scores: NDArray[np.float64]
    models: list[Any] = field(default_factory=list)
    seconds: float = 0.0


@dataclass
class PoolFitter:
    """One fit of a pool, with the ensemble's parameters of the same names."""

    X: Any
    rows: Rows
    preprocessor: Any
    is_preset: bool
    cv: Any
    refit: bool
    on_error: str
    memory: Any
    workers: Workers
    seed: int
    failures: dict[str, str] = field(default_factory=dict)

    def fit(self, members: Members) -> FittedPool:
        prefit = is_prefit(self)
        fitted = {n: m for n, m in members if prefit or isinstance(m, FrozenEstimator)}
        unfitted = [(name, member) for name, member in members if name not in fitted]
        for name, member in fitted.items():
            check_fitted_member(name, member, self.rows.classes)
        if fitted:
            check_fitted_preprocessor(self.preprocessor, prefit)

        folds = [] if prefit else make_folds(self.cv, self.X, self.rows, seed_for(self.seed, "cv"))
        times_held_out = np.full(len(self.rows.codes), int(prefit))
        for _, test in folds:
            times_held_out[test] += 1
        outcomes = dict(self._score_fitted(fitted))
        preprocessors = [self.preprocessor]
        if unfitted:
            preprocessors, trained = self._train(unfitted, folds, times_held_out)
            outcomes |= trained

        outcomes = {name: outcomes[name] for name, _ in members if name not in self.failures}
        if not outcomes:
            raise ValueError("Every member failed.\n" + "\n".join(self.failures.values()))
        for cause in self.failures.values():
            warnings.warn(
                f"{cause}\nIt is dropped from the ensemble.", FitFailedWarning, stacklevel=3
            )
        pool = self._collect(outcomes, preprocessors, times_held_out > 0)
        taken_as_fitted = [n for n, m in members if n in fitted or keeps_a_fit(m)]
        warn_of_seen_rows(pool.report["roc_auc"], taken_as_fitted)
        warn_of_telling_columns(pool.report["roc_auc"], self.X, self.rows)
        return pool

    def _score_fitted(self, members: dict[str, Any]) -> Iterator[tuple[str, _Outcome]]:
        X = self.X
        if members and self.preprocessor is not None:
            X = self.preprocessor.transform(X)
        for name, member in members.items():
            try:
                check_fitted_columns(member, X)
                scores = raw_scores(member, X, self.rows.classes, self.rows.positive)
            except Exception as error:
                self._fail(name, member_error(name, "to score the rows", error), error)
            else:
                yield name, _Outcome(scores, [member])

    def _train(
        self, members: Members, folds: list[Split], times_held_out: NDArray[np.intp]
    ) -> tuple[list[Any], dict[str, _Outcome]]:
        recipes = list(self._member_recipes(members))
        step = None
        if self.preprocessor is not None:
            step = self._recipe("preprocessor", self.preprocessor, self.is_preset)
        location = fspath(self.memory) if isinstance(self.memory, PathLike) else self.memory
        memory = None if location is None else check_memory(location)
        cache = None if memory is None else (memory, data_key(self.X, self.rows))
        # The fit on all rows is the longest, so it starts first.
        stages: dict[str, Split | None] = {"on all rows": None} if self.refit else {}
        stages |= {f"in fold {number}": fold for number, fold in enumerate(folds, start=1)}
        preprocessors = []

        def jobs() -> Iterator[tuple[Any, ...]]:
            arguments = ((self.X, self.rows, s, stage, step, cache) for stage, s in stages.items())
            for fold in self.workers.run(prepare_fold, arguments):
                keep = fold.held_out is None or not self.refit
                if keep:
                    preprocessors.append(fold.preprocessor)
                for recipe in recipes:
                    yield recipe, fold, keep, self.workers.threads, memory, self.on_error

        n_classes = len(self.rows.classes)
        shape = (len(times_held_out),) if n_classes == 2 else (len(times_held_out), n_classes)
        outcomes = {recipe.name: _Outcome(np.zeros(shape)) for recipe in recipes}
        order = list(product(stages.values(), outcomes))
        results = self.workers.run(fit_member, jobs(), "Fitting members", len(order))
        for result, (split, name) in zip(results, order, strict=True):
            if "error" in result:
                self.failures.setdefault(name, result["error"])
                continue
            outcome = outcomes[name]
            outcome.seconds += result["seconds"]
            if result["model"] is not None:
                outcome.models.append(result["model"])
            if split is not None:
                outcome.scores[split[1]] += result["scores"]
        for outcome in outcomes.values():
            outcome.scores = (outcome.scores.T / np.maximum(times_held_out, 1)).T
        return preprocessors, outcomes

    def _member_recipes(self, members: Members) -> Iterator[Recipe]:
        rows = self.rows
        churn_first = len(rows.classes) == 2 and rows.positive == 0
        numbered = rows.classes.tolist() == list(range(len(rows.classes))) and not churn_first
        for name, member in members:
            if is_fitted(member) and not keeps_a_fit(member):
                warnings.warn(
                    f"Member {name!r} is already fitted, and a copy of it will be refitted. To use "
                    "it as it is, set cv='prefit' or wrap it in FrozenEstimator.",
                    SettingWarning,
                    stacklevel=5,
                )
            if "sample_weight" in rows.metadata and not takes_weights(member):
                cause = f"Member {name!r} cannot take sample_weight. Remove it, or the weights."
                self._fail(name, TypeError(cause))
                continue
            needs_numbers = not numbered and any(comes_from(p, "xgboost") for p in parts(member))
            needs_numbers &= not isinstance(member, TunedClassifier)  # which numbers them itself
            yield self._recipe(name, member, needs_numbers or (self.is_preset and churn_first))

    def _recipe(self, name: str, estimator: Any, encode_labels: bool) -> Recipe:
        estimator = clone_member(estimator)
        fill_unset(estimator, "random_state", seed_for(self.seed, name))
        for part in parts(estimator):
            # Members and folds share their rows, so none may change them in place.
            if part.get_params(deep=False).get("copy") is False:
                part.set_params(copy=True)
        if not encode_labels:
            fill_unset(estimator, "pos_label", self.rows.pos_label)
        return Recipe(name, estimator, route(estimator, list(self.rows.metadata)), encode_labels)

    def _fail(self, name: str, failure: Exception, cause: Exception | None = None) -> None:
        if self.on_error == "raise":
            raise failure from cause
        self.failures[name] = str(failure)

    def _collect(
        self, outcomes: dict[str, _Outcome], preprocessors: list[Any], used: NDArray[np.bool_]
    ) -> FittedPool:
        rows = self.rows.take(np.flatnonzero(used))
        report = {
            name: report_member(outcome.scores[used], rows, gives_probabilities(outcome.models[0]))
            | {"fit_time": outcome.seconds}
            for name, outcome in outcomes.items()
        }
        held_out = np.stack([outcome.scores for outcome in outcomes.values()], axis=1)
        held_out[~used] = np.nan
        return FittedPool(
            classes=rows.classes,
            positive=rows.positive,
            preprocessors=preprocessors,
            models={name: outcome.models for name, outcome in outcomes.items()},
            held_out=held_out,
            report=report_table(report),
            failures=self.failures,
        )
