"""The scores of a comparison, and the folder that keeps them.

The manual describes the folder's format, which users rely on.
"""

import json
import os
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from hetens._utils.text import as_html, as_text
from hetens.comparison._report import ComparisonReport, make_report
from hetens.comparison._score_table import prefit_notes, read_table, read_tables

Record = dict[str, Any]

# Raise this when a field is removed or changes meaning, and keep reading the older versions.
FORMAT_VERSION = 1
INDEX = "comparison.json"

_NAMES = ["dataset", "model", "fold", "metric"]
_NUMBERS = ["score", "fit_time", "shared_fit_time"]
_COLUMNS = [*_NAMES, *_NUMBERS, "n_train", "n_test", "prefit", "error"]


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult:
    """What :func:`compare` and :func:`load_results` return, and every statistic takes.

    Attributes
    ----------
    scores : DataFrame
        A row for each ``dataset``, ``model``, ``fold`` (from 0) and ``metric``, with:

        - ``score``: higher is better. NaN where ``error`` says why there is none.
        - ``fit_time``: the seconds that the model takes to fit, with its pool if it shares one.
        - ``shared_fit_time``: the part of that which was spent once for several ensembles.
        - ``n_train`` and ``n_test``: the fold's numbers of rows.
        - ``prefit``: whether some of the model was fitted before, outside the folds.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.dummy import DummyClassifier
    >>> from hetens.comparison import compare
    >>> result = compare({"dummy": DummyClassifier()}, {"toy": make_classification(random_state=0)})
    >>> result.table("roc_auc").to_dict()
    {'dummy': {'toy': 0.5}}
    """

    scores: pd.DataFrame

    @property
    def failures(self) -> pd.DataFrame:
        """The rows without a score, each with its ``error``."""
        return self.scores.loc[self.scores["score"].isna(), [*_NAMES, "error"]]

    def table(self, metric: str | None = None) -> pd.DataFrame:
        """Return one metric's mean over the folds, as data sets by models; NaN if any failed."""
        return read_table(self, metric, False).means

    def report(self, **options: Any) -> ComparisonReport:
        """Rank and test the models. ``options`` are those of :func:`make_report`."""
        return make_report(self, **options)

    def __repr__(self) -> str:
        return as_text(*self._overview())

    def _repr_html_(self) -> str:
        return as_html(*self._overview())

    def _overview(self) -> tuple[list[str], dict[str, pd.DataFrame]]:
        counts = self.scores[["model", "dataset", "metric"]].nunique()
        notes = ["Comparison of {} model(s) on {} data set(s), by {} metric(s).".format(*counts)]
        if failed := self.failures["model"].unique().tolist():
            notes.append(f"{failed} lack scores: see `failures`.")
        tables = read_tables(self, False)
        means = pd.DataFrame({table.metric: table.means.mean(skipna=False) for table in tables})
        return notes + prefit_notes(self.scores), {"Mean scores": means}


def load_results(results_dir: str | PathLike[str]) -> ComparisonResult:
    """Read the latest comparison in a folder, finished or not, without its models or data.

    Parameters
    ----------
    results_dir : str or path
        As given to :func:`compare`, in this release or any earlier one.

    Returns
    -------
    ComparisonResult
        What has not been computed has the ``error`` "Not run yet."

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from hetens.comparison import compare, load_results
    >>> toy = make_classification(random_state=0)
    >>> with TemporaryDirectory() as folder:
    ...     result = compare({"bayes": GaussianNB()}, {"toy": toy}, results_dir=folder)
    ...     load_results(folder).scores.equals(result.scores)
    True
    """
    store = Store(results_dir)
    if not store.read(INDEX):
        raise FileNotFoundError(
            f"{store.folder} holds no readable {INDEX}. Give the results_dir of a comparison."
        )
    return store.result()


class Store:
    """A file for each cell, which is a model's fit in one fold, and an index of the latest call.

    Without a folder, the files are kept in memory alone.
    """

    def __init__(self, folder: str | PathLike[str] | None) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._files: dict[str, list[Record]] = {}
        self.read(INDEX)  # refuses the folder of a later release

    def result(self) -> ComparisonResult:
        """Return a row for each entry of the index, with what its cell holds."""
        scores = pd.DataFrame([self.find(entry) for entry in self.read(INDEX)], columns=_COLUMNS)
        return ComparisonResult(scores.astype(dict.fromkeys(_NUMBERS, float)))

    def find(self, entry: Record) -> Record:
        """Return an entry of the index with its outcome, which is an error if it has none."""
        for record in self.read(_cell_file(entry)):
            if (record["metric"], record["metric_key"]) == (entry["metric"], entry["metric_key"]):
                return record
        return entry | {"error": "Not run yet."}

    def update(self, records: list[Record]) -> None:
        """Put new outcomes into their cell, in place of any older ones of the same metrics."""
        file, metrics = _cell_file(records[0]), {record["metric"] for record in records}
        kept = [record for record in self.read(file) if record["metric"] not in metrics]
        self.write(file, kept + records)

    def read(self, file: str) -> list[Record]:
        if file not in self._files:
            self._files[file] = _read(self.folder / file) if self.folder else []
        return self._files[file]

    def write(self, file: str, records: list[Record]) -> None:
        self._files[file] = records
        if self.folder:
            (self.folder / "cells").mkdir(parents=True, exist_ok=True)
            _write(self.folder / file, records)


def _cell_file(entry: Record) -> str:
    return f"cells/{entry['cell']}.json"


def _read(path: Path) -> list[Record]:
    """Return a file's records; none if it is absent or damaged, so that they are computed anew."""
    try:
        records = json.loads(path.read_bytes())
        version = max(record["format_version"] for record in records)
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return []
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release of hetens reads up to "
            f"{FORMAT_VERSION}. Upgrade hetens, or use another results_dir."
        )
    return records


def _write(path: Path, records: list[Record]) -> None:
    versioned = [{"format_version": FORMAT_VERSION} | record for record in records]
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="ascii") as file:
            json.dump(versioned, file, allow_nan=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
