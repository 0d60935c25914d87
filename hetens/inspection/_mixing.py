"""Tables whose rows take each cell from one of two real rows, in the user's own container."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from hetens._utils.types import Indices
from hetens.preprocessing import CleanTable


def stack(first: Any, second: Any) -> Any:
    """Return the rows of two tables that have the same columns, one under the other."""
    if isinstance(first, CleanTable):
        blank = {id(table): np.full(len(table), None) for table in (first, second)}
        unseen = {
            j: np.concatenate([table.unseen.get(j, blank[id(table)]) for table in (first, second)])
            for j in first.unseen | second.unseen
        }
        values = np.vstack([first.values, second.values])
        return replace(first, values=values, unseen=unseen, snapshots=None, customers=None)
    if isinstance(first, pd.DataFrame):
        pairs = ((first.iloc[:, j], second.iloc[:, j]) for j in range(first.shape[1]))
        return _frame([_stack_column(*pair) for pair in pairs], first.columns)
    if isinstance(first, np.ndarray):
        return np.vstack([first, second])
    one, other = (nw.from_native(table, eager_only=True) for table in (first, second))
    columns = {}
    for name in one.columns:
        if one[name].dtype == other[name].dtype != nw.Unknown:
            columns[name] = nw.concat([one.select(name), other.select(name)])[name]
        else:
            both = _stack_column(_to_pandas(one[name]), _to_pandas(other[name]))
            columns[name] = _from_pandas(name, both, one)
    return nw.from_dict(columns, backend=one.implementation).to_native()


def convert(table: Any, like: Any) -> Any:
    """Return a table in the container of another, whose columns it has in the same order."""
    if type(table) is type(like):
        return table
    frame = as_pandas(table)
    if isinstance(like, np.ndarray):
        return frame.to_numpy()
    frame = frame.infer_objects() if isinstance(table, np.ndarray) else frame
    if isinstance(like, pd.DataFrame):
        return frame.set_axis(like.columns, axis=1)
    model = nw.from_native(like, eager_only=True)
    columns = {
        name: _from_pandas(name, frame.iloc[:, j], model) for j, name in enumerate(model.columns)
    }
    return nw.from_dict(columns, backend=model.implementation).to_native()


def mix(table: Any, sources: Indices) -> Any:
    """Return a table whose cell ``[i, j]`` is that of column ``j`` in row ``sources[j, i]``."""
    if isinstance(table, CleanTable):
        unseen = {j: labels[sources[j]] for j, labels in table.unseen.items()}
        return replace(table, values=mix(table.values, sources), unseen=unseen)
    if isinstance(table, np.ndarray):
        return np.take_along_axis(table.T, sources, axis=1).T
    if isinstance(table, pd.DataFrame):
        return _frame(
            [table.iloc[:, j].take(rows) for j, rows in enumerate(sources)], table.columns
        )
    frame = nw.from_native(table, eager_only=True)
    columns = {name: frame[name][rows] for name, rows in zip(frame.columns, sources, strict=True)}
    return nw.from_dict(columns, backend=frame.implementation).to_native()


def cell_codes(table: Any) -> Indices:
    """Return a number for each cell, which is the same for equal cells of a column."""
    frame = as_pandas(table.values if isinstance(table, CleanTable) else table)
    codes = np.column_stack([_factorize(frame.iloc[:, j]) for j in range(frame.shape[1])])
    for j, labels in table.unseen.items() if isinstance(table, CleanTable) else ():
        codes[:, j] -= pd.factorize(labels)[0] + 1
    return codes


def as_pandas(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame | np.ndarray):
        return pd.DataFrame(table)
    frame = nw.from_native(table, eager_only=True)
    return pd.DataFrame({name: _to_pandas(frame[name]) for name in frame.columns})


def _to_pandas(column: "nw.Series[Any]") -> pd.Series:
    """Do without PyArrow, which Polars needs for this."""
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Series(column.cast(nw.String).to_numpy(), dtype="category")
    if column.dtype.is_numeric() or column.dtype in (nw.String, nw.Boolean, nw.Date):
        return pd.Series(column.to_numpy())
    return pd.Series(column.to_list())


def _from_pandas(name: str, column: pd.Series, like: "nw.DataFrame[Any]") -> "nw.Series[Any]":
    backend = nw.get_native_namespace(like)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        return nw.new_series(name, column.to_numpy(), backend=backend)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if infer_dtype(cells).startswith("mixed") and any(isinstance(cell, str) for cell in cells):
        cells = [None if cell is None else str(cell) for cell in cells]
    series = nw.new_series(name, cells, backend=backend)
    is_category = isinstance(column.dtype, pd.CategoricalDtype) and series.dtype == nw.String
    return series.cast(nw.Categorical) if is_category else series


def _factorize(column: pd.Series) -> Indices:
    try:
        return pd.factorize(column)[0]
    except TypeError:  # cells such as lists, which then all count as different
        return np.arange(len(column))


def _stack_column(first: pd.Series, second: pd.Series) -> pd.Series:
    """Join two columns in a type that holds both, since a row or two seldom have the usual one."""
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


def _frame(columns: list[pd.Series], names: pd.Index) -> pd.DataFrame:
    plain = {j: column.reset_index(drop=True) for j, column in enumerate(columns)}
    return pd.DataFrame(plain, copy=False).set_axis(names, axis=1)
