"""Take a table of any kind apart into columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from hetens._tables.cells import LARGEST_EXACT, Cells, quote
from hetens._tables.containers import as_frame

MAX_SPARSE_CELLS = 100_000_000

Key: TypeAlias = Any  # a column's name, which pandas lets be any hashable, or its position


class RawTable:
    """A user's table, whose columns are converted only when they are asked for."""

    def __init__(self, X: Any) -> None:
        frame = as_frame(X)
        self.names: list[Key] | None = None
        if frame is None:
            frame = _as_array(X)
        elif 0 in frame.shape:
            raise ValueError(f"X has shape {frame.shape}. Give at least one row and one column.")
        else:
            self.names = list(frame.columns)
            _refuse_repeats(self.names)
        self._frame = frame
        self.n_rows, self.n_columns = frame.shape

    def column(self, position: int) -> Cells:
        if self.names is None:
            return self._frame[:, position]
        if isinstance(self._frame, nw.DataFrame):
            return _from_narwhals(self._frame.get_column(self.names[position]))
        name = self.names[position]
        is_plain = isinstance(name, str) and self._frame.columns.nlevels == 1
        return _from_pandas(self._frame[name] if is_plain else self._frame.iloc[:, position])


def with_column(X: Any, key: Key, cells: pd.Series) -> Any:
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


def _refuse_repeats(names: Sequence[Key]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has several columns named {quote(repeated)}. Rename or drop them.")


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


def _from_pandas(column: pd.Series) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return column.array
    if dtype.kind in "iuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return column.to_numpy(dtype=object) if dtype.kind != "f" and _rounds(values) else values
    if dtype.kind == "M" and not isinstance(dtype, np.dtype):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
    return column.to_numpy() if isinstance(dtype, np.dtype) else column.array


def _from_narwhals(column: Any) -> Cells:
    dtype = column.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.cast(nw.String).to_numpy())
    if dtype in (nw.String, nw.Boolean, nw.Date, nw.Datetime, nw.Duration):
        return column.to_numpy()
    if dtype.is_float():
        return column.to_numpy()
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        values = column.to_numpy().astype(np.float64)
        if not _rounds(values):
            return values
    return np.fromiter(column.to_list(), dtype=object, count=len(column))


def _rounds(integers: NDArray[np.float64]) -> bool:
    """Tell whether floats merge some of these integers, as they do the numbers of SIM cards."""
    return bool((np.abs(integers) >= LARGEST_EXACT).any())
