"""A fitted pool."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from hetens._members.columns import Columns, pick_columns
from hetens._members.listing import Members, is_beside
from hetens._members.parts import gives_probabilities
from hetens._members.scores import member_error, raw_scores, report_table
from hetens._members.views import Parts, side_by_side, take_apart
from hetens._stored.state import Versioned
from hetens._tables.containers import copy_table
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Indices, Table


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
    fold_preprocessors : dict of str to list
        The members that went without their refit, each with the preprocessors of its fold models.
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
    pairs : ndarray of shape (n_pairs, 5) or None
        The table's columns of two values. None unless the preprocessors get the table read once.
    codes : ndarray of shape (n_samples,) or None
        Each training row's position in ``classes``. None once pruned.
    metadata : dict of str to ndarray, or None
        The ``sample_weight``, ``groups`` and ``clv`` of those rows. None once pruned.
    copies : ndarray of shape (n_classes,) or None
        How many rows of each class stand for one real row, if any were copied.
    seed : int
        The seed of the fit, from which its calibrators and selectors get theirs.
    """

    classes: np.ndarray
    positive: int
    preprocessors: list[BaseEstimator]
    models: dict[str, list[BaseEstimator]]
    held_out: Floats | None
    report: pd.DataFrame
    failures: dict[str, str]
    skipped: list[str] = field(default_factory=list)
    preset: list[str] = field(default_factory=list)
    columns: dict[str, Columns] = field(default_factory=dict)
    order: np.ndarray | None = None
    with_views: list[str] = field(default_factory=list)
    views_read_table: bool = False
    pairs: Floats | None = None
    codes: Indices | None = None
    metadata: dict[str, np.ndarray] | None = None
    copies: Floats | None = None
    seed: int = 0
    fold_preprocessors: dict[str, list[BaseEstimator]] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_parts", None)
        return state | {"report": self.report.to_dict("index")}  # skops cannot store a DataFrame

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self)["report"] = report_table(vars(self)["report"])

    @property
    def members(self) -> Members:
        """Each member's name, with the first of its models."""
        return [(name, models[0]) for name, models in self.models.items()]

    @property
    def raw_readers(self) -> list[str]:
        """The members that get the table as it is given, or a user's own transform of it."""
        return [n for n in self.models if self.pairs is None or is_beside(self.preset, n)]

    def scores(self, X: Table, names: list[str], table: CleanTable | None = None) -> Floats:
        """Return the named members' raw scores, shaped like ``held_out``. No other is called.

        ``table`` is ``X`` read once, which the preprocessors then get in its place.
        """
        totals = dict.fromkeys(names, np.zeros(1))
        for fold in range(max(len(self.models[name]) for name in names)):
            outputs: dict[int, Table] = {}
            for name in (name for name in names if fold < len(self.models[name])):
                totals[name] = totals[name] + self._score(name, fold, X, table, outputs)
        return np.stack([totals[name] / len(self.models[name]) for name in names], axis=1)

    @cached_property
    def _parts(self) -> dict[str, list[Parts | None]]:
        return {
            name: [take_apart(model) for model in models]
            for name, models in self.models.items()
            if name in self.with_views
        }

    def _score(
        self, name: str, fold: int, X: Table, table: CleanTable | None, outputs: dict[int, Table]
    ) -> Floats:
        """Score with one model. ``outputs`` keeps what the shared transformers have made."""

        def output(step: BaseEstimator, given: Table) -> Table:
            if id(step) not in outputs:
                outputs[id(step)] = step.transform(given)
            return outputs[id(step)]

        model, seen = self.models[name][fold], X
        if not is_beside(self.preset, name) and self.preprocessors[0] is not None:
            X = table if table is not None else X if self.preset else copy_table(X)
            seen = output(self.fold_preprocessors.get(name, self.preprocessors)[fold], X)
            X = X if self.views_read_table else seen
        try:
            if name in self._parts and (parts := self._parts[name][fold]):
                model, seen = parts.model, side_by_side([output(v, X) for _, v in parts.views])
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
        """Return a pool of the named members alone, without anything of the training rows."""
        models = {name: self.models[name] for name in names}
        own = {name: steps for name, steps in self.fold_preprocessors.items() if name in names}
        small = replace(self, models=models, report=self.report.loc[names], fold_preprocessors=own)
        return replace(small, held_out=None, order=None, codes=None, metadata=None)
