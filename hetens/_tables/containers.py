"""Tables in whatever container the user gives."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeGuard

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import sparray, spmatrix

from hetens._utils.types import Table


def check_table(X: Table, n_rows: int | None = None) -> Any:
    """Return ``X`` in the user's own container, unless its rows cannot be picked out of that."""
    X = _join_batches(X)
    if isinstance(X, sparray | spmatrix):
        X = X if X.format in ("csr", "csc") else X.tocsr()
    elif as_frame(X) is None and not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    if isinstance(X, str | dict) or getattr(X, "shape", None) == ():
        raise TypeError(f"X must be a table, an array or a list of rows, not {X!r:.60}.")
    if n_rows is not None and count_rows(X) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {n_rows}. "
            "Give one label per row."
        )
    return X


def as_table(X: Table) -> Any:
    """Return records as a DataFrame, Arrow's batches as its table, and all else as it is."""
    if isinstance(X, np.ndarray) and X.dtype.names:
        return pd.DataFrame(X)
    return pd.DataFrame(list(X)) if is_records(X) else _join_batches(X)


def is_records(X: object) -> TypeGuard[Sequence[Mapping]]:
    """Tell a list of dicts, as JSON gives it."""
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Mapping)


def _join_batches(X: Table) -> Table:
    if (arrow := nw.dependencies.get_pyarrow()) is None:
        return X
    if isinstance(X, list | tuple) and len(X) and isinstance(X[0], arrow.RecordBatch):
        return arrow.Table.from_batches(X)
    return arrow.table(X) if isinstance(X, arrow.RecordBatch | arrow.RecordBatchReader) else X


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def column_names(X: Table) -> list[Hashable] | None:
    frame = as_frame(X)
    return None if frame is None else list(frame.columns)


def select_columns(X: Table, names: list[Hashable]) -> Any:
    """Return these columns of a frame, in its own container."""
    return X[names] if isinstance(X, pd.DataFrame) else as_frame(X).select(names).to_native()


def as_frame(X: Table) -> Any:
    """Return a pandas frame as it is, any other frame through Narwhals, and else None."""
    # Narwhals has no type for a pandas column of mixed objects, which dirty exports are.
    frame = X if isinstance(X, pd.DataFrame | np.ndarray) else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Call its collect() first.")
    return frame if isinstance(frame, pd.DataFrame | nw.DataFrame) else None


def copy_table(X: Table) -> Any:
    """Return a copy for code that may write into its input, which others still have to read."""
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    frame = as_frame(X)
    return frame.clone().to_native() if isinstance(frame, nw.DataFrame) else deepcopy(X)
