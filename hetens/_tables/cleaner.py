"""Read a raw table as numbers, dates, categories and free text."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hetens._stored.state import Estimator
from hetens._tables.categories import forget_rare_categories
from hetens._tables.cells import Reading, quote
from hetens._tables.column import Column, read_column
from hetens._tables.customers import number_customers
from hetens._tables.kinds import READ_KINDS, Settings
from hetens._tables.notes import warn_of
from hetens._tables.raw import Key, RawTable
from hetens._tables.roles import learn_layout
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Table

_GIVEN_KINDS = (*READ_KINDS, "identifier", "drop")
_LEAST_TO_NOTE = 20
_LEAST_CUSTOMERS = 5  # fewer cannot fill the folds
_LEARNT = ("_names", "_columns", "id_column_", "customer_id_")


class TableCleaner(TransformerMixin, Estimator):
    """Read each column of a raw table as numbers, dates, categories or text, or leave it out.

    Numbers, durations and dates held as text are parsed. Categories that differ only in case or
    spaces are one. Empty, constant and ID columns are left out. What is decided in ``fit`` holds
    for every later table, down to a single row, whose columns are matched by name. A cell that
    cannot be read is blank, with a warning.

    The output has one float column for each column kept: a number, a position in ``categories_``,
    days, or a free text's number of words. A date is the days before its row's snapshot, or else
    since 1970. Blanks and unseen categories are NaN. For output that any classifier takes, and to
    learn from the words themselves, use :class:`TableEncoder`.

    Parameters
    ----------
    kinds : dict, default=None
        Column name (position, for an array) to "number", "date", "category", "text", "drop", or
        "identifier" for the customer's ID. The kinds of other columns are inferred.
    decimal : {".", ","}, default=None
        The decimal mark in text such as "1,234", which has two readings. None infers it.
    dayfirst : bool, default=None
        Whether "01/02/2024" is in February. None infers it from the column's other dates, and
        raises if they leave it open.
    as_of : str or int, default=None
        The column that holds each row's snapshot date. None finds it where it is plain: one date
        throughout, or dates that behave as snapshots under a name such as "report_month".

    Attributes
    ----------
    kinds_ : dict
        Each input column's kind: "number", "date", "category", "text", or the reason to leave it
        out, "empty", "constant", "identifier", "as_of" or "drop".
    as_of_ : str, int or None
        The column that dates are measured from.
    id_column_ : str, int or None
        The column, or the level of a pandas index, that says who each row's customer is.
    customer_id_ : str, int or None
        The same, if any customer has several rows.
    categories_ : dict
        The sorted, lower-case categories of each column of categories.
    idf_ : dict
        For each free text, the inverse document frequencies of its common words and pairs of words.
    n_features_in_ : int
        Number of input columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import TableCleaner
    >>> X = pd.DataFrame(
    ...     {"id": ["a", "b", "c"], "fee": ["29,85", "$30", "?"], "plan": ["Pro", "pro ", "Basic"]}
    ... )
    >>> cleaner = TableCleaner().fit(X)
    >>> cleaner.kinds_
    {'id': 'identifier', 'fee': 'number', 'plan': 'category'}
    >>> cleaner.transform(X).tolist()
    [[29.85, 1.0], [30.0, 1.0], [nan, 0.0]]
    """

    kinds_: dict[Key, str]
    _columns: list[Reading]

    def __init__(
        self,
        *,
        kinds: dict[Key, str] | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        as_of: Key | None = None,
    ) -> None:
        self.kinds = kinds
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.as_of = as_of

    def make_cleaner(self) -> "TableCleaner":
        """Return an unfitted copy, as each transformer does that reads raw tables."""
        return clone(self).set_output(transform="default")

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learn how to read each column of ``X``, of shape (n_samples, n_features)."""
        self.fit_read(X)
        return self

    def fit_transform(self, X: Table, y: ArrayLike | None = None) -> Floats:
        """Learn how to read ``X``, and return it with shape (n_samples, n_kept)."""
        return self.fit_read(X).values

    def transform(self, X: Table) -> Floats:
        """Return ``X``, with the columns that ``fit`` kept, as shape (n_samples, n_kept)."""
        return self.read(X).values

    def fit_read(self, X: Table) -> CleanTable:
        """Do as ``fit_transform``, but return the values together with what they mean."""
        if isinstance(X, CleanTable):
            for name in _LEARNT:
                setattr(self, name, getattr(X.cleaner, name))
            self._describe()
            return X
        notes: list[str] = []
        table = self._learn(X, notes, is_strict=True)
        warn_of(notes)
        return table

    def survey(self, X: Table) -> CleanTable:
        """Do as ``fit_read`` for a table that others will use: skip what cannot be read.

        Rare categories, such as surnames, are data about single rows, and are not kept.
        """
        table = self._learn(X, [], is_strict=False)
        readings = self._readings()
        for name, values in zip(table.names, table.values.T, strict=True):
            readings[name].pop("strays", None)
            if name in self.categories_:
                forget_rare_categories(readings[name], values)
        self._describe()
        return table

    def read(self, X: Table, notes: list[str] | None = None) -> CleanTable:
        """Do as ``transform``, but return the values together with what they mean.

        Given a list of ``notes``, it adds what it could not read to them, and warns of nothing.
        """
        if isinstance(X, CleanTable):
            if X.cleaner._meanings() != self._meanings():
                raise ValueError("X was read by a cleaner that was fitted on another table.")
            return X
        check_is_fitted(self)
        if notes is not None:
            return self._read(X, notes)
        notes = []
        table = self._read(X, notes)
        for j, labels in table.unseen.items():
            new = labels[labels != None]  # noqa: E711, since it compares each cell
            if len(new) >= _LEAST_TO_NOTE and np.isnan(table.values[:, j]).all():
                notes.append(
                    f"Column {table.names[j]!r} holds {quote(list(dict.fromkeys(new)))}, and none "
                    f"of the categories seen in fit: {quote(table.categories[j] or [])}. All its "
                    "cells are read as blank."
                )
        warn_of(notes)
        return table

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the columns kept, of shape (n_kept,)."""
        check_is_fitted(self)
        names = self._names or [f"x{i}" for i in range(self.n_features_in_)]
        if input_features is not None:
            given = np.asarray(input_features, dtype=object).tolist()
            is_named = hasattr(self, "feature_names_in_")
            self._locate(given if is_named else None, len(given))
            names = names if is_named else given
        kinds = zip(names, self.kinds_.values(), strict=True)
        return np.array([str(name) for name, kind in kinds if kind in READ_KINDS], dtype=object)

    def _learn(self, X: Table, notes: list[str], *, is_strict: bool) -> CleanTable:
        raw = RawTable(X)
        kinds = self._check_parameters(list(raw.keys))
        settings = Settings(self.decimal, self.dayfirst)
        layout = learn_layout(raw, kinds, self.as_of, settings, is_strict)
        notes += [note for key in raw.keys for note in layout.learnt[key].notes]
        key, groups = layout.customer, None
        if key is not None and not pd.Index(layout.values(key)).is_unique:
            groups = number_customers(raw.labels(key)).groups
        if groups is not None and len(pd.unique(groups)) < _LEAST_CUSTOMERS:
            groups = None
        self._names, self._columns = raw.names, [layout.learnt[key].reading for key in raw.keys]
        self.id_column_, self.customer_id_ = key, None if groups is None else key
        self._describe()
        kept = layout.of_kind(*READ_KINDS, "as_of")
        columns = {key: Column(layout.values(key), bags=layout.learnt[key].bags) for key in kept}
        return replace(self._assemble(columns, raw.n_rows, notes), customers=groups)

    def _readings(self) -> dict[Key, Reading]:
        """Return how each column is read, by its name or else its position."""
        return dict(zip(self._names or range(len(self._columns)), self._columns, strict=True))

    def _meanings(self) -> tuple[object, ...]:
        """Return what two cleaners must share for one to take the other's tables."""
        terms = [reading["terms"].tobytes() for reading in self._columns if "terms" in reading]
        return self.kinds_, self.categories_, terms

    def _describe(self) -> None:
        """Set the attributes that follow from the columns' names and readings."""
        readings = self._readings()
        self.kinds_ = {key: reading["kind"] for key, reading in readings.items()}
        self.categories_ = {k: r["categories"] for k, r in readings.items() if "categories" in r}
        self.idf_ = {key: reading["idf"] for key, reading in readings.items() if "idf" in reading}
        self.as_of_ = next((key for key, kind in self.kinds_.items() if kind == "as_of"), None)
        self.n_features_in_ = len(readings)
        if all(isinstance(key, str) for key in readings):
            self.feature_names_in_ = np.array(self._names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _read(self, X: Table, notes: list[str], unreadable: list[Key] | None = None) -> CleanTable:
        """Read a later table. Given the list ``unreadable``, name bad columns there, not raise."""
        raw, readings, columns = RawTable(X), self._readings(), {}
        for key, given in self._locate(raw.names, raw.n_columns).items():
            reading = readings[key]
            reading = reading | {"kind": "date"} if reading["kind"] == "as_of" else reading
            try:
                columns[key] = read_column(key, raw.cells(given), reading, notes)
            except (ValueError, TypeError):
                if unreadable is None:
                    raise
                unreadable.append(key)
                columns[key] = Column(np.full(raw.n_rows, np.nan))
        return self._assemble(columns, raw.n_rows, notes)

    def _assemble(self, columns: dict[Key, Column], n_rows: int, notes: list[str]) -> CleanTable:
        is_dated = self.as_of_ is not None and self.as_of_ in columns
        snapshots = columns.pop(self.as_of_).values if is_dated else None
        values = np.empty((n_rows, len(columns)), order="F")
        for j, (key, column) in enumerate(columns.items()):
            values[:, j] = column.values
            if snapshots is not None and self.kinds_[key] == "date":
                # Rounded, so that the same age is the same number whatever the snapshot.
                values[:, j] = (snapshots - column.values).round(8)
        if snapshots is not None and "date" in self.kinds_.values() and np.isnan(snapshots).any():
            notes.append(
                f"Column {self.as_of_!r}, from which other dates are measured, is blank in "
                f"{np.isnan(snapshots).sum()} row(s). All their dates are read as blank. Give each "
                "row the date of its snapshot."
            )
        unseen = {j: c.unseen for j, c in enumerate(columns.values()) if c.unseen is not None}
        bags = {j: c.bags for j, c in enumerate(columns.values()) if c.bags is not None}
        return CleanTable(values, self, unseen, snapshots, bags=bags)

    def _locate(self, names: list[Key] | None, n_columns: int) -> dict[Key, Key]:
        """Return the key in a later table of each column that is needed."""
        kinds = (*READ_KINDS, "as_of") if "date" in self.kinds_.values() else READ_KINDS
        needed = {key: j for j, (key, kind) in enumerate(self.kinds_.items()) if kind in kinds}
        if names and self._names:
            given = {name: name for name in names}
            if missing := [key for key in needed if key not in given]:
                new = [name for name in names if name not in self.kinds_]
                raise ValueError(
                    f"X lacks columns that fit used. Missing: {quote(missing, 20)}. "
                    + (f"Unseen in fit: {quote(new, 20)}. " if new else "")
                    + "Give them under the names that they had in fit."
                )
            return {key: given[key] for key in needed}
        if n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return {key: names[j] if names else j for key, j in needed.items()}

    def _check_parameters(self, keys: list[Key]) -> dict[Key, str]:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.', ',' or None, not {self.decimal!r}.")
        if self.dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be True, False or None, not {self.dayfirst!r}.")
        kinds = {} if self.kinds is None else self.kinds
        if not isinstance(kinds, dict) or any(kind not in _GIVEN_KINDS for kind in kinds.values()):
            raise ValueError(
                f"kinds must be a dict from columns to one of {_GIVEN_KINDS}: got {kinds!r}."
            )
        if absent := [key for key in kinds if key not in keys]:
            raise ValueError(f"kinds names {quote(absent)}, but X's columns are {quote(keys, 30)}.")
        if self.as_of is not None and (isinstance(self.as_of, bool) or self.as_of not in keys):
            raise ValueError(
                f"as_of must name the column of snapshot dates, but is {self.as_of!r:.60}, and X's "
                f"columns are {quote(keys, 30)}. For one date, add a column that holds it: "
                "X.assign(snapshot=date)."
            )
        if self.as_of is not None and kinds.get(self.as_of, "date") != "date":
            raise ValueError(f"as_of and kinds both name {self.as_of!r}. Take it out of kinds.")
        return kinds

    def __getstate__(self) -> dict[str, object]:
        # skops cannot store a dict whose keys are tuples, as the names of two levels are.
        state = super().__getstate__()
        return {k: v for k, v in state.items() if k not in ("kinds_", "categories_", "idf_")}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        if "_columns" in state:
            self._describe()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
