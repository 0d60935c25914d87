"""The profile of a training table."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from hetens._stored.state import Versioned
from hetens._tables.categories import RARE
from hetens._tables.cells import FEW, Cells, sample_rows
from hetens._tables.containers import as_table, count_rows
from hetens._tables.kinds import READ_KINDS
from hetens._tables.raw import Key, RawTable, with_column
from hetens._tables.shifts import LEAST_ROWS, Shift, far_range, find_shifts, is_last_activity
from hetens._tables.summary import (
    Summary,
    describe_move,
    distance,
    draw,
    summarise_categories,
    summarise_numbers,
    tolerated,
)
from hetens._tables.survey import MAX_SURVEYED_COLUMNS, survey_table
from hetens._tables.table import CleanTable, find_keys
from hetens._utils.types import Floats, Indices, Table

_N_SUMMARISED, _N_CHECKED = 50_000, 2000
_N_SPELT = 50
_UNUSUAL = 0.03  # of the rows, for a column to be worth a closer look


class TableProfile(Versioned):
    """A summary of each column of a training table, to detect drift in later tables.

    It keeps shares, quantiles and common categories, and no rows. A fitted ensemble has one in
    ``profile_``, and checks each table that it scores.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The training table.
    table : CleanTable, default=None
        ``X``, if it has been read already. Otherwise columns that cannot be read are left out.
    groups : array-like of shape (n_samples,), default=None
        The customer of each row.
    telling : collection of column names, default=()
        The columns whose blanks gave the label away.

    Attributes
    ----------
    cleaner : TableCleaner
        How tables are read.
    n_rows : int
        The number of training rows.

    Examples
    --------
    >>> from hetens.datasets import make_churn
    >>> from hetens.preprocessing import TableProfile
    >>> X = make_churn(2000, random_state=0)[0]
    >>> in_cents = X[1000:].assign(monthly_charge=100 * X.monthly_charge)
    >>> TableProfile(X[:1000]).compare(in_cents).query("status != 'ok'")[["shift", "status"]]
                    shift  status
    column...
    monthly_charge    1.0  broken
    """

    _digest: str | None = None  # which profiles that were stored before 0.5.0 lack

    def __init__(
        self,
        X: Table,
        *,
        table: CleanTable | None = None,
        groups: ArrayLike | None = None,
        telling: Collection[Key] = (),
    ) -> None:
        table = survey_table(X) if table is None else table
        if table is None:
            raise ValueError(f"X must be a dense table of at most {MAX_SURVEYED_COLUMNS} columns.")
        self.cleaner, self.n_rows = table.cleaner, len(table)
        self._digest = _digest(table)
        rows = sample_rows(len(table), _N_SUMMARISED)
        sample, raw = table[rows].values, RawTable(X)
        units = table.customers if groups is None else np.asarray(groups)
        readings = self.cleaner._readings()
        self._summaries: list[Summary] = []
        for j, (name, labels) in enumerate(zip(table.names, table.categories, strict=True)):
            values, reading = table.values[:, j], readings[name]
            if labels is None:
                summary = summarise_numbers(values, sample[:, j])
            else:
                summary = summarise_categories(values, len(labels), units)
                summary["spellings"] = _spellings(raw.cells(name), values, summary)
            summary["blank"] = float(np.isnan(values).mean())
            unit = "duration" if "minutes_first" in reading else reading["kind"]
            summary["unit"] = "age" if unit == "date" and self.cleaner.as_of_ is not None else unit
            summary |= {"suffix": reading.get("unit", ""), "is_telling": name in telling}
            self._summaries.append(summary)

    def compare(self, X: Table) -> pd.DataFrame:
        """Return a row for each column that was kept, on how it has changed in the table ``X``.

        Returns
        -------
        DataFrame
            - ``kind``: "number", "date", "category" or "text", which is compared by its length.
            - ``shift``: from 0 to 1, the largest change in the share of rows that are blank, of
              one category, or under some value.
            - ``status``: "broken" where an ensemble that depends on the column refuses the table,
              "suspect" where it warns, else "ok".
            - ``change``: what changed, in words.
        """
        X = as_table(X)
        table, unreadable = self.read(X)
        shifts = {shift.name: shift for shift in self.find_shifts(X, table)[1]}
        report = {}
        columns = table.names, table.kinds, table.categories, table.values.T, self._summaries
        for name, kind, labels, values, summary in zip(*columns, strict=True):
            status, change = "ok", describe_move(values, summary, labels)
            if name in unreadable:
                status, change = "broken", "it cannot be read as it was in training"
            elif shift := shifts.get(name):
                status, change = "broken" if shift.is_broken else "suspect", shift.change
            report[name] = kind, round(distance(values, summary), 6), status, change
        index = pd.Index(list(report), name="column", tupleize_cols=False)
        return pd.DataFrame(list(report.values()), index, ["kind", "shift", "status", "change"])

    def is_of(self, X: Table) -> bool:
        """Tell whether ``X`` reads as the training table did, in any container or order of rows."""
        if self._digest is None or count_rows(X) != self.n_rows:
            return False
        return _digest(self.read(X)[0]) == self._digest

    def read(self, X: Table) -> tuple[CleanTable, list[Key]]:
        """Read a table without a complaint. Also return the columns that were read as blank."""
        unreadable: list[Key] = []
        return self.cleaner._read(X, [], unreadable), unreadable

    def find_shifts(self, X: Table, table: CleanTable | None = None) -> tuple[Table, list[Shift]]:
        """Return the rows of ``X`` that were looked at, and the columns that have shifted in them.

        ``table`` is ``X`` as ``cleaner`` read it. A large table is judged by a sample of its rows.
        """
        n_rows = count_rows(X)
        if table is None and n_rows < LEAST_ROWS and not self._moving:
            return X, []  # not worth reading for this alone
        rows = sample_rows(n_rows, _N_CHECKED)
        unreadable: list[Key] = []
        if table is None:
            table, unreadable = self.read(_take(X, rows, n_rows))
        elif len(rows) < n_rows:
            table = table[rows]
        if not (suspects := self._screen(table)):
            return X, []
        found = find_shifts(table, self._summaries, suspects, self.n_rows)
        return _take(X, rows, n_rows), [shift for shift in found if shift.name not in unreadable]

    def find_undated(self) -> dict[int, Key]:
        """Return, by position, the dates of last activity that have no snapshot to date them."""
        return self._moving if self.cleaner.as_of_ is None else {}

    def restore(self, X: Table, position: int) -> Table:
        """Return a copy of ``X`` in which one column is drawn anew from the values of training."""
        table = self.read(X)[0]
        cells = draw(self._summaries[position], len(table), table.snapshots)
        return with_column(X, find_keys(RawTable(X), table)[table.names[position]], cells)

    @cached_property
    def _moving(self) -> dict[int, Key]:
        names = [key for key, kind in self.cleaner.kinds_.items() if kind in READ_KINDS]
        return {j: key for j, key in enumerate(names) if is_last_activity(key, self._summaries[j])}

    @cached_property
    def _bounds(self) -> Floats:
        return np.array([*map(_bounds, self._summaries)]).reshape(-1, 7).T

    def _screen(self, table: CleanTable) -> list[int]:
        """Pick out, in a few operations on the whole table, the columns worth a closer look."""
        low, high, far_low, far_high, blank, has_zeros, size = self._bounds
        values = table.values
        if len(table) < LEAST_ROWS:
            suspects = ((values < far_low) | (values > far_high)).any(axis=0)
        else:
            counted = ~np.isnan(values) & ((values != 0) | (has_zeros == 0))
            unusual = (counted & ((values < low) | (values > high))).sum(axis=0)
            suspects = unusual > _UNUSUAL * counted.sum(axis=0)
            # Values of both signs stay within their range as they shrink.
            large = (counted & (2 * np.abs(values) >= size)).sum(axis=0)
            suspects |= 4 * large < counted.sum(axis=0)
            suspects |= np.isnan(values).mean(axis=0) >= np.minimum(blank + _UNUSUAL, 1)
        return sorted({*np.flatnonzero(suspects).tolist(), *table.unseen, *self._moving})

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in ("_moving", "_bounds")}

    def __repr__(self) -> str:
        return f"<TableProfile of {len(self._summaries)} columns and {self.n_rows} rows>"


def _digest(table: CleanTable) -> str | None:
    """Sum all rows up in one number; None if nothing that was read tells them apart."""
    if not table.values.size:
        return None
    # Single precision forgives a trip through a file. Zero and NaN have several bit patterns.
    values = table.values.clip(-1e38, 1e38).astype(np.float32) + 0
    for column, labels in zip(values.T, table.categories, strict=True):
        forgotten = [code for code, label in enumerate(labels or ()) if not label]  # by a survey
        column[np.isnan(column) | np.isin(column, forgotten)] = np.inf
    rows = pd.util.hash_pandas_object(pd.DataFrame(values), index=False)
    if (n_distinct := rows.nunique()) <= FEW:  # another table may well have as many of each
        rows = pd.util.hash_pandas_object(rows, index=True)
    return f"{rows.to_numpy().sum():x}" if n_distinct > 1 else None


def _take(X: Table, rows: Indices, n_rows: int) -> Table:
    return X if len(rows) == n_rows else _safe_indexing(X, rows)


def _bounds(summary: Summary) -> list[float]:
    """Return the usual and the far range, the share of blanks, any zeros, and the usual size."""
    if "range" not in summary:
        return [-np.inf, np.inf, -np.inf, np.inf, summary["blank"], 0, 0]
    usual = tolerated(summary["usual"], summary)
    sizes = np.abs(summary["typical"])
    size = float(np.median(sizes[sizes > 0])) if sizes.any() else 0
    return [*usual, *far_range(summary), summary["blank"], summary["has_zeros"], size]


def _spellings(cells: Cells, values: Floats, summary: Summary) -> dict[int, float | str]:
    """Return the commonest categories as the user wrote them, the commonest first."""
    counts = summary["shares"][:-1] * len(values)
    common = [i for i in np.argsort(-counts)[:_N_SPELT].tolist() if counts[i] > RARE + 0.5]
    found = {i: cells[int((values == i).argmax())] for i in common}
    plain = {i: cell.item() if isinstance(cell, np.generic) else cell for i, cell in found.items()}
    return {i: cell if isinstance(cell, int | float) else str(cell) for i, cell in plain.items()}
