"""The table on its way to the members: read once, matched by name, and checked for shifts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from hetens._blending.blend import as_probabilities
from hetens._members.listing import Members
from hetens._members.parts import is_frozen, is_prefit, keeps_a_fit
from hetens._rows.alignment import check_same_order
from hetens._rows.labelled import LabelledRows
from hetens._tables.containers import as_table, column_names, is_records, select_columns
from hetens._tables.leaks import find_leaks
from hetens._tables.notes import warn_of
from hetens._tables.survey import survey_table
from hetens._tables.verdict import check_on_shift, check_shifts
from hetens._utils.types import Floats
from hetens.ensemble._attributes import FittedAttributes
from hetens.ensemble._inputs import check_columns, check_finite, check_rows
from hetens.ensemble._leaks import warn_of_id_as_feature, warn_of_leaks
from hetens.ensemble._pairs import fill_both_ways, learn_pairs
from hetens.preprocessing import CleanTable, TableProfile


class TrainingTable(NamedTuple):
    """What could be read of ``X``, and whether the preprocessor takes that in its place."""

    table: CleanTable | None
    is_shared: bool


class Scored(NamedTuple):
    """Members' raw scores, for one or more variants of each row, and how to average over those."""

    scores: Floats
    mean: Callable[[Floats], Floats]


def first_step(step: Any) -> Any:
    return first_step(step.steps[0][1]) if type(step) is Pipeline else step


def hash_index(values: Any) -> NDArray[np.uint64] | None:
    """Return the index of a pandas object as plain numbers, which a fitted model can hold."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        return None
    return pd.util.hash_pandas_object(values.index).to_numpy()


def check_order_of_clv(index: NDArray[np.uint64] | None, clv: Any) -> None:
    """Refuse a Series in another order than the table of ``fit``, whose hashed index is given."""
    if index is not None and (own := hash_index(clv)) is not None:
        check_same_order(X=pd.Series(0, index), clv=pd.Series(0, own))


class TableChecks(FittedAttributes):
    """How an ensemble reads tables."""

    on_shift: str
    _columns: list[Any] | None
    profile_: TableProfile | None
    _reads_once: bool
    _pairs: Floats | None
    _index: NDArray[np.uint64] | None

    @property
    def column_kinds_(self) -> dict[Any, str]:
        check_is_fitted(self)
        if self.profile_ is not None:
            return dict(self.profile_.cleaner.kinds_)
        cleaner = getattr(first_step(self.pool_.preprocessors[0]), "cleaner_", None)
        return dict(getattr(cleaner, "kinds_", {}))

    def _has_a_reader(self, preprocessor: Any) -> bool:
        step = first_step(preprocessor)
        # A user's subclass may look at the raw table before it hands it on.
        is_ours = type(step).__module__.startswith("hetens.") and hasattr(step, "make_cleaner")
        return is_ours and not is_prefit(self)

    def _read_for_fit(self, X: Any, preprocessor: Any, members: Members) -> TrainingTable:
        if self._has_a_reader(preprocessor):
            return TrainingTable(first_step(preprocessor).make_cleaner().fit_read(X), True)
        return TrainingTable(survey_table(X, [preprocessor, *(m for _, m in members)]), False)

    def _fit_profile(
        self, X: Any, read: TrainingTable, rows: LabelledRows, members: Members
    ) -> None:
        """Sum the table up, and warn of what it and the fitted pool show about its columns."""
        table, leaks = read.table, {} if read.table is None else find_leaks(X, read.table, rows)
        # The pool has already warned of a member that came fitted and is too good.
        given = [n for n, m in members if is_prefit(self) or is_frozen(m) or keeps_a_fit(m)]
        warn_of_leaks(leaks, self.pool_.report.roc_auc.drop(given, errors="ignore"))
        self._reads_once, self._index = read.is_shared, hash_index(X)
        self._pairs = learn_pairs(table) if table is not None and read.is_shared else None
        self.profile_ = None
        # Records that reach a user's own members, such as a DictVectorizer, have no fixed columns.
        if table is not None and not is_records(X):
            telling = [name for name, leak in leaks.items() if leak.is_by_blanks]
            groups = rows.metadata.get("groups")
            self.profile_ = TableProfile(X, table=table, groups=groups, telling=telling)
            warn_of_id_as_feature(self.pool_, X, table, self._raw_readers())

    def _checked_scores(self, X: Any, names: list[str]) -> Scored:
        """Return the named members' raw scores, unless the table is broken."""
        check_on_shift(self.on_shift)
        X = self._match_columns(check_rows(self, X if self._columns is None else as_table(X)))
        check_finite(self.pool_, X)
        if self.profile_ is None:
            return self._scores(X, names, None)
        notes: list[str] = []
        table = self.profile_.cleaner.read(X, notes) if self._reads_once else None
        check_shifts(self.profile_, X, table, lambda X: self._probe(X, names), self.on_shift, notes)
        warn_of(notes, stacklevel=5)
        return self._scores(X, names, table)

    def _scores(self, X: Any, names: list[str], table: CleanTable | None) -> Scored:
        pairs = self._pairs
        if table is None or pairs is None or (variants := fill_both_ways(table, pairs)) is None:
            return Scored(self.pool_.scores(X, names, table), np.asarray)
        if {*names} & {*self._raw_readers()}:
            X = _safe_indexing(X, variants.rows)
        return Scored(self.pool_.scores(X, names, variants.table), variants.mean)

    def _probe(self, X: Any, names: list[str]) -> Floats:
        """Return the blend's probabilities, or else the named members' mean, without any check."""
        table = self.profile_.read(X)[0] if self.profile_ and self._reads_once else None
        scores, mean = self._scores(X, names, table)
        if names == self.blend_.selected:
            return mean(self.blend_.predict_proba(scores))
        average = mean(self.blend_.calibrate(scores, names)).mean(axis=1)
        return as_probabilities(average, self.pool_.positive)

    def _sole_reader(self) -> Any:
        """Return the cleaner, if the selected members see nothing but what it reads."""
        is_sole = not {*self.blend_.selected} & {*self._raw_readers()}
        return self.profile_.cleaner if is_sole and self.profile_ else None

    def _predict_read(self, table: CleanTable) -> Floats:
        scores, mean = self._scores(table, self.blend_.selected, table)
        return mean(self.blend_.predict_proba(scores))

    def _raw_readers(self) -> list[str]:
        """Return the members that get the table as it is given, or a user's own transform of it."""
        pool = self.pool_
        if not self._reads_once:
            return list(pool.models)
        return [name for name in pool.models if pool.preset and name not in pool.preset]

    def _match_columns(self, X: Any) -> Any:
        given, fitted = column_names(X), self._columns
        if self._reads_once and given is not None and fitted is not None:
            if all(name in self.pool_.columns for name in self._raw_readers()):
                return X  # the cleaner, and each fitted member, picks its own columns by name
            if given != fitted and set(fitted) <= set(given):
                X = select_columns(X, fitted)
        check_columns(self, X, is_fitting=False)
        return X
