"""Tables whose rows take each cell from one of two real rows, in the user's own container."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from hetens.preprocessing import CleanTable

Positions = NDArray[np.intp]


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
    return nw.concat([nw.from_native(table) for table in (first, second)]).to_native()


def mix(table: Any, sources: Positions) -> Any:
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


def cell_codes(table: Any) -> Positions:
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
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})


def _factorize(column: pd.Series) -> Positions:
    try:
        return pd.factorize(column)[0]
    except TypeError:  # cells such as lists, which then all count as different
        return np.arange(len(column))


def _stack_column(first: pd.Series, second: pd.Series) -> pd.Series:
    if isinstance(first.dtype, pd.CategoricalDtype) and first.dtype != second.dtype:
        return pd.Series(union_categoricals([first, second.astype("category")], ignore_order=True))
    return pd.concat([first, second])


def _frame(columns: list[pd.Series], names: pd.Index) -> pd.DataFrame:
    plain = {j: column.reset_index(drop=True) for j, column in enumerate(columns)}
    return pd.DataFrame(plain, copy=False).set_axis(names, axis=1)
