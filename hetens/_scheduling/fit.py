"""Fit a pool's members and collect their held-out scores."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from os import PathLike, fspath
from typing import Any

import numpy as np
import sklearn
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_memory

import hetens
from hetens._members.columns import Columns, find_columns, pick_columns
from hetens._members.listing import Members, is_beside
from hetens._members.native import as_classifier
from hetens._members.parts import gives_probabilities, is_fitted, is_frozen, is_prefit, keeps_a_fit
from hetens._members.recipe import prepare
from hetens._members.routing import requested_as, takes_weights
from hetens._members.scores import member_error, raw_scores, report_member, report_table
from hetens._members.tuning import check_search
from hetens._members.views import PASSTHROUGH, take_apart
from hetens._rows.folds import make_folds, time_order
from hetens._rows.labelled import LabelledRows
from hetens._rows.metadata import OWN_METADATA
from hetens._rows.stopping import VALIDATION_ROWS
from hetens._scheduling.jobs import Fold, Jobs, Result, Step
from hetens._scheduling.outcomes import Outcome, behind_views, gather, held_out_scores
from hetens._scheduling.prefit import (
    check_fitted_member,
    check_fitted_preprocessor,
    warn_of_seen_rows,
)
from hetens._scheduling.savings import needed_folds, useful_members
from hetens._scheduling.schedule import Progress, Schedule
from hetens._tables.containers import copy_table
from hetens._tables.pairs import learn_pairs
from hetens._utils.filters import warn
from hetens._utils.fingerprint import fingerprint
from hetens._utils.progress import progress
from hetens._utils.seeds import seed_for
from hetens._utils.types import Folds, Split, Table
from hetens._utils.workers import Workers
from hetens.exceptions import FitFailedWarning, SettingWarning
from hetens.pool import FittedPool, TunedClassifier
from hetens.preprocessing import (
    ArithmeticEncoder,
    CategoryFrameEncoder,
    CleanTable,
    CrossEncoder,
    TableEncoder,
)

_VIEWS = (ArithmeticEncoder, CategoryFrameEncoder, CrossEncoder)


@dataclass
class PoolFitter:
    """One fit of a pool, with the ensemble's parameters of the same names.

    ``preset`` names the members that come from one, and ``deadline`` is a ``time.time()``.
    ``table`` is ``X`` read once, which the preprocessor gets in its place.
    """

    X: Table
    rows: LabelledRows
    preprocessor: BaseEstimator
    preset: list[str]
    cv: Folds
    refit: bool
    on_error: str
    memory: str | PathLike[str] | Memory | None
    workers: Workers
    verbose: int
    seed: int
    deadline: float | None
    table: CleanTable | None = None
    failures: dict[str, str] = field(default_factory=dict)
    columns: dict[str, Columns] = field(default_factory=dict)
    _is_auto: bool = False
    _is_large: bool = False
    _shared: Step | None = None
    _views: dict[str, Step] = field(default_factory=dict)
    _with_views: dict[str, Pipeline] = field(default_factory=dict)

    def fit(self, members: Members) -> FittedPool:
        prefit = is_prefit(self)
        fitted = {n: as_classifier(n, m, self.rows) for n, m in members if prefit or is_frozen(m)}
        for name, member in fitted.items():
            check_fitted_member(name, member, self.rows.classes)
        if fitted and not self.preset:
            check_fitted_preprocessor(self.preprocessor, prefit)
        splits = [] if prefit else self._make_folds()
        outcomes = self._score_fitted(fitted)
        preprocessors = [None if self.preset else self.preprocessor]
        if len(fitted) < len(members):
            first = next(name for name, _ in members if name not in self.failures)
            unfitted = [(name, member) for name, member in members if name not in fitted]
            schedule = self._schedule(unfitted, splits, needs_one=first not in fitted)
            outcomes |= self._train(schedule)
            splits = schedule.splits
            if self._shared and (ready := schedule.prepared.get(self._shared)):
                preprocessors = schedule.transformers(self._shared, ready)
        if not outcomes:
            raise ValueError("Every member failed.\n" + "\n".join(self.failures.values()))
        for cause in self.failures.values():
            message = f"{cause}\nIt is dropped from the ensemble."
            warn(message, FitFailedWarning)

        names = [name for name, _ in members if name not in self.failures]
        pool = self._collect(names, outcomes, preprocessors, splits)
        taken_as_fitted = [n for n, m in members if n in fitted or keeps_a_fit(m)]
        warn_of_seen_rows(pool.report["roc_auc"], taken_as_fitted)
        return pool

    def _make_folds(self) -> list[Split]:
        is_auto = isinstance(self.cv, str) and self.cv == "auto"
        cv = None if is_auto else self.cv
        folds = make_folds(cv, self.X, self.rows, seed_for(self.seed, "cv"))
        # Without a refit the fold models predict, so each fold matters.
        self._is_auto = is_auto and bool(self.refit)
        needed = needed_folds(folds, self.rows) if self._is_auto else folds
        self._is_large = len(needed) < len(folds)
        return needed

    def _score_fitted(self, members: dict[str, Any]) -> dict[str, Outcome]:
        X, outcomes = self.X, {}
        if members and self.preprocessor is not None and not self.preset:
            X = self.preprocessor.transform(copy_table(X))
        for name, member in members.items():
            try:
                if columns := find_columns(member, X):
                    self.columns[name] = columns
                table = copy_table(pick_columns(X, columns))
                scores = raw_scores(member, table, self.rows.classes, self.rows.positive)
                outcomes[name] = Outcome(scores, [member])
            except Exception as error:
                self._fail(name, member_error(name, "to score the rows", error), error)
        return outcomes

    def _schedule(self, members: Members, splits: list[Split], needs_one: bool) -> Schedule:
        rows = self.rows = replace(self.rows, order=time_order(splits, self.rows))
        versions = hetens.__version__, sklearn.__version__, sklearn.get_config()["transform_output"]
        data = self._key(self.X, rows.classes, rows.codes, rows.pos_label, versions)
        folds = [
            Fold(f"in fold {n}", self._key(data, s), self.X, s, rows.take(s[0]), rows.take(s[1]))
            for n, s in enumerate(splits, start=1)
        ]
        folds += [Fold("on all rows", data, self.X, None, rows, rows)] * bool(self.refit)
        if self.preprocessor is not None:
            step = self._step("preprocessor", self.preprocessor, bool(self.preset))
            self._shared = replace(step, reads_table=self.table is not None)
        steps = []
        for name, member in members:
            view = None if is_beside(self.preset, name) else self._shared
            if self._can_start(name, member, view, max(folds, key=lambda f: len(f.rows.codes))):
                steps.append(self._plan(name, member, view))
        location = fspath(self.memory) if isinstance(self.memory, PathLike) else self.memory
        memory = None if location is None else check_memory(location)
        jobs = Jobs(memory, self.workers.threads, self.on_error)
        return Schedule(steps, folds, jobs, self.workers, self.deadline, needs_one, self.table)

    def _can_start(
        self, name: str, member: BaseEstimator, view: Step | None, largest: Fold
    ) -> bool:
        """Refuse now what would otherwise fail only after the members before it have run."""
        if is_fitted(member) and not keeps_a_fit(member):
            warn(
                f"Member {name!r} is already fitted, and a copy of it will be refitted. To use "
                "it as it is, set cv='prefit' or wrap it in FrozenEstimator.",
                SettingWarning,
            )
        if "sample_weight" in self.rows.metadata and not takes_weights(member):
            cause = f"Member {name!r} cannot take sample_weight. Remove it, or the weights."
            self._fail(name, TypeError(cause))
        elif view and (own := VALIDATION_ROWS & requested_as(member, [*self.rows.metadata])):
            cause = (
                f"Member {name!r} would get its {own.pop()} without the preprocessor. Leave that "
                "out: a member that is set to stop early gets validation rows in every fold."
            )
            self._fail(name, ValueError(cause))
        elif isinstance(member, TunedClassifier):
            try:
                check_search(member, len(largest.rows.codes))
            except (TypeError, ValueError) as error:
                self._fail(name, member_error(name, largest.stage, error), error)
        return name not in self.failures

    def _plan(
        self, name: str, member: BaseEstimator, base: Step | None
    ) -> tuple[Step, list[Step | None]]:
        """Return the step that fits a member, and those whose output it gets."""
        parts = take_apart(member, _VIEWS)
        if parts is None:
            return self._member_step(name, member), [base]
        self._with_views[name] = member
        inputs = [
            base if view == PASSTHROUGH else self._view(view, base) for _, view in parts.views
        ]
        return self._member_step(name, parts.model), inputs

    def _member_step(self, name: str, model: BaseEstimator) -> Step:
        is_ours = name in self.preset
        saves = self._is_auto and (self._is_large or self.deadline is not None)
        return replace(self._step(name, model, is_ours), can_spare_refit=is_ours and saves)

    def _view(self, view: BaseEstimator, base: Step | None) -> Step:
        """Return one step for all equal views behind the same preprocessor."""
        name = f"{type(view).__qualname__}{view.get_params()} behind {base and base.name}"
        if name not in self._views:
            step = self._step(name, view, is_ours=True)
            reads_table = base is not None and self._views_read_table
            self._views[name] = replace(step, source=base, reads_table=reads_table)
        return self._views[name]

    @property
    def _views_read_table(self) -> bool:
        """Tell a preprocessor that only encodes, so that views may look at what it has read."""
        return self.table is not None and type(self.preprocessor) is TableEncoder

    def _step(self, name: str, estimator: BaseEstimator, is_ours: bool) -> Step:
        recipe = prepare(estimator, self.rows, seed_for(self.seed, name), is_ours=is_ours)
        return Step(name, recipe, is_ours, self._key(recipe, recipe.arguments(self.rows)))

    def _key(self, *values: object) -> str:
        return "" if self.memory is None else fingerprint(*values)

    def _train(self, schedule: Schedule) -> dict[str, Outcome]:
        n_jobs = len(schedule.members) * len(schedule.folds)
        jobs = zip_longest(self._run(schedule), range(n_jobs))  # those left out count as done
        for _ in progress(jobs, n_jobs, "Fitting members", self.verbose):
            pass
        self.failures |= {name: p.error for name, p in schedule.members.items() if p.error}
        return {
            name: self._outcome(member, schedule)
            for name, member in schedule.members.items()
            if member.can_predict
        }

    def _run(self, schedule: Schedule) -> Iterator[Result]:
        """Run all that must be, and then those of the other refits that are worth their time."""
        yield from schedule.run()
        names = [
            name
            for name, member in schedule.members.items()
            if member.member.can_spare_refit and member.can_predict
        ]
        if names and self._is_large:
            n_rows = len(self.rows.codes)
            used = np.sort(np.concatenate([test for _, test in schedule.splits]))
            scores = {
                n: held_out_scores(schedule.members[n], schedule, n_rows)[used] for n in names
            }
            names = useful_members(scores, self.rows.take(used))
        yield from schedule.refit(names)

    def _outcome(self, member: Progress, schedule: Schedule) -> Outcome:
        outcome = gather(member, schedule, self._shared, len(self.rows.codes))
        if (whole := self._with_views.get(member.member.name)) is None:
            return outcome
        # Where views look past the encoder, the pipelines hold it, and take the raw table.
        outside = None if self._views_read_table else self._shared
        return outcome._replace(models=behind_views(whole, member, schedule, outside))

    def _fail(self, name: str, failure: Exception, cause: Exception | None = None) -> None:
        if self.on_error == "raise":
            raise failure from cause
        self.failures[name] = str(failure)

    def _collect(
        self,
        names: list[str],
        found: dict[str, Outcome],
        steps: list[BaseEstimator],
        splits: list[Split],
    ) -> FittedPool:
        outcomes = {name: found[name] for name in names if name in found}
        used = np.full(len(self.rows.codes), not splits)
        for _, test in splits:
            used[test] = True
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
            preprocessors=steps,
            models={name: outcome.models for name, outcome in outcomes.items()},
            held_out=held_out,
            report=report_table(report),
            failures=self.failures,
            skipped=[name for name in names if name not in outcomes],
            preset=self.preset,
            columns=self.columns,
            order=self.rows.order,
            with_views=[name for name in outcomes if name in self._with_views],
            views_read_table=self._views_read_table,
            pairs=None if self.table is None else learn_pairs(self.table),
            codes=self.rows.codes,
            metadata={k: v for k, v in self.rows.metadata.items() if k in OWN_METADATA},
            copies=self.rows.copies,
            seed=self.seed,
            fold_preprocessors={
                name: outcome.fold_preprocessors
                for name, outcome in outcomes.items()
                if outcome.fold_preprocessors is not None
            },
        )
