"""Take a table of any kind apart into columns, and a column into its distinct values."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

MAX_SPARSE_CELLS = 100_000_000

_BLANKS = frozenset(["", "?", "nan", "nat", "<na>", "null", "\\n", "n/a", "#n/a"])

Value: TypeAlias = str | float | pd.Timestamp


def split_table(X: Any) -> tuple[list[Any] | None, list[Any]]:
    """Return the column names (None for an array) and one array per column."""
    if isinstance(X, pd.DataFrame):
        columns = [_unwrap(column) for _, column in X.items()]
    elif hasattr(X, "iter_columns"):  # Polars, which this way needs no pyarrow
        columns = [column.to_numpy() for column in X.iter_columns()]
    else:
        return None, list(_as_array(X).T)
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}. Give at least one row and one column.")
    names = list(X.columns)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"X has several columns named {quote(repeated)}. Rename or drop them.")
    return names, columns


def _as_array(X: Any) -> NDArray[Any]:
    if sparse.issparse(X):
        if np.prod(X.shape, dtype=float) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"X is a sparse matrix of shape {X.shape}. The presets work on dense tables, and "
                f"make at most {MAX_SPARSE_CELLS:,} cells dense. Reduce the columns first, for "
                "example with TruncatedSVD, or give your own members that take sparse input."
            )
        X = X.toarray()
    # NumPy would turn the numbers in a list that also holds text into text.
    dtype = object if isinstance(X, list | tuple) else None
    return check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")


def _unwrap(column: pd.Series) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return column.array
    if dtype.kind in "iuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if dtype.kind == "M" and not isinstance(dtype, np.dtype):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
    return column.to_numpy() if isinstance(dtype, np.dtype) else column.array


def native_values(column: Any) -> NDArray[np.float64] | None:
    """Return a column of numbers, or of dates or durations in days; None for any other type."""
    if not isinstance(column, np.ndarray):
        return None
    if column.dtype.kind in "iuf":
        return column.astype(np.float64, copy=False)
    if column.dtype.kind == "M":
        column = column.astype("datetime64[us]") - np.datetime64(0, "us")
    return column / np.timedelta64(1, "D") if column.dtype.kind == "m" else None


def distinct_values(column: Any) -> tuple[NDArray[np.intp], list[Value]]:
    """Return each row's position among the tidied distinct values (-1 if blank), and those."""
    try:
        codes, raw = pd.factorize(column)
    except TypeError:  # cells that hold lists or dicts
        codes, raw = pd.factorize(pd.Series(column).map(str, na_action="ignore"))
    cells = pd.Index(raw) if raw.dtype.kind in "mM" else np.asarray(raw, dtype=object)
    positions: dict[Value, int] = {}
    merged = [
        -1 if value is None else positions.setdefault(value, len(positions))
        for value in map(_tidy, cells)
    ]
    return np.array([*merged, -1])[codes], list(positions)


def _tidy(cell: Any) -> Value | None:
    if not isinstance(cell, str):
        if isinstance(cell, bool | np.bool_):
            return "true" if cell else "false"
        if isinstance(cell, timedelta | np.timedelta64):
            return pd.Timedelta(cell) / pd.Timedelta(days=1)
        if isinstance(cell, Real | Decimal):
            return float(cell)
        if isinstance(cell, date | np.datetime64):
            return pd.Timestamp(cell)
        if isinstance(cell, pd.Period):
            return cell.start_time
        cell = str(cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u200b", "").replace("\ufeff", "")
    text = " ".join(cell.casefold().replace("\0", "").split())
    return None if text in _BLANKS else text


def quote(values: Sequence[Any], limit: int = 5) -> str:
    """List the first few values, for a message."""
    listed = ", ".join(repr(value)[:60] for value in values[:limit])
    return listed if len(values) <= limit else f"{listed} and {len(values) - limit} more"
