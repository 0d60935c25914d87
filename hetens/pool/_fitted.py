"""A fitted pool."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._members.columns import Columns, pick_columns
from hetens._members.parts import gives_probabilities
from hetens._members.scores import member_error, raw_scores
from hetens._utils.tables import copy_table
from hetens.pool._scheduling.report import report_table


def reads_raw_table(name: str, preset: list[str]) -> bool:
    """Tell a user's own member beside a preset, whose preprocessor is for the preset alone."""
    return bool(preset) and name not in preset


@dataclass(frozen=True, eq=False, repr=False)
class FittedPool:
    """The slow half of a fitted ensemble, which any number of selectors can share.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    positive : int
        Of two classes, the position of the one that scores stand for.
    preprocessors : list
        One, or one per fold with ``refit=False``. None stands for no preprocessing.
    models : dict of str to list
        Each member's fitted models, one per preprocessor. A member that came fitted has one.
    held_out : ndarray of shape (n_samples, n_members[, n_classes]) or None
        Raw scores; NaN for rows that were never held out. None once pruned.
    report : DataFrame
        Each member's held-out scores and fit time.
    failures : dict of str to str
        Why each dropped member failed.
    skipped : list of str
        The members for which there was no time.
    preset : list of str
        The members that came from a preset. Beside those, any other gets the raw table.
    columns : dict of str to list
        For a fitted member that takes only some columns, the name and position of each.
    order : ndarray of shape (n_samples,) or None
        Higher for later rows, if the folds followed time. None once pruned.
    """

    classes: NDArray[Any]
    positive: int
    preprocessors: list[Any]
    models: dict[str, list[Any]]
    held_out: NDArray[np.float64] | None
    report: pd.DataFrame
    failures: dict[str, str]
    skipped: list[str] = field(default_factory=list)
    preset: list[str] = field(default_factory=list)
    columns: dict[str, Columns] = field(default_factory=dict)
    order: NDArray[Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # skops cannot store a DataFrame.
        return vars(self) | {"report": self.report.to_dict("index")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        report = state["report"]
        report = report_table(report) if isinstance(report, dict) else report
        vars(self).update(vars(FittedPool(**state | {"report": report})))

    def scores(self, X: Any, names: list[str], table: Any = None) -> NDArray[np.float64]:
        """Return the named members' raw scores, shaped like ``held_out``. No other is called.

        ``table`` is ``X`` read once, which the preprocessors then get in its place.
        """
        tables: dict[int, Any] = {}

        def table_for(name: str, fold: int) -> Any:
            if reads_raw_table(name, self.preset) or self.preprocessors[0] is None:
                return X
            if fold not in tables:
                tables.clear()
                given = table if table is not None else X if self.preset else copy_table(X)
                tables[fold] = self.preprocessors[fold].transform(given)
            return tables[fold]

        totals: dict[str, Any] = dict.fromkeys(names, 0.0)
        for fold in range(max(len(self.models[name]) for name in names)):
            for name in (name for name in names if fold < len(self.models[name])):
                totals[name] += self._score(name, fold, table_for(name, fold))
        return np.stack([totals[name] / len(self.models[name]) for name in names], axis=1)

    def _score(self, name: str, fold: int, X: Any) -> NDArray[np.float64]:
        try:
            if name not in self.preset:
                X = copy_table(pick_columns(X, self.columns.get(name)))
            return raw_scores(self.models[name][fold], X, self.classes, self.positive)
        except Exception as error:
            raise member_error(name, "to predict", error) from error

    def selection_rows(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the positions of the rows that were held out, and their scores."""
        scores = np.asarray(self.held_out)
        used = np.flatnonzero(~np.isnan(scores.reshape(len(scores), -1)[:, 0]))
        return used, scores[used]

    def gives_probabilities(self, name: str) -> bool:
        """Tell whether a member's scores are probabilities, as opposed to margins."""
        return gives_probabilities(self.models[name][0])

    def flipped(self) -> "FittedPool":
        """Return the same pool of two classes, with scores that stand for the other one."""
        totals = np.array([self.gives_probabilities(name) for name in self.models], dtype=float)
        return replace(
            self, positive=1 - self.positive, held_out=totals - np.asarray(self.held_out)
        )

    def pruned(self, names: list[str]) -> "FittedPool":
        """Return a pool of the named members alone, without held-out scores."""
        models = {name: self.models[name] for name in names}
        return replace(
            self, models=models, held_out=None, order=None, report=self.report.loc[names]
        )
