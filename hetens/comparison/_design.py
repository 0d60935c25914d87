"""Lay out a comparison: its folds, every score that it asks for, and the jobs still to run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator

import hetens
from hetens._members.libraries import SCIKIT_LEARN, library_of
from hetens._members.listing import preset_of
from hetens._members.parts import fitted_parts, parts
from hetens._members.recipe import fill_in
from hetens._rows.alignment import check_same_order
from hetens._rows.folds import make_folds, splits_by_group, time_order
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels, resolve_pos_label
from hetens._rows.metadata import OWN_METADATA, check_row_metadata
from hetens._scoring.any_scorer import own_pos_label
from hetens._scoring.churn_scorer import ScorerLike
from hetens._tables.containers import check_table
from hetens._tables.copies import with_structure
from hetens._tables.survey import survey_table
from hetens._utils.fingerprint import fingerprint
from hetens._utils.types import Folds, Label, Params, Split, Table
from hetens.comparison._fold import Job, fitted_together
from hetens.comparison._metric import bind_scorer
from hetens.comparison._results import Record, Store
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.pool import make_pool

Dataset = Sequence[Table] | Params  # (X, y), or a dict with some of the keys below
_KEYS = ["X", "y", "pos_label", *OWN_METADATA]


@dataclass
class Design:
    """An ``index`` of the scores, in the result's order, and ``jobs`` for those not in store."""

    models: Mapping[str, BaseEstimator]
    scorers: Mapping[str, ScorerLike]
    cv: Folds
    seed: int
    store: Store
    index: list[Record] = field(default_factory=list)
    jobs: list[tuple[Table, Job]] = field(default_factory=list)

    def add(self, dataset: str, given: Dataset) -> None:
        """Check a data set, and lay out the work on it."""
        X, rows, folds = self._read(given)
        models = {name: fill_in(model, self.seed, rows) for name, model in self.models.items()}
        metrics = {name: bind_scorer(name, scorer, rows) for name, scorer in self.scorers.items()}

        routed = bool(rows.metadata) and get_config()["enable_metadata_routing"]
        data_key = self._key(X, rows.y, rows.pos_label, rows.metadata, routed)
        fold_keys = [self._key(data_key, split) for split in folds]
        metric_keys = {name: self._key(m.scorer, m.metadata) for name, m in metrics.items()}
        lacking = defaultdict(list)
        for name, model in models.items():
            model_key = self._key(model, _preset_members(model), *_our_part(model, rows))
            prefit = bool(fitted_parts(model))
            for (fold, (train, test)), metric in product(enumerate(folds), metrics):
                entry = {
                    "dataset": dataset,
                    "model": name,
                    "fold": fold,
                    "metric": metric,
                    "n_train": len(train),
                    "n_test": len(test),
                    "prefit": prefit,
                    "cell": fingerprint(dataset, name, fold, model_key, fold_keys[fold]),
                    "metric_key": metric_keys[metric],
                }
                self.index.append(entry)
                if self.store.find(entry)["error"]:  # A failure may pass, so it is tried again.
                    lacking[name, fold].append(entry)

        groups = fitted_together(models, rows)
        for (fold, split), (shared, names) in product(enumerate(folds), groups):
            if cells := [(models[n], lacking[n, fold]) for n in names if lacking[n, fold]]:
                self.jobs.append((X, Job(rows, split, self.seed, metrics, shared, cells)))

    def _key(self, *values: object) -> str:
        # Where nothing is kept for later, names alone tell the cells apart.
        return fingerprint(*values) if self.store.folder else ""

    def _read(self, given: Dataset) -> tuple[Table, LabelledRows, list[Split]]:
        if isinstance(given, tuple | list) and len(given) == 2:
            given = {"X": given[0], "y": given[1]}
        if not isinstance(given, Mapping):
            raise TypeError(f"Give (X, y), or a dict with keys among {_KEYS}, not {given!r:.60}.")
        if not {"X", "y"} <= set(given) <= set(_KEYS):
            raise ValueError(f"Its keys are {list(given)}. Give 'X', 'y' and any of {_KEYS[2:]}.")
        check_same_order(**{key: given[key] for key in _KEYS if key in given})
        classes, codes = encode_labels(given["y"])
        X = check_table(given["X"], len(codes))
        metadata = check_row_metadata(given, len(codes))
        rows = LabelledRows(classes, codes, self._churn(classes, given.get("pos_label")), metadata)

        # Groups that nobody gave shape the folds alone. A model gets what it would without them.
        found = with_structure(rows, X, survey_table(X, list(self.models.values())), self.cv)
        if found.groups is None and hasattr(self.cv, "split") and splits_by_group(self.cv):
            raise ValueError(f"cv={self.cv!r} needs groups. Give a dict of X, y and groups.")
        folds = make_folds(self.cv, X, found, self.seed)
        return X, replace(rows, order=time_order(folds, found)), folds

    def _churn(self, classes: np.ndarray, pos_label: Label | None) -> Label | None:
        """Return one churn label for all models, whose scores could not be compared otherwise."""
        if pos_label is None:
            labels = [label for model in self.models.values() for label in _named_labels(model)]
            labels += map(own_pos_label, self.scorers.values())
            named = [label for label in classes.tolist() if label in labels]
            if len(named) > 1:
                raise ValueError(
                    f"The models and scorers disagree on which of {named} means churn. "
                    "Give a dict of X, y and pos_label."
                )
            pos_label = named[0] if named else None
        churn = resolve_pos_label(classes, pos_label)
        return churn if len(classes) == 2 else None


def _named_labels(model: BaseEstimator) -> list[Label | None]:
    """Return the churn label that each of a model's parameters is or holds, if any."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return [
        value if key.rpartition("__")[2] == "pos_label" else own_pos_label(value)
        for key, value in params.items()
    ]


def _our_part(model: BaseEstimator, rows: LabelledRows) -> list[str]:
    """Return our version, if the model's fit depends on how we hand it labels or metadata."""
    has_booster = any(library_of(part) is not SCIKIT_LEARN for part in parts(model))
    return [hetens.__version__] if has_booster or rows.metadata else []


def _preset_members(model: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """Spell presets out, since a name stays the same when its members or their libraries change."""
    members = []
    for part in parts(model):
        if isinstance(part, HeterogeneousEnsembleClassifier):
            with suppress(ImportError, ValueError):  # the fit will fail, and be recorded as such
                preset = preset_of(part.estimators)
                members += make_pool(preset) if preset else []
    return members
