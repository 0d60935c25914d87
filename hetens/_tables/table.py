"""A table that has been read."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from hetens._tables.kinds import READ_KINDS
from hetens._tables.raw import Key, RawTable
from hetens._utils.types import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class CleanTable:
    """The columns that a :class:`TableCleaner` kept, as floats, with what they mean.

    Any cleaner that is given one takes it as it is. So a table can be read once, and its rows,
    ``table[rows]``, handed to many transformers. No fitted object holds one.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_kept)
        What the cleaner's ``transform`` returns.
    cleaner : TableCleaner
        The fitted cleaner that read them.
    unseen : dict
        By position in ``values``, each row's category where fit never saw it, else None.
    snapshots : ndarray of shape (n_samples,) or None
        Each row's snapshot date, in days since 1970.
    customers : ndarray of shape (n_samples,) or None
        In the table given to fit, a number for each row's customer, if any has several rows.
    bags : dict
        By position in ``values``, each row's words and pairs of words, for columns of free text.

    Examples
    --------
    >>> from hetens.preprocessing import TableCleaner
    >>> table = TableCleaner().fit_read([["$30", "Pro"], ["$45", "Basic"], ["?", "pro"]])
    >>> table.kinds, table.categories
    (['number', 'category'], [None, ['basic', 'pro']])
    >>> table[[0, 1]].values.tolist()
    [[30.0, 1.0], [45.0, 0.0]]
    """

    values: Floats
    cleaner: BaseEstimator
    unseen: dict[int, np.ndarray] = field(default_factory=dict)
    snapshots: Floats | None = None
    customers: Indices | None = None
    bags: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def names(self) -> list[Key]:
        """The user's name of each column kept, or its position in an array."""
        return [key for key, kind in self.cleaner.kinds_.items() if kind in READ_KINDS]

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in self.cleaner.kinds_.values() if kind in READ_KINDS]

    @property
    def categories(self) -> list[list[str] | None]:
        return [self.cleaner.categories_.get(name) for name in self.names]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "CleanTable":
        rows = rows[0] if isinstance(rows, tuple) else rows  # scikit-learn asks for [rows, ...]
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            values=self.values.T.take(rows, axis=1).T,
            unseen={j: labels[rows] for j, labels in self.unseen.items()},
            snapshots=None if self.snapshots is None else self.snapshots[rows],
            customers=None if self.customers is None else self.customers[rows],
            bags={j: bags[rows] for j, bags in self.bags.items()},
        )

    def __deepcopy__(self, memo: dict[int, object]) -> "CleanTable":
        return replace(self, values=self.values.copy(order="K"))  # all that anyone writes into

    def to_frame(self) -> pd.DataFrame:
        """Return floats and pandas categoricals, under the cleaner's output names."""
        columns = [
            values
            if labels is None
            else pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), labels)
            for values, labels in zip(self.values.T, self.categories, strict=True)
        ]
        frame = pd.DataFrame(dict(enumerate(columns)))
        return frame.set_axis(self.cleaner.get_feature_names_out(), axis="columns")


def find_keys(raw: RawTable, table: CleanTable) -> dict[Key, Key]:
    """Return each column's key in ``raw``, by that in fit. Where one had no names, they differ."""
    if raw.names is not None and {*table.names} <= {*raw.names}:
        return {key: key for key in raw.keys}
    return dict(zip(table.cleaner.kinds_, raw.keys, strict=False))
