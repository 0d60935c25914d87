"""The unit of work: fit and score, in one fold, a model or the ensembles that share a pool.

A job touches no file and returns plain values, so it can run on any machine.
"""

import time
from dataclasses import dataclass
from typing import Any

from sklearn.utils import _safe_indexing

from hetens._members.recipe import prepare
from hetens._rows.labelled import LabelledRows
from hetens._tables.containers import copy_table
from hetens._utils.types import Split
from hetens.comparison._scoring import Metric, Remembered
from hetens.comparison._sharing import complete, remembering

Outcomes = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Job:
    """By the key of their cell, the models to fit and the metrics that each still lacks."""

    rows: LabelledRows
    split: Split
    models: dict[str, Any]
    metrics: dict[str, dict[str, Metric]]
    shared: Any
    seed: int


def run_job(X: Any, job: Job, threads: int | None) -> dict[str, Outcomes]:
    """Return, by cell and metric, the ``score`` or the ``error``, and the times."""
    train, test = ((_safe_indexing(X, part), job.rows.take(part)) for part in job.split)
    shared, shared_time = None, 0.0
    if job.shared is not None:
        start = time.perf_counter()
        try:
            shared = _fit(job.shared, *train, job.seed, threads)
        except Exception as error:
            return {key: dict.fromkeys(job.metrics[key], _failure(error)) for key in job.models}
        shared_time = time.perf_counter() - start
        shared = remembering(shared, test[0])

    outcomes = {}
    for key, model in job.models.items():
        start = time.perf_counter()
        try:
            if shared is None:
                fitted = _fit(model, *train, job.seed, threads)
            else:
                fitted = complete(shared, model)
            fit_time = shared_time + time.perf_counter() - start
            remembered = Remembered(fitted, test[0])
        except Exception as error:
            outcomes[key] = dict.fromkeys(job.metrics[key], _failure(error))
            continue
        times = {"fit_time": fit_time, "shared_fit_time": shared_time}
        outcomes[key] = {
            name: _score(metric, remembered, *test) | times
            for name, metric in job.metrics[key].items()
        }
    return outcomes


def _fit(model: Any, X: Any, rows: LabelledRows, seed: int, threads: int | None) -> Any:
    return prepare(model, rows, seed).fit(copy_table(X), rows, threads)


def _score(metric: Metric, model: Remembered, X: Any, rows: LabelledRows) -> dict[str, Any]:
    try:
        return {"score": metric(model, X, rows)}
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> dict[str, Any]:
    return {"error": f"{type(error).__name__}: {error}"}
