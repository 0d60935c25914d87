"""The two units of work, which run in parallel and are cached: prepare a fold, fit a member."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from joblib import Memory, wrap_non_picklable_objects
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing

from hetens._learners.staged import Stage, StagedClassifier, Unfinished, best_stage
from hetens._members.recipe import Recipe
from hetens._members.scores import member_error, raw_scores
from hetens._members.views import side_by_side
from hetens._rows.labelled import LabelledRows
from hetens._tables.containers import copy_table
from hetens._utils.deadline import OutOfTime, check_deadline, until
from hetens._utils.fingerprint import fingerprint
from hetens._utils.types import Floats, Split, Table

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Step:
    """A member, a view or the preprocessor. ``key`` covers all that it is and gets, for a cache.

    A transformer comes after its ``source``, and gets that one's output, or ``X`` if there is
    none. One that ``reads_table`` gets the table that was read once instead. A member that
    ``can_spare_refit`` may predict with its fold models, and with fewer rounds if time runs out.
    """

    name: str
    recipe: Recipe
    is_ours: bool
    key: str
    source: "Step | None" = None
    reads_table: bool = False
    can_spare_refit: bool = False

    @property
    def learns_rounds(self) -> bool:
        model = self.recipe.estimator
        return isinstance(model, StagedClassifier) and model.n_rounds == "auto"

    def with_rounds(self, n_rounds: int) -> "Step":
        model = clone(self.recipe.estimator).set_params(n_rounds=n_rounds)
        recipe = replace(self.recipe, estimator=model)
        return replace(self, recipe=recipe, key=f"{self.key}, {n_rounds} rounds")


@dataclass(frozen=True)
class Fold:
    """One fold, or with no ``split`` the fit on all rows.

    Members get ``tables``, the training and the held-out rows as ``transformer`` made them.
    Without one they get slices of ``X``, which are cut only when a job runs.
    """

    stage: str
    key: str
    X: Table
    split: Split | None
    rows: LabelledRows
    held_out_rows: LabelledRows
    transformer: BaseEstimator | None = None
    tables: list[Table] | None = None

    def read(self, side: int, is_ours: bool) -> Table:
        """Return the training rows (0) or the held-out ones (1). A user's model gets a copy."""
        if self.tables is None and self.split is not None:
            return _safe_indexing(self.X, self.split[side])
        table = self.X if self.tables is None else self.tables[side if self.split else 0]
        if side and self.split is None:
            # The fit on all rows is tried on a few, so that a broken one fails before its use.
            table = _safe_indexing(table, np.arange(min(len(self.rows.codes), 10)))
        return table if is_ours else copy_table(table)


Inputs = list[Fold]  # one fold, as each of a member's views has it


class Output(NamedTuple):
    """A member's fit in one fold: its ``model`` if that is kept, and its held-out ``scores``."""

    model: BaseEstimator | None
    scores: Floats
    seconds: float
    n_rounds: int = 0


class Result(NamedTuple):
    """What became of a member in a fold: ``output``, an ``error``, or neither if time ran out."""

    member: str
    fold: int
    seconds: float
    output: Output | None = None
    error: str | None = None


@dataclass(frozen=True)
class Jobs:
    """The jobs of one fit, with the settings that they share."""

    memory: Memory | None
    threads: int | None
    on_error: str

    def prepare(self, fold: Fold, step: Step, deadline: float | None) -> Fold | None:
        """Return the fold after a transformer, or None if time ran out."""
        key = fingerprint(fold.key, step.key)
        try:
            transformer, tables = self._run(key, partial(_preprocess, step, fold), deadline)
        except OutOfTime:
            check_deadline()  # that of an outer ensemble, of which this one is a member
            return None
        return replace(fold, key=key, X=None, transformer=transformer, tables=tables)

    def fit(
        self, member: Step, folds: dict[int, Inputs], keep: bool, deadline: float | None
    ) -> list[Result]:
        """Fit a member in the numbered folds, and score their held-out rows.

        Only a member that learns its rounds takes several at once. Only models to ``keep`` return.
        """
        start, inputs, message = time.perf_counter(), list(folds.values()), None
        outputs: Sequence[Output | None] = [None] * len(folds)
        keys = [part.key for parts in inputs for part in parts]
        job = partial(_fit, member, inputs, keep, self.threads)
        try:
            outputs = self._run(fingerprint(keys, member.key, keep), job, deadline)
        except OutOfTime as stop:
            check_deadline()
            # Out here the unfinished models are scored without a deadline, and never cached.
            if isinstance(stop, Unfinished) and member.can_spare_refit:
                outputs = _staged_outputs(member, stop.models, inputs, keep, start)
        except Exception as error:
            stage = inputs[0][0].stage if len(inputs) == 1 else "in its folds"
            message = self.failure(member, stage, error, _advice(inputs[0][0], error))
        seconds = (time.perf_counter() - start) / len(folds)
        return [
            Result(member.name, number, seconds, output, message)
            for number, output in zip(folds, outputs, strict=True)
        ]

    def failure(self, member: Step, stage: str, error: Exception, advice: str = "") -> str:
        """Raise an error that names the member, or return its message if members may be dropped."""
        failure = member_error(member.name, stage, error, advice)
        if self.on_error == "raise":
            raise failure from error
        return str(failure)

    def _run(self, key: str, job: Callable[[], T], deadline: float | None) -> T:
        # A key made once spares joblib from hashing the whole table for each member and fold.
        run = _run if self.memory is None else self.memory.cache(_run, ignore=["job", "deadline"])
        return run(key, job, deadline).value


class Storable(Generic[T]):
    """For joblib's cache: pickles a lambda or a local class in ``value`` by its code."""

    def __init__(self, value: T) -> None:
        self.value = value

    def __reduce__(self) -> tuple[type, tuple[object]]:
        try:
            # A class that is stored by its code comes back as a twin, so that is the last resort.
            pickle.dumps(self.value, protocol=5, buffer_callback=lambda _: None)  # copies no array
        except (pickle.PicklingError, AttributeError):
            return Storable, (wrap_non_picklable_objects(self.value, keep_wrapper=False),)
        return Storable, (self.value,)


def _run(key: str, job: Callable[[], T], deadline: float | None) -> Storable[T]:
    with until(deadline):
        return Storable(job())


def _preprocess(step: Step, fold: Fold) -> tuple[BaseEstimator, list[Table]]:
    transformer, train = step.recipe.fit_transform(fold.read(0, step.is_ours), fold.rows)
    if fold.split is None:
        return transformer, [train]
    return transformer, [train, transformer.transform(fold.read(1, step.is_ours))]


def _fit(member: Step, folds: list[Inputs], keep: bool, threads: int | None) -> list[Output]:
    start = time.perf_counter()
    if member.learns_rounds and folds[0][0].split is not None:
        models = best_stage([_stages(member, parts) for parts in folds])
        return _staged_outputs(member, models, folds, keep, start)
    (parts,) = folds
    model = member.recipe.fit(_join(member, parts, 0), parts[0].rows, threads)
    return _outputs(member, [model], folds, keep, start)


def _staged_outputs(
    member: Step, models: list[StagedClassifier], folds: list[Inputs], keep: bool, start: float
) -> list[Output]:
    finished = [member.recipe.finish(model, folds[0][0].rows) for model in models]
    outputs = _outputs(member, finished, folds, keep, start)
    return [output._replace(n_rounds=models[0].n_rounds_) for output in outputs]


def _outputs(
    member: Step, models: list[BaseEstimator], folds: list[Inputs], keep: bool, start: float
) -> list[Output]:
    seconds = (time.perf_counter() - start) / len(folds)
    outputs = []
    for model, parts in zip(models, folds, strict=True):
        rows = parts[0].rows
        scores = raw_scores(model, _join(member, parts, 1), rows.classes, rows.positive)
        outputs.append(Output(model if keep else None, scores, seconds))
    return outputs


def _stages(member: Step, parts: Inputs) -> Iterator[Stage]:
    fold = parts[0]
    X, X_held_out = _join(member, parts, 0), _join(member, parts, 1)
    stages = member.recipe.stages(X, fold.rows, X_held_out, fold.held_out_rows)
    del X, X_held_out  # the model keeps what it needs, in less memory
    yield from stages


def _join(member: Step, parts: Inputs, side: int) -> Table:
    return side_by_side([part.read(side, member.is_ours) for part in parts])


def _advice(fold: Fold, error: Exception) -> str:
    if isinstance(error, NotFittedError):
        return (
            "\nMembers are cloned. To keep a model inside one fitted, wrap it in FrozenEstimator."
        )
    if not isinstance(fold.X, pd.DataFrame) or not isinstance(error, ValueError | TypeError):
        return ""
    columns = fold.X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    if not columns:
        return ""
    return (
        f"\nX has columns that are not numbers, such as {columns[:3]}. If the member cannot read "
        "them, put hetens.pool.make_preprocessor() in front of it, as a step of its pipeline or "
        "as the preprocessor of a pool of your own."
    )
