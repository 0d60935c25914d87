"""The unit of work: fit and score, in one fold, a model or the ensembles that share a pool.

A job touches no file and returns plain values, so it can run on any machine.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from time import perf_counter

from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from hetens._blending.choices import resolve_churn
from hetens._blending.prediction import remembering
from hetens._members.parts import parts
from hetens._members.recipe import prepare
from hetens._rows.labelled import LabelledRows
from hetens._tables.containers import copy_table
from hetens._utils.code import library_name
from hetens._utils.fingerprint import fingerprint
from hetens._utils.types import Split, Table
from hetens._utils.wrappers import named_steps, steps, with_last_step
from hetens.comparison._metric import Metric, Remembered
from hetens.comparison._results import Record
from hetens.ensemble import HeterogeneousEnsembleClassifier

Group = tuple[BaseEstimator | None, list[str]]  # a shared part, and the models that share it
_BLANK = dict.fromkeys(["score", "fit_time", "shared_fit_time", "error"])


@dataclass(frozen=True)
class Job:
    """Each of the ``cells`` is a model, with the entries of the index that it has no score for."""

    rows: LabelledRows
    split: Split
    seed: int
    metrics: dict[str, Metric]
    shared: BaseEstimator | None
    cells: list[tuple[BaseEstimator, list[Record]]]

    def run(self, X: Table, threads: int | None) -> list[list[Record]]:
        """Return each cell's entries, with the ``score`` or the ``error``, and the times."""
        X_train, X_test = (_safe_indexing(X, part) for part in self.split)
        train, test = map(self.rows.take, self.split)

        def fit(model: BaseEstimator) -> BaseEstimator:
            return prepare(model, train, self.seed).fit(copy_table(X_train), train, threads)

        shared, shared_time = None, 0.0
        if self.shared is not None:
            start = perf_counter()
            try:
                shared = fit(self.shared)
            except Exception as error:
                return [[entry | _failure(error) for entry in entries] for _, entries in self.cells]
            shared_time = perf_counter() - start
            shared = with_last_step(shared, remembering(steps(shared)[-1], X_test))

        cells = []
        for model, entries in self.cells:
            start = perf_counter()
            try:
                fitted = fit(model) if shared is None else _complete(shared, model)
                fit_time = shared_time + perf_counter() - start
                remembered = Remembered(fitted, X_test)
            except Exception as error:
                cells.append([entry | _failure(error) for entry in entries])
                continue
            times = {"fit_time": fit_time, "shared_fit_time": shared_time}
            cells.append([self._score(e, remembered, X_test, test) | times for e in entries])
        return cells

    def _score(self, entry: Record, model: Remembered, X: Table, rows: LabelledRows) -> Record:
        try:
            return entry | _BLANK | {"score": self.metrics[entry["metric"]](model, X, rows)}
        except Exception as error:
            return entry | _failure(error)


def fitted_together(models: Mapping[str, BaseEstimator], rows: LabelledRows) -> list[Group]:
    """Group the ensembles that differ only in what follows their pool. The rest stand alone."""
    groups: dict[tuple[str, str], Group] = {}
    for name, model in models.items():
        shared = _shared_part(model, rows)
        key = ("model", name) if shared is None else ("pool", fingerprint(shared))
        groups.setdefault(key, (shared, []))[1].append(name)
    return [(shared if len(names) > 1 else None, names) for shared, names in groups.values()]


def _shared_part(model: BaseEstimator, rows: LabelledRows) -> BaseEstimator | None:
    """Return an ensemble, or a pipeline that ends in one, with a plain blend; else None.

    The plain blend is quick and suits every pool, so no model's selector can fail the others.
    """
    ensemble = next(reversed(steps(model)), None)
    # A user's subclass, of either, may do more in fit than with_selector would repeat.
    is_custom = any(named_steps(part) and not library_name(type(part)) for part in parts(model))
    if type(ensemble) is not HeterogeneousEnsembleClassifier or is_custom:
        return None
    try:
        churn = resolve_churn(rows.classes, ensemble.pos_label, ensemble.selector, ensemble.scoring)
    except ValueError:
        return None  # its own fit will report this
    plain = copy(ensemble)
    plain.selector, plain.calibrator, plain.scoring = "avgs", "sigmoid", None
    plain.pos_label = churn
    return with_last_step(model, plain)


def _complete(shared: BaseEstimator, model: BaseEstimator) -> BaseEstimator:
    """Return what fitting ``model`` would, from the fit of its shared part."""
    plain, own = steps(shared)[-1], steps(model)[-1]
    ensemble = plain.with_selector(own.selector, scoring=own.scoring, calibrator=own.calibrator)
    return with_last_step(shared, ensemble)


def _failure(error: Exception) -> Record:
    return _BLANK | {"error": f"{type(error).__name__}: {error}"}
