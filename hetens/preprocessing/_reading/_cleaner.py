"""Read a raw table as numbers, dates and categories."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hetens.preprocessing._reading._columns import quote, split_table
from hetens.preprocessing._reading._kinds import learn_column, read_column

READ_KINDS = ("number", "date", "category")


class TableCleaner(TransformerMixin, BaseEstimator):
    """Read each column of a raw table as numbers, dates or categories, and leave out the rest.

    Numbers and dates held as text are parsed. Categories that differ only in case or spaces are
    one. Empty, constant and ID columns are left out. What is decided in ``fit`` holds for every
    later table, down to a single row. A cell that cannot be read is blank, with a warning.

    The output has one float column for each column kept: a number, a date in days since 1970, or
    a position in ``categories_``. Blanks and unseen categories are NaN. For output that any
    classifier takes, use :class:`TableEncoder`.

    Parameters
    ----------
    kinds : dict, default=None
        Column name (position, for an array) to "number", "date", "category" or "drop". The kinds
        of other columns are inferred.
    decimal : {".", ","}, default=None
        The decimal mark in text such as "1,234", which has two readings. None infers it.
    dayfirst : bool, default=None
        Whether "01/02/2024" is in February. None infers it from the column's other dates, and
        raises if they leave it open.

    Attributes
    ----------
    kinds_ : dict
        Each input column's kind: "number", "date", "category", or the reason to leave it out,
        "empty", "constant", "identifier" or "drop".
    categories_ : dict
        The sorted, lower-case categories of each column of categories.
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

    def __init__(
        self,
        *,
        kinds: dict[Any, str] | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
    ) -> None:
        self.kinds = kinds
        self.decimal = decimal
        self.dayfirst = dayfirst

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn how to read each column of ``X``, of shape (n_samples, n_features)."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> NDArray[np.float64]:
        """Learn how to read ``X``, and return it with shape (n_samples, n_kept)."""
        names, table = split_table(X)
        keys = names or list(range(len(table)))
        kinds = self._check_parameters(keys)

        def learn(kinds: dict[Any, str]) -> Iterator[tuple[dict[str, Any], Any]]:
            for key, cells in zip(keys, table, strict=True):
                yield learn_column(key, cells, kinds.get(key), self.decimal, self.dayfirst)

        columns, values = zip(*learn(kinds), strict=True)
        if all(column is None for column in values):
            # Distinct integers with nothing beside them are more likely a feature than an ID.
            numeric = [k for k, c in zip(keys, table, strict=True) if c.dtype.kind in "iuf"]
            numeric = [k for k in numeric if columns[keys.index(k)]["kind"] == "identifier"]
            columns, values = zip(*learn(kinds | dict.fromkeys(numeric, "number")), strict=True)
        found = {key: column["kind"] for key, column in zip(keys, columns, strict=True)}
        kept = [column for column in values if column is not None]
        if not kept:
            raise ValueError(
                f"X has no column to learn from in its {len(table[0])} sample(s): "
                f"{quote(list(found.items()))}. Give columns that describe the customers."
            )

        self._names, self._columns = names, list(columns)
        self.kinds_ = found
        self.categories_ = {
            key: column["categories"]
            for key, column in zip(keys, columns, strict=True)
            if column["kind"] == "category"
        }
        self.n_features_in_ = len(keys)
        if all(isinstance(key, str) for key in keys):
            self.feature_names_in_ = np.array(keys, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return np.array(kept).T

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return ``X``, with the columns that ``fit`` saw, as shape (n_samples, n_kept)."""
        check_is_fitted(self)
        names, table = split_table(X)
        self._check_columns(names, len(table))
        values = [
            read_column(key, cells, column)
            for key, cells, column in zip(self.kinds_, table, self._columns, strict=True)
            if column["kind"] in READ_KINDS
        ]
        return np.array(values).T

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the names of the columns kept, of shape (n_kept,)."""
        check_is_fitted(self)
        names = self._names or [f"x{i}" for i in range(self.n_features_in_)]
        if input_features is not None:
            names = np.asarray(input_features, dtype=object).tolist()
            self._check_columns(names if hasattr(self, "feature_names_in_") else None, len(names))
        kinds = zip(names, self.kinds_.values(), strict=True)
        return np.array([str(name) for name, kind in kinds if kind in READ_KINDS], dtype=object)

    def _check_parameters(self, keys: list[Any]) -> dict[Any, str]:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.', ',' or None, not {self.decimal!r}.")
        if self.dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be True, False or None, not {self.dayfirst!r}.")
        kinds = {} if self.kinds is None else self.kinds
        known = (*READ_KINDS, "drop")
        if not isinstance(kinds, dict) or any(kind not in known for kind in kinds.values()):
            raise ValueError(f"kinds must be a dict from columns to one of {known}: got {kinds!r}.")
        if absent := [key for key in kinds if key not in keys]:
            raise ValueError(f"kinds names {quote(absent)}, but X's columns are {quote(keys, 30)}.")
        return kinds

    def _check_columns(self, names: list[Any] | None, n_columns: int) -> None:
        if names and self._names and names != self._names:
            missing = [name for name in self._names if name not in names]
            new = [name for name in names if name not in self._names]
            moved = [a for a, b in zip(names, self._names, strict=False) if a != b]
            faults = {"Missing": missing, "Unseen in fit": new}
            if not missing and not new:
                faults = {"In another order": moved}
            listed = " ".join(f"{what}: {quote(which)}." for what, which in faults.items() if which)
            raise ValueError(f"X must have the columns that fit saw, in their order. {listed}")
        if n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())


def accept_raw_tables(tags: Tags) -> Tags:
    """Mark an estimator as taking text, blanks and sparse matrices."""
    tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
    return tags
