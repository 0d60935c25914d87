"""Tables in whatever container the user gives."""

from copy import deepcopy
from typing import Any

import numpy as np
from scipy.sparse import issparse


def check_table(X: Any, n_rows: int | None = None) -> Any:
    """Return ``X`` in the user's own container, unless its rows cannot be picked out of that."""
    if issparse(X):
        X = X if X.format in ("csr", "csc") else X.tocsr()
    elif not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    if isinstance(X, str | dict) or getattr(X, "shape", None) == ():
        raise TypeError(f"X must be a table, an array or a list of rows, not {X!r:.60}.")
    if n_rows is not None and count_rows(X) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {n_rows}. "
            "Give one label per row."
        )
    return X


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def column_names(X: Any) -> list[Any] | None:
    # The `columns` of a PyArrow table are its data.
    names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", None)
    return None if names is None else list(names)


def copy_table(X: Any) -> Any:
    """Return a copy for code that may write into its input, which others still have to read."""
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    return X if hasattr(type(X), "column_names") else deepcopy(X)  # PyArrow's cannot be changed
