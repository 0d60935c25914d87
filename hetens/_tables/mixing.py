"""Tables whose rows take each cell from one of two real rows, in the user's own container."""

from collections.abc import Hashable
from contextlib import suppress
from itertools import compress
from types import ModuleType
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.stable.v2.typing import IntoDataFrame
from pandas.api.types import infer_dtype, is_numeric_dtype
from scipy.sparse import issparse

from hetens._tables.containers import as_frame, as_table, check_table
from hetens._tables.table import CleanTable
from hetens._utils.types import Indices, Table

Mixable: TypeAlias = CleanTable | np.ndarray | pd.DataFrame | IntoDataFrame
Column: TypeAlias = pd.Series | nw.Series[Any]


def check_dense(X: Table, name: str) -> Mixable:
    X = as_table(X)
    X = np.array(X, dtype=object) if isinstance(X, list | tuple) else check_table(X)
    if issparse(X) or len(X.shape) != 2 or 0 in X.shape:
        raise ValueError(
            f"{name} must be a dense table with rows and columns, not a {type(X).__name__} of "
            f"shape {X.shape}. For one customer, pass X.iloc[[i]]; for sparse data, X.toarray()."
        )
    return X


def as_records(table: pd.DataFrame) -> list[dict[Hashable, object]]:
    rows = zip(table.to_dict("records"), table.notna().to_numpy(), strict=True)
    return [dict(compress(row.items(), is_given)) for row, is_given in rows]


def stack(first: Mixable, second: Mixable) -> Mixable:
    """Return the rows of two tables that have the same columns, one under the other."""
    if isinstance(first, CleanTable) and isinstance(second, CleanTable):
        unseen = {
            j: np.concatenate([t.unseen.get(j, np.full(len(t), None)) for t in (first, second)])
            for j in first.unseen | second.unseen
        }
        bags = {j: np.concatenate([first.bags[j], second.bags[j]]) for j in first.bags}
        values = np.vstack([first.values, second.values])
        return CleanTable(values, first.cleaner, unseen, bags=bags)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.vstack([first, second])
    return _assemble([*map(_stack_column, _columns(first), _columns(second))], first)


def convert(table: Mixable, like: Mixable) -> Mixable:
    """Return a table in the container of another, whose columns it has in the same order."""
    if type(table) is type(like):
        return table
    frame = as_pandas(table)
    if isinstance(like, np.ndarray):
        return frame.to_numpy()
    frame = frame.infer_objects() if isinstance(table, np.ndarray) else frame
    return _assemble(_columns(frame), like)


def mix(table: Mixable, sources: Indices) -> Mixable:
    """Return a table whose cell ``[i, j]`` is that of column ``j`` in row ``sources[j, i]``."""
    if isinstance(table, CleanTable):
        unseen = {j: labels[sources[j]] for j, labels in table.unseen.items()}
        bags = {j: cells[sources[j]] for j, cells in table.bags.items()}
        values = np.take_along_axis(table.values.T, sources, 1).T
        return CleanTable(values, table.cleaner, unseen, bags=bags)
    if isinstance(table, np.ndarray):
        return np.take_along_axis(table.T, sources, axis=1).T
    pairs = zip(_columns(table), sources, strict=True)
    return _assemble([c.take(i) if isinstance(c, pd.Series) else c[i] for c, i in pairs], table)


def cell_codes(table: Mixable) -> Indices:
    """Return a number for each cell, which is the same for equal cells of a column."""
    frame = as_pandas(table.values if isinstance(table, CleanTable) else table)
    codes = np.column_stack([_factorize(column) for _, column in frame.items()])
    if isinstance(table, CleanTable):
        for j, cells in (table.unseen | table.bags).items():
            codes[:, j] += (len(table) + 1) * (pd.factorize(cells)[0] + 1)
    return codes


def as_pandas(table: Mixable) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame | np.ndarray):
        return pd.DataFrame(table)
    return pd.DataFrame({column.name: _to_pandas(column) for column in _columns(table)})


def _columns(table: Mixable) -> list[Column]:
    if isinstance(table, pd.DataFrame):
        return [column for _, column in table.items()]
    return list(as_frame(table).iter_columns())


def _assemble(columns: list[Column], like: Mixable) -> Mixable:
    """Return a table of these columns, with the names and in the container of another."""
    frame = as_frame(like)
    if isinstance(frame, pd.DataFrame):
        plain = {j: pd.Series(column).reset_index(drop=True) for j, column in enumerate(columns)}
        return pd.DataFrame(plain, copy=False).set_axis(frame.columns, axis=1)
    backend = nw.get_native_namespace(frame)
    series = [_from_pandas(c, backend) if isinstance(c, pd.Series) else c for c in columns]
    return nw.from_dict(dict(zip(frame.columns, series, strict=True)), backend=backend).to_native()


def _to_pandas(column: Column) -> pd.Series:
    """Do without PyArrow, which Polars needs for this."""
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Series(column.cast(nw.String).to_numpy(), dtype="category")
    if column.dtype.is_numeric() or column.dtype in (nw.String, nw.Boolean, nw.Date):
        return pd.Series(column.to_numpy())
    return pd.Series(column.to_list())


def _from_pandas(column: pd.Series, backend: ModuleType) -> Column:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        return nw.new_series("", column.to_numpy(), backend=backend)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if infer_dtype(cells).startswith("mixed") and any(isinstance(cell, str) for cell in cells):
        cells = [None if cell is None else str(cell) for cell in cells]
    series = nw.new_series("", cells, backend=backend)
    is_category = isinstance(column.dtype, pd.CategoricalDtype) and series.dtype == nw.String
    return series.cast(nw.Categorical) if is_category else series


def _factorize(column: pd.Series) -> Indices:
    try:
        return pd.factorize(column)[0]
    except TypeError:  # cells such as lists, which then all count as different
        return np.arange(len(column))


def _stack_column(first: Column, second: Column) -> Column:
    """Join two columns in a type that holds both, since a row or two seldom have the usual one."""
    if not (isinstance(first, pd.Series) and isinstance(second, pd.Series)):
        if first.dtype == second.dtype != nw.Unknown:
            with suppress(ValueError):  # Arrow has several types of text, and joins no two
                return nw.concat([first.to_frame(), second.to_frame()])[first.name]
        first, second = _to_pandas(first), _to_pandas(second)
    if first.dtype == second.dtype:
        return pd.concat([first, second])
    both = pd.concat([first.astype(object), second.astype(object)])
    typed = [part.dtype for part in (first, second) if part.notna().any()]
    if kinds := [dtype.categories for dtype in typed if isinstance(dtype, pd.CategoricalDtype)]:
        known = dict.fromkeys([*kinds[0], *both.dropna()])
        return both.astype(pd.CategoricalDtype(pd.Index([*known], tupleize_cols=False)))
    both = both.where(both.notna(), np.nan)
    if any(map(is_numeric_dtype, typed)):
        with suppress(ValueError, TypeError):
            return both.astype(np.float64)
    return both.infer_objects()
