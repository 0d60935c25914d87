"""What :func:`explain` returns."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import IO, Literal

import numpy as np
import pandas as pd

from hetens._tables.categories import label
from hetens._tables.reasons import show_value
from hetens._utils.parameters import check_count
from hetens._utils.text import as_html, as_text, write_csv
from hetens._utils.types import Floats, Indices
from hetens.inspection._drivers import direction, find_readings

_MOST_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Each column's effect on each customer's probability of churn. :func:`explain` makes it.

    Attributes
    ----------
    values : DataFrame
        The effects, on the index and columns of ``X``. 0.05 is five points of probability.
    base_value : float
        The mean probability of the background.
    probability : Series
        Each customer's, which is ``base_value`` plus their row of ``values``.
    data : DataFrame
        The customers' own values.
    together : dict of name to list of columns
        The columns that were treated as one.
    ids : Index or None
        Each row's customer, named as the column or the level of the index that says so.
    readings : dict or None
        For each column that the model reads, its kind, and its values as numbers if it has any.
    """

    values: pd.DataFrame
    base_value: float
    probability: pd.Series
    data: pd.DataFrame
    together: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    ids: pd.Index | None = None
    readings: dict[Hashable, tuple[str, Floats | None]] | None = None

    @property
    def importance(self) -> pd.Series:
        """Each column's mean absolute effect, the largest first."""
        names = self.values.columns.to_flat_index().rename("column")
        sizes = self.values.abs().mean().rename("importance").set_axis(names)
        return sizes.sort_values(ascending=False, kind="stable")

    @cached_property
    def drivers(self) -> pd.DataFrame:
        """Each column's ``importance``, and the ``direction`` in which it goes with more churn.

        That is "higher", "lower", "later" or "earlier"; "mixed" for a number with no one
        direction; "blank"; or the category, in quotes, that raises its customers' risk most. It
        is empty where these rows do not tell, for free text, and for columns treated as one.
        """
        read = self.readings or find_readings(None, self.data, self.data.columns)
        directions = [
            direction(self.values[name].to_numpy(), self.data[name], *read.get(name, ("", None)))
            if size and name not in self.together
            else ""
            for name, size in self.importance.items()
        ]
        return self.importance.to_frame().assign(direction=directions)

    def reasons(self, k: int = 3, *, raising: bool = False) -> pd.DataFrame:
        """Return each customer's ``k`` strongest reasons, a row for each.

        Parameters
        ----------
        k : int, default=3
        raising : bool, default=False
            True keeps only what raises the risk, so a safe customer may have fewer than ``k``.

        Returns
        -------
        DataFrame
            On the customers' index: the ``rank`` from 1, the ``column``, the customer's ``value``
            and its ``effect``, which is negative where it lowers the risk. If ``X`` has the
            customers' IDs as a column, that comes last.
        """
        effects = self.values.to_numpy()
        strength = effects if raising else np.abs(effects)
        top = np.argsort(-strength, axis=1, kind="stable")[:, : check_count(k, "k")]
        rows, ranks = np.nonzero((np.take_along_axis(strength, top, axis=1) > 0) | (not raising))
        columns, cells = top[rows, ranks], np.empty(len(rows), dtype=object)
        for j in np.unique(columns):
            cells[columns == j] = self._cells(self.values.columns[j], rows[columns == j])
        index = self.values.index[rows]
        table: dict[Hashable, object] = {
            "rank": ranks + 1,
            "column": self.values.columns.to_flat_index()[columns],
            "value": pd.Series(cells, index, dtype=object),
            "effect": effects[rows, columns],
        }
        if self.ids is not None and (key := self.ids.name) not in index.names:
            table[f"{key}_id" if key in table else key] = self.ids.array[rows]
        return pd.DataFrame(table, index)

    def of(self, customer: Hashable, *, by: Literal["id", "index"] | None = None) -> "Explanation":
        """Return the explanation of the one customer who has this ID or index label.

        Parameters
        ----------
        customer : label
        by : {"id", "index"}, default=None
            Which of the two it is. Needed only if it is one row's ID and another's index label.
        """
        if by not in (None, "id", "index"):
            raise ValueError(f"by must be 'id', 'index' or None, not {by!r}.")
        index, ids, found = self.values.index, self.ids, set()
        if by != "id":
            found.add(tuple(row for row in index.get_indexer_for([customer]) if row >= 0))
        if by != "index" and ids is not None:
            spelt = np.array([*map(label, ids.tolist())], dtype=object)
            found.add(tuple(np.flatnonzero((spelt == label(customer)) & ~ids.isna())))
        found.discard(())
        if len(found) > 1:
            raise ValueError(
                f"{customer!r} is the ID of one row and the index label of another. Say which you "
                "mean, with by='id' or by='index'."
            )
        rows = list(found.pop()) if found else []
        if len(rows) != 1:
            also = "" if ids is None else f", or its {ids.name!r}, such as {ids[:1].tolist()[0]!r}"
            raise ValueError(
                f"{customer!r} must be the index label of one explained row, such as "
                f"{index[:1].tolist()[0]!r}{also}, but {len(rows)} rows have it."
            )
        parts = {name: getattr(self, name).iloc[rows] for name in ("values", "probability", "data")}
        readings = self.readings and {
            name: (kind, None if numbers is None else numbers[rows])
            for name, (kind, numbers) in self.readings.items()
        }
        return replace(self, **parts, ids=None if ids is None else ids[rows], readings=readings)

    def to_csv(
        self,
        path_or_buf: str | PathLike[str] | IO[str] | None = None,
        k: int = 3,
        **options: object,
    ) -> str | None:
        """Write ``reasons(k)`` as :meth:`pandas.DataFrame.to_csv` does, but safe for a spreadsheet.

        Text is quoted, and gets a leading apostrophe if it would be run as a formula.
        """
        return write_csv(self.reasons(k), path_or_buf, **options)

    def _cells(self, name: Hashable, rows: Indices) -> np.ndarray:
        if name not in self.together:
            return self.data[name].iloc[rows].astype(object).to_numpy()
        parts = self.data[self.together[name]].iloc[rows].astype(object).to_numpy()
        return np.array([", ".join(map(show_value, row)) for row in parts], dtype=object)

    def __repr__(self) -> str:
        return as_text(*self._overview())

    def _repr_html_(self) -> str:
        return as_html(*self._overview())

    def _overview(self) -> tuple[list[str], dict[str, pd.DataFrame]]:
        note = f"{len(self.values):,} customer(s), against a mean risk of {self.base_value:.1%}."
        return [note], {"The strongest drivers": self.drivers.head(_MOST_SHOWN)}
