"""Take a table of any kind apart into columns."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from hetens._tables.cells import LARGEST_EXACT, Cells, quote
from hetens._tables.containers import as_frame, as_table
from hetens._utils.types import Floats, Table

MAX_SPARSE_CELLS = 100_000_000

Key: TypeAlias = Hashable  # a column's name, or its position


class RawTable:
    """A user's table, whose columns are converted only when they are asked for.

    ``keys`` gives each column's position by its name, or else by that position. ``levels`` are the
    other names in a pandas index. It ``has_labels`` if it has none, yet is more than row numbers.
    """

    def __init__(self, X: Table) -> None:
        X = as_table(X)
        frame = as_frame(X)
        self.names: list[Key] | None = None if frame is None else list(frame.columns)
        self._frame: Any = _as_array(X) if frame is None else frame
        self.n_rows, self.n_columns = shape = self._frame.shape
        if 0 in shape:
            raise ValueError(f"X has shape {shape}. Give at least one row and one column.")
        self.keys = {key: j for j, key in enumerate(self.names or range(self.n_columns))}
        if len(self.keys) < self.n_columns:
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise ValueError(f"X has several columns named {quote(repeated)}. Rename or drop them.")
        index = frame.index if isinstance(frame, pd.DataFrame) else pd.RangeIndex(0)
        names = list(index.names)
        self.levels = [n for n in names if n not in (None, *self.keys) and names.count(n) == 1]
        self.has_labels = not self.levels and index.dtype.kind not in "iu"

    def cells(self, key: Key) -> Cells:
        """Return a column, or a level of the index."""
        if key not in self.keys:
            return _from_pandas(self.labels(key).to_series())
        if self.names is None:
            return self._frame[:, key]
        if not isinstance(self._frame, pd.DataFrame):
            return _from_narwhals(self._frame.get_column(key))
        is_plain = isinstance(key, str) and self._frame.columns.nlevels == 1
        return _from_pandas(self._frame[key] if is_plain else self._frame.iloc[:, self.keys[key]])

    def labels(self, key: Key) -> pd.Index:
        """Return a column, or a level of the index, in the type that the user gave it."""
        if key not in self.keys:
            return self._frame.index.get_level_values(key)
        if isinstance(self._frame, pd.DataFrame):
            values = self._frame.iloc[:, self.keys[key]].array
        else:
            values = self._frame[key].to_list() if self.names else self._frame[:, key].tolist()
        return pd.Index(values, name=key, tupleize_cols=False)


def with_column(X: Table, key: Any, cells: pd.Series) -> Any:
    """Return a copy of a table, in its own container, with other cells in one column."""
    if isinstance(X, pd.DataFrame):
        X = X.copy()
        is_typed = isinstance(X[key].dtype, pd.CategoricalDtype)
        X[key] = cells.astype("category").array if is_typed else cells.array
        return X
    if (frame := as_frame(X)) is not None:
        values = cells.astype(object).where(cells.notna(), None).tolist()
        column = nw.new_series(key, values, backend=frame.implementation)
        return frame.with_columns(column).to_native()
    array = _as_array(X)
    array = array.astype(float if {array.dtype.kind, cells.dtype.kind} <= set("biuf") else object)
    array[:, key] = cells.to_numpy(dtype=array.dtype)
    return array


def _as_array(X: Table) -> np.ndarray:
    if isinstance(X, sparse.sparray | sparse.spmatrix):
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


def _from_pandas(column: pd.Series) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return column.array
    if isinstance(dtype, pd.ArrowDtype):
        return _from_narwhals(nw.from_native(column.array.__arrow_array__(), series_only=True))
    if dtype.kind in "iuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return column.to_numpy(dtype=object) if dtype.kind != "f" and are_long(values) else values
    return column.to_numpy() if isinstance(dtype, np.dtype) else column.array


def _from_narwhals(column: nw.Series) -> Cells:
    dtype = column.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.cast(nw.String).to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    if dtype in (nw.String, nw.Boolean, nw.Date, nw.Datetime, nw.Duration) or dtype.is_float():
        return column.to_numpy()
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        values = column.to_numpy().astype(np.float64)
        if not are_long(values):
            return values
    return np.fromiter(column.to_list(), dtype=object, count=len(column))


def are_long(integers: Floats) -> bool:
    """Tell whether floats merge some of these integers, as they do the numbers of SIM cards."""
    return bool((np.abs(integers) >= LARGEST_EXACT).any())
