"""Read columns as they are typed: numbers stay numbers, and categories stay the user's text."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from hetens._stored.state import Estimator
from hetens._tables.cells import native_values
from hetens._tables.raw import RawTable
from hetens._utils.types import Floats, Indices


class LiteralTableEstimator(Estimator):
    """An estimator that takes numbers and categories side by side, with values missing."""

    def _read(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Check ``X``; return it under ``_column_names()``, with its index, and dates in days."""
        raw = RawTable(X)
        columns = [raw.cells(key) for key in raw.keys]
        columns = [native_values(c) if c.dtype.kind in "mM" else c for c in columns]
        index = X.index if isinstance(X, pd.DataFrame) else None
        table = pd.DataFrame(dict(enumerate(columns)), index=index)
        validate_data(self, X if raw.names else table, reset=reset, skip_check_array=True)
        return table.set_axis(self._column_names(), axis="columns")

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        return [f"x{i}" for i in range(self.n_features_in_)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def holds_numbers(column: pd.Series) -> bool:
    """Tell numbers from categories, which are other text, booleans and categorical columns."""
    kind = pd.api.types.infer_dtype(column.dropna())
    if kind.startswith(("date", "time", "period", "complex")):
        raise ValueError(
            f"Column {column.name!r} holds {kind} values. Give it a numeric, datetime or "
            "category dtype, or drop it."
        )
    if kind == "string":
        return _spells_numbers(pd.Series(column.dropna().unique()).str.strip())
    return kind in {"integer", "floating", "mixed-integer-float", "decimal"}


def _spells_numbers(texts: pd.Series) -> bool:
    """Tell numbers that blanks kept as text. Whole numbers without any blank may be codes."""
    filled = texts[texts != ""]
    numbers = pd.to_numeric(filled, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    if not len(numbers) or not np.isfinite(numbers).all():
        return False
    return len(filled) < len(texts) or bool((numbers % 1).any())


def as_numbers(column: pd.Series) -> Floats:
    """Return a column of numbers as floats, with NaN where one is missing."""
    if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"):
        blank = column.isna() | (column.astype(str).str.strip() == "")
        column = column.astype(object).mask(blank, np.nan)
    try:
        numbers = column.to_numpy(dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {column.name!r} must hold numbers, as it did in fit: {error}. "
            "Use NaN for a missing value."
        ) from error
    if np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} contains infinity. Use NaN for a missing value.")
    return numbers


def categories_of(column: pd.Series) -> pd.Index:
    """Return the values that occur, sorted, or in a categorical column's own order."""
    try:
        found = pd.factorize(column, sort=True)[1]
    except TypeError as error:
        raise TypeError(
            f"Each value of the X argument must be a string or a number, and column "
            f"{column.name!r} holds something else: {error}."
        ) from error
    return pd.Index(found.tolist(), dtype=object, name=column.name, tupleize_cols=False)


def category_codes(column: pd.Series, categories: pd.Index | list[Any]) -> Indices:
    """Return each value's position in ``categories``; their number if missing or not there."""
    # A dict equates True with 1, which Index.get_indexer does not.
    positions = {category: i for i, category in enumerate(categories)}
    codes, found = pd.factorize(column)
    unknown = len(categories)
    return np.array([*(positions.get(value, unknown) for value in found), unknown])[codes]


def commonest_first(column: pd.Series) -> list[Any]:
    """Return a column's categories by falling frequency; ties keep their sorted order."""
    categories = categories_of(column)
    counts = np.bincount(category_codes(column, categories), minlength=len(categories) + 1)
    return categories[np.argsort(-counts[:-1], kind="stable")].tolist()
