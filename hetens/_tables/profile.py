"""The profile of a training table."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import _safe_indexing

from hetens._stored.state import Versioned
from hetens._tables import blanks as _blanks
from hetens._tables import summary as _summary
from hetens._tables.categories import RARE
from hetens._tables.cells import Cells, distinct_values, quote, sample_rows
from hetens._tables.containers import count_rows
from hetens._tables.raw import Key, RawTable, with_column
from hetens._tables.shifts import (
    LEAST_ROWS,
    Comparison,
    Shift,
    describe_move,
    tolerated,
)
from hetens._tables.summary import Floats, Summary
from hetens._tables.survey import MAX_SURVEYED_COLUMNS, survey_table
from hetens._tables.table import CleanTable

_N_SUMMARISED, _N_CHECKED = 50_000, 2000
_N_SPELT = 50
_FAR = 3  # training ranges beyond the range, for a value that is suspect on its own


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
    risk : array-like of shape (n_samples,), default=None
        A model's held-out scores of churn, by which to know a table of its riskiest customers.
    groups : array-like of shape (n_samples,), default=None
        The customer of each row.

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

    def __init__(
        self,
        X: Any,
        *,
        table: CleanTable | None = None,
        risk: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> None:
        table = survey_table(X) if table is None else table
        if table is None:
            raise ValueError(f"X must be a dense table of at most {MAX_SURVEYED_COLUMNS} columns.")
        self.cleaner, self.n_rows = table.cleaner, len(table)
        rows = sample_rows(len(table), _N_SUMMARISED)
        sample, raw = table[rows].values, RawTable(X)
        units = table.customers if groups is None else np.asarray(groups)
        positions = {key: j for j, key in enumerate(self.cleaner.kinds_)}
        self._summaries: list[Summary] = []
        for j, (name, labels) in enumerate(zip(table.names, table.categories, strict=True)):
            values, reading = table.values[:, j], self.cleaner._columns[positions[name]]
            if labels is None:
                summary = _summary.summarise_numbers(values, sample[:, j])
            else:
                summary = _summary.summarise_categories(values, len(labels), units)
                summary["spellings"] = _spellings(raw.column(positions[name]), values, summary)
            unit = "duration" if "minutes_first" in reading else reading["kind"]
            unit = "age" if unit == "date" and self.cleaner.as_of_ is not None else unit
            self._summaries.append(summary | {"unit": unit, "suffix": reading.get("unit", "")})
        _blanks.learn_causes(sample, self._summaries)
        if risk is not None:
            _blanks.learn_extremes(sample, np.asarray(risk, dtype=float)[rows], self._summaries)
        self._limits = np.array([_limits(summary) for summary in self._summaries]).reshape(-1, 6).T

    def compare(self, X: Any) -> pd.DataFrame:
        """Return a row for each column that was kept, on how it has changed in the table ``X``.

        Returns
        -------
        DataFrame
            - ``kind``: "number", "date" or "category".
            - ``shift``: from 0 to 1, the largest change in the share of rows that are blank, of
              one category, or under some value.
            - ``status``: "broken" where an ensemble that depends on the column refuses the table,
              "suspect" where it warns, else "ok".
            - ``change``: what changed, in words.
        """
        table, unreadable = self.read(X)
        shifts = {shift.name: shift for shift in self.find_shifts(X, table)[1]}
        report = {}
        columns = table.names, table.kinds, table.categories, table.values.T, self._summaries
        for name, kind, labels, values, summary in zip(*columns, strict=True):
            status, change = "ok", describe_move(values, summary, labels)
            if name in unreadable:
                status, change = "broken", "it cannot be read as it was in training"
            elif shift := shifts.get(name):
                status, change = "broken" if shift.is_severe else "suspect", shift.change
            report[name] = kind, round(_summary.distance(values, summary), 6), status, change
        index = pd.Index(list(report), name="column", tupleize_cols=False)
        return pd.DataFrame(list(report.values()), index, ["kind", "shift", "status", "change"])

    def read(self, X: Any) -> tuple[CleanTable, list[Key]]:
        """Read a table without a complaint. Also return the columns that were read as blank."""
        unreadable: list[Key] = []
        return self.cleaner._read(X, [], unreadable), unreadable

    def find_shifts(self, X: Any, table: CleanTable | None = None) -> tuple[Any, list[Shift]]:
        """Return the rows of ``X`` that were looked at, and the columns that have shifted in them.

        ``table`` is ``X`` as ``cleaner`` read it. A large table is judged by a sample of its rows.
        """
        n_rows = count_rows(X)
        if n_rows < LEAST_ROWS:  # not worth reading for this alone
            return X, [] if table is None else self._find_oddities(table)
        rows = sample_rows(n_rows, _N_CHECKED)
        unreadable: list[Key] = []
        if table is None:
            table, unreadable = self.read(_take(X, rows, n_rows))
        elif len(rows) < n_rows:
            table = table[rows]
        suspects = self._screen(table)
        if not suspects.any():
            return X, []
        X = _take(X, rows, n_rows)
        found = Comparison(table, self._summaries, self.n_rows, suspects, self._count_customers(X))
        return X, [shift for shift in found.shifts() if shift.name not in unreadable]

    def restore(self, X: Any, shift: Shift) -> Any:
        """Return a copy of ``X`` in which a shifted column has values like those of training."""
        summary, table = self._summaries[shift.position], self.read(X)[0]
        values = _summary.draw(summary, len(table))
        if summary["unit"] == "category":
            spellings = summary["spellings"]
            common = next(iter(spellings.values()), None)
            cells = [None if np.isnan(v) else spellings.get(int(v), common) for v in values]
            return with_column(X, shift.name, pd.Series(cells))
        return with_column(X, shift.name, _as_cells(values, summary, table.snapshots))

    def _screen(self, table: CleanTable) -> NDArray[np.bool_]:
        """Pick out, in a few operations on the whole table, the columns worth a closer look."""
        low, high, _, _, blank, has_zeros = self._limits
        values = table.values
        is_nan = np.isnan(values)
        counted = ~is_nan & ((values != 0) | (has_zeros == 0))
        unusual = (counted & ((values < low) | (values > high))).sum(axis=0)
        share = is_nan.mean(axis=0)  # unseen categories among them
        suspects = (unusual > 0.03 * counted.sum(axis=0)) | (share > blank + 0.02) | (share == 1)
        for j, labels in table.unseen.items():
            suspects[j] |= pd.notna(labels).mean() > 0.02
        return suspects

    def _find_oddities(self, table: CleanTable) -> list[Shift]:
        """Find in a few rows only what is odd on its own."""
        is_far = (table.values < self._limits[2]) | (table.values > self._limits[3])
        found = []
        if is_far.any():
            change = "its values lie far outside its training range"
            mostly = np.flatnonzero(is_far.mean(axis=0) > 0.5).tolist()
            found = [Shift(j, table.names[j], False, change, is_far[:, j]) for j in mostly]
        for j, labels in table.unseen.items():
            is_new = pd.notna(labels)
            if self._summaries[j]["novelty"] == 0 and is_new.mean() > 0.5:
                change = f"it holds {quote([*dict.fromkeys(labels[is_new])])}, which fit never saw"
                found.append(Shift(j, table.names[j], False, change, is_new))
        return found

    def _count_customers(self, X: Any) -> int:
        raw, key = RawTable(X), self.cleaner.customer_id_
        keys = raw.names or list(self.cleaner.kinds_)
        if key is None or key not in keys:
            return raw.n_rows
        codes, distinct = distinct_values(raw.column(keys.index(key)))
        return len(distinct) + int(np.count_nonzero(codes < 0))

    def __repr__(self) -> str:
        return f"<TableProfile of {len(self._summaries)} columns and {self.n_rows} rows>"


def _take(X: Any, rows: NDArray[np.intp], n_rows: int) -> Any:
    return X if len(rows) == n_rows else _safe_indexing(X, rows)


def _limits(summary: Summary) -> list[float]:
    """Return the usual range, the far range, the share of blanks, and whether zeros are common."""
    if "levels" not in summary:
        return [-np.inf, np.inf, -np.inf, np.inf, summary["blank"], 0]
    low, high = summary["range"]
    reach = _FAR * max(high - low, abs(low), abs(high))
    usual = tolerated(summary["usual"], summary)
    return [*usual, low - reach, high + reach, summary["blank"], summary["has_zeros"]]


def _spellings(cells: Cells, values: Floats, summary: Summary) -> dict[int, Any]:
    """Return the commonest categories as the user wrote them, the commonest first."""
    counts = summary["shares"][:-1] * len(values)
    common = [i for i in np.argsort(-counts)[:_N_SPELT].tolist() if counts[i] > RARE + 0.5]
    found = {i: cells[int((values == i).argmax())] for i in common}
    plain = {i: cell.item() if isinstance(cell, np.generic) else cell for i, cell in found.items()}
    return {i: cell if isinstance(cell, int | float) else str(cell) for i, cell in plain.items()}


def _as_cells(values: Floats, summary: Summary, snapshots: Floats | None) -> pd.Series:
    if summary["unit"] == "number":
        suffix = summary["suffix"]
        return pd.Series(
            [None if np.isnan(v) else f"{v}{suffix}" for v in values] if suffix else values
        )
    days = snapshots - values if summary["unit"] == "age" and snapshots is not None else values
    spans = (days * 86_400e6).round().astype("timedelta64[us]")
    return pd.Series(spans if summary["unit"] == "duration" else np.datetime64(0, "us") + spans)
