"""A fitted pool."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hetens._members.columns import Columns, pick_columns
from hetens._members.held_out_scores import report_table
from hetens._members.parts import gives_probabilities
from hetens._members.scores import member_error, raw_scores
from hetens._members.views import side_by_side, take_apart
from hetens._stored.state import Versioned
from hetens._tables.containers import copy_table
from hetens._utils.types import Floats, Indices


def reads_raw_table(name: str, preset: list[str]) -> bool:
    """Tell a user's own member beside a preset, whose preprocessor is for the preset alone."""
    return bool(preset) and name not in preset


@dataclass(frozen=True, eq=False, repr=False)
class FittedPool(Versioned):
    """An ensemble's fitted members and out-of-fold scores, which many selectors can share.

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
    with_views : list of str
        The members that start with views, which they share.
    views_read_table : bool
        Whether those members take the raw table, and hold the preprocessor among their views.
    """

    classes: np.ndarray
    positive: int
    preprocessors: list[Any]
    models: dict[str, list[Any]]
    held_out: Floats | None
    report: pd.DataFrame
    failures: dict[str, str]
    skipped: list[str] = field(default_factory=list)
    preset: list[str] = field(default_factory=list)
    columns: dict[str, Columns] = field(default_factory=dict)
    order: np.ndarray | None = None
    with_views: list[str] = field(default_factory=list)
    views_read_table: bool = False

    def __getstate__(self) -> dict[str, Any]:
        # skops cannot store a DataFrame.
        return super().__getstate__() | {"report": self.report.to_dict("index")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self)["report"] = report_table(vars(self)["report"])

    def scores(self, X: Any, names: list[str], table: Any = None) -> Floats:
        """Return the named members' raw scores, shaped like ``held_out``. No other is called.

        ``table`` is ``X`` read once, which the preprocessors then get in its place.
        """
        totals: dict[str, Any] = dict.fromkeys(names, 0.0)
        for fold in range(max(len(self.models[name]) for name in names)):
            outputs: dict[int, Any] = {}
            for name in (name for name in names if fold < len(self.models[name])):
                totals[name] += self._score(name, fold, X, table, outputs)
        return np.stack([totals[name] / len(self.models[name]) for name in names], axis=1)

    def _score(self, name: str, fold: int, X: Any, table: Any, outputs: dict[int, Any]) -> Floats:
        """Score with one model. ``outputs`` keeps what the shared transformers have made."""

        def output(step: Any, given: Any) -> Any:
            if id(step) not in outputs:
                outputs[id(step)] = step.transform(given)
            return outputs[id(step)]

        model, seen = self.models[name][fold], X
        if not reads_raw_table(name, self.preset) and self.preprocessors[0] is not None:
            X = table if table is not None else X if self.preset else copy_table(X)
            seen = output(self.preprocessors[fold], X)
            X = X if self.views_read_table else seen
        try:
            if name in self.with_views and (parts := take_apart(model, is_fitted=True)):
                tables = [output(view, X) for _, view in parts.views]
                model, seen = parts.model, side_by_side(tables)
            if name not in self.preset:
                seen = copy_table(pick_columns(seen, self.columns.get(name)))
            return raw_scores(model, seen, self.classes, self.positive)
        except Exception as error:
            raise member_error(name, "to predict", error) from error

    def selection_rows(self) -> tuple[Indices, Floats]:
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
