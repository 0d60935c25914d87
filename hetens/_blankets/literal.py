"""Read columns as they are typed, and give each a few states: bins, or its categories.

Unlike ``TableCleaner``, this parses no notation, drops no column and keeps the user's spelling, so
that the papers' methods see the table as it was given.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from hetens._stored.state import Estimator
from hetens._tables.cells import native_values
from hetens._tables.raw import RawTable
from hetens._utils.types import Floats, Indices, Table


class LiteralTableEstimator(Estimator):
    """An estimator that takes numbers and categories side by side, with values missing."""

    def _read(self, X: Table, *, reset: bool) -> pd.DataFrame:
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


def _categories_of(column: pd.Series) -> pd.Index:
    """Return the values that occur, sorted, or in a categorical column's own order."""
    try:
        found = pd.factorize(column, sort=True)[1]
    except TypeError as error:
        raise TypeError(
            f"Each value of the X argument must be a string or a number, and column "
            f"{column.name!r} holds something else: {error}."
        ) from error
    return pd.Index(found.tolist(), dtype=object, name=column.name, tupleize_cols=False)


def category_codes(column: pd.Series, categories: pd.Index | list[Hashable]) -> Indices:
    """Return each value's position in ``categories``; their number if missing or not there."""
    # A dict equates True with 1, which Index.get_indexer does not.
    positions = {category: i for i, category in enumerate(categories)}
    codes, found = pd.factorize(column)
    unknown = len(categories)
    return np.array([*(positions.get(value, unknown) for value in found), unknown])[codes]


def commonest_first(column: pd.Series) -> list[Hashable]:
    """Return a column's categories by falling frequency; ties keep their sorted order."""
    categories = _categories_of(column)
    counts = np.bincount(category_codes(column, categories), minlength=len(categories) + 1)
    return categories[np.argsort(-counts[:-1], kind="stable")].tolist()


def learn_states(column: pd.Series, weights: Floats, n_bins: int, strategy: str) -> pd.Index:
    """Return a column's states: intervals, a few numbers, or categories (of object dtype)."""
    if not holds_numbers(column):
        return _categories_of(column)
    numbers = as_numbers(column)
    known = ~np.isnan(numbers)
    distinct = np.unique(numbers[known])
    if len(distinct) <= n_bins:
        return pd.Index(pd.to_numeric(distinct, downcast="integer"), name=column.name)

    shares = np.arange(1, n_bins) / n_bins
    if strategy == "quantile":
        cuts = np.quantile(numbers[known], shares, weights=weights[known], method="inverted_cdf")
        # A pile of rows at the maximum must not swallow the cut that sets it apart.
        cuts = np.minimum(cuts, distinct[-2])
    else:
        span = distinct[-1] - distinct[0]
        decimals = 8 - int(np.log10(span))  # so that a label reads 32.8, not 32.800000000000004
        cuts = np.array([round(cut, decimals) for cut in (distinct[0] + span * shares).tolist()])
    # Nothing could be learnt about an empty bin, so its neighbours share it.
    occupied = np.unique(np.searchsorted(cuts, distinct))
    cuts = (cuts[occupied[:-1]] + cuts[occupied[1:] - 1]) / 2
    return pd.IntervalIndex.from_breaks([-np.inf, *cuts, np.inf], name=column.name)


def state_codes(column: pd.Series, states: pd.Index) -> Indices:
    """Return each value's position among ``states``; ``len(states)`` where it is unknown."""
    if states.dtype == object:
        return category_codes(column, states)
    if isinstance(states, pd.IntervalIndex):
        cuts = states.right.to_numpy()[:-1]
    else:
        values = states.to_numpy(dtype=np.float64)
        cuts = (values[:-1] + values[1:]) / 2
    numbers = as_numbers(column)
    return np.where(np.isnan(numbers), len(states), np.searchsorted(cuts, numbers))
