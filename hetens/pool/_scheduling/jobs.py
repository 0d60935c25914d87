"""The two units of work, which run in parallel and are cached: prepare a fold, fit a member."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from hetens._members.deadline import OutOfTime, run_until
from hetens._members.recipe import Recipe
from hetens._members.scores import member_error, raw_scores
from hetens._utils.fingerprint import fingerprint
from hetens._utils.folds import Split
from hetens._utils.labelled_rows import LabelledRows
from hetens._utils.storable import Storable
from hetens._utils.tables import copy_table


@dataclass(frozen=True)
class Step:
    """A member or the preprocessor. ``key`` covers all that it is and gets, if fits are cached."""

    name: str
    recipe: Recipe
    is_ours: bool
    key: str


@dataclass(frozen=True)
class Fold:
    """One fold, or with no ``split`` the fit on all rows.

    Members get ``tables``, the training and the held-out rows as the preprocessor made them.
    Without one they get slices of ``X``, which are cut only when a job runs.
    """

    stage: str
    key: str
    X: Any
    rows: LabelledRows
    split: Split | None
    preprocessor: Any = None
    tables: tuple[Any, Any] | None = None

    def read(self, is_ours: bool) -> tuple[Any, Any]:
        """Return the training and held-out rows. A user's model may write into its own copy."""
        if self.tables is None and self.split is not None:
            return _safe_indexing(self.X, self.split[0]), _safe_indexing(self.X, self.split[1])
        train, held_out = self.tables or (self.X, None)
        return (train, held_out) if is_ours else (copy_table(train), copy_table(held_out))


@dataclass(frozen=True)
class Result:
    """What became of a job: its ``output``, an ``error``, or neither if time ran out."""

    member: str
    fold: int
    seconds: float
    output: dict[str, Any] | None = None
    error: str | None = None


@dataclass(frozen=True)
class Jobs:
    """The jobs of one fit, with the settings that they share."""

    memory: Any
    threads: int | None
    on_error: str

    def prepare(self, fold: Fold, step: Step, deadline: float | None) -> Fold | None:
        """Return the fold after the preprocessor, or None if time ran out."""
        key = fingerprint(fold.key, step.key)
        try:
            preprocessor, *tables = self._run(key, partial(_preprocess, step, fold), deadline)
        except OutOfTime:
            return None
        return replace(fold, key=key, X=None, preprocessor=preprocessor, tables=tuple(tables))

    def fit(self, member: Step, fold: Fold, number: int, keep: bool, until: float | None) -> Result:
        """Fit a member in a fold, and score the held-out rows. Only a model to ``keep`` returns."""
        start, output, message = time.perf_counter(), None, None
        job = partial(_fit, member, fold, keep, self.threads)
        try:
            output = self._run(fingerprint(fold.key, member.key, keep), job, until)
        except OutOfTime:
            pass
        except Exception as error:
            failure = member_error(member.name, fold.stage, error, _advice(fold, error))
            if self.on_error == "raise":
                raise failure from error
            message = str(failure)
        return Result(member.name, number, time.perf_counter() - start, output, message)

    def _run(self, key: str, job: Callable[[], Any], deadline: float | None) -> Any:
        # A key made once spares joblib from hashing the whole table for each member and fold.
        run = _run if self.memory is None else self.memory.cache(_run, ignore=["job", "deadline"])
        return run(key, job, deadline).value


def _run(key: str, job: Callable[[], Any], deadline: float | None) -> Any:
    return Storable(run_until(deadline, job))


def _preprocess(step: Step, fold: Fold) -> tuple[Any, Any, Any]:
    train, held_out = fold.read(step.is_ours)
    preprocessor, train = step.recipe.fit_transform(train, fold.rows)
    return preprocessor, train, None if held_out is None else preprocessor.transform(held_out)


def _fit(member: Step, fold: Fold, keep: bool, threads: int | None) -> dict[str, Any]:
    train, held_out = fold.read(member.is_ours)
    if held_out is None:
        # The fit on all rows is tried on a few of them, so that a broken one fails now, not in use.
        held_out = _safe_indexing(train, np.arange(min(len(fold.rows.codes), 10)))
    start = time.perf_counter()
    model = member.recipe.fit(train, fold.rows, threads)
    seconds = time.perf_counter() - start
    scores = raw_scores(model, held_out, fold.rows.classes, fold.rows.positive)
    return {"model": model if keep else None, "scores": scores, "seconds": seconds}


def _advice(fold: Fold, error: Exception) -> str:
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
