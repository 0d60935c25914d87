"""Lay out a comparison: every score that it asks for, its key, and the jobs still to run."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from sklearn import get_config

import hetens
from hetens._members.libraries import SCIKIT_LEARN, library_of
from hetens._members.listing import preset_of
from hetens._members.parts import fitted_parts, parts
from hetens._members.recipe import fill_in
from hetens._rows.labelled import LabelledRows
from hetens._utils.fingerprint import fingerprint
from hetens.comparison._datasets import Dataset
from hetens.comparison._jobs import Job
from hetens.comparison._scoring import bind_scorer
from hetens.comparison._sharing import shared_part
from hetens.comparison._store import Record
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.pool import make_pool


class Plan:
    """The work on one data set. Without ``keyed``, names alone tell its cells apart."""

    def __init__(
        self,
        name: str,
        data: Dataset,
        models: dict[str, Any],
        scorers: dict[str, Any],
        seed: int,
        keyed: bool,
    ) -> None:
        rows = data.rows
        self.name, self.data, self.seed = name, data, seed
        self.models = {name: fill_in(model, seed, rows) for name, model in models.items()}
        self.metrics = {name: bind_scorer(name, scorer, rows) for name, scorer in scorers.items()}

        def key(*values: Any) -> str:
            return fingerprint(*values) if keyed else ""

        routed = bool(rows.metadata) and get_config()["enable_metadata_routing"]
        data_key = key(data.X, rows.y, rows.pos_label, rows.metadata, routed)
        fold_keys = [key(data_key, split) for split in data.folds]
        model_keys = {
            name: key(model, _preset_members(model), *_our_part(model, rows))
            for name, model in self.models.items()
        }
        self.metric_keys = {
            name: key(metric.scorer, metric.metadata) for name, metric in self.metrics.items()
        }
        self.cells = {
            (model, fold): fingerprint(self.name, model, fold, model_key, fold_key)
            for model, model_key in model_keys.items()
            for fold, fold_key in enumerate(fold_keys)
        }

    def index(self) -> Iterator[Record]:
        """Describe each score, in the order of the result's rows."""
        prefit = {name: bool(fitted_parts(model)) for name, model in self.models.items()}
        for (model, fold), metric in product(self.cells, self.metrics):
            train, test = self.data.folds[fold]
            yield {
                "dataset": self.name,
                "model": model,
                "fold": fold,
                "metric": metric,
                "n_train": len(train),
                "n_test": len(test),
                "prefit": prefit[model],
                "cell": self.cells[model, fold],
                "metric_key": self.metric_keys[metric],
            }

    def jobs(self, lacking: dict[str, list[str]]) -> Iterator[Job]:
        """Return the jobs for the metrics that each cell lacks."""
        groups = self._groups()
        for (fold, split), (shared, names) in product(enumerate(self.data.folds), groups):
            cells = {self.cells[name, fold]: self.models[name] for name in names}
            models = {key: model for key, model in cells.items() if key in lacking}
            metrics = {key: {name: self.metrics[name] for name in lacking[key]} for key in models}
            if models:
                yield Job(self.data.rows, split, models, metrics, shared, self.seed)

    def _groups(self) -> list[tuple[Any, list[str]]]:
        """Return the models that are fitted together, and the part that they share."""
        groups: dict[tuple[str, str], tuple[Any, list[str]]] = {}
        for name, model in self.models.items():
            shared = shared_part(model, self.data.rows)
            key = ("model", name) if shared is None else ("pool", fingerprint(shared))
            groups.setdefault(key, (shared, []))[1].append(name)
        return [(shared if len(names) > 1 else None, names) for shared, names in groups.values()]


def _our_part(model: Any, rows: LabelledRows) -> list[str]:
    """Return our version, if the model's fit depends on how we hand it labels or metadata."""
    has_booster = any(library_of(part) is not SCIKIT_LEARN for part in parts(model))
    return [hetens.__version__] if has_booster or rows.metadata else []


def _preset_members(model: Any) -> list[Any]:
    """Spell presets out, since a name stays the same when its members or their libraries change."""
    members = []
    for part in parts(model):
        if isinstance(part, HeterogeneousEnsembleClassifier):
            with suppress(ImportError, ValueError):  # the fit will fail, and be recorded as such
                preset = preset_of(part.estimators)
                members += make_pool(preset) if preset else []
    return members
