"""The scores of a comparison."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from hetens._utils.text import as_html, as_text
from hetens.comparison._report import ComparisonReport, make_report
from hetens.comparison._score_table import prefit_notes, read_table, read_tables
from hetens.comparison._store import INDEX, Store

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
    return collect(store)


def collect(store: Store) -> ComparisonResult:
    """Return a row for each entry of the index, with what its cell holds."""
    scores = pd.DataFrame([store.find(entry) for entry in store.read(INDEX)], columns=_COLUMNS)
    return ComparisonResult(scores.astype(dict.fromkeys(_NUMBERS, float)))
