"""Split rows into the segments that ``by`` names."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._rows.alignment import check_same_order
from hetens._tables.cells import quote
from hetens._tables.containers import count_rows
from hetens._tables.raw import RawTable
from hetens._utils.types import Indices, Table

_BLANK = "(blank)"
_ALWAYS_TAKEN = 20  # segments, however few rows each has


def find_segments(X: Table, by: ArrayLike) -> dict[Hashable, Indices]:
    """Return the rows of each segment, in sorted order. Blanks make a last one of their own."""
    columns = [_with_blanks(values) for values in _columns(X, by)]
    positions = pd.Series(np.arange(count_rows(X)))
    groups = positions.groupby(columns if columns[1:] else columns[0], observed=True)
    if groups.ngroups > max(_ALWAYS_TAKEN, len(positions) / 2):
        raise ValueError(
            f"by makes {groups.ngroups} segments of {len(positions)} rows. Give values that many "
            "customers share, such as bands of a number: by=pd.qcut(values, 4)."
        )
    return {name: rows.to_numpy() for name, rows in groups}


def _columns(X: Table, by: ArrayLike) -> list[ArrayLike]:
    if len(getattr(by, "shape", ())) == 2 and count_rows(by) == count_rows(X):
        raw = RawTable(by)
        return [raw.labels(key) for key in raw.keys]
    if isinstance(by, list | tuple) and 0 < len(by) < min(count_rows(X), _ALWAYS_TAKEN):
        return [_column(X, one) for one in by]
    return [_column(X, by)]


def _column(X: Table, by: ArrayLike) -> ArrayLike:
    n_rows = count_rows(X)
    if (shape := np.shape(by)) == (n_rows,):
        check_same_order(X=X, by=by)
        return by
    if not isinstance(by, Hashable):
        raise ValueError(
            f"by has shape {shape}, but there are {n_rows} rows. Give each row's segment, or the "
            "name of a column."
        )
    raw = RawTable(X)
    if by not in (*raw.keys, *raw.levels):
        raise ValueError(
            f"by names {quote([by])}, but X's columns are {quote([*raw.keys], 30)}. "
            "Name one of those, or give each row's segment."
        )
    return raw.labels(by)


def _with_blanks(values: ArrayLike) -> pd.Categorical:
    cells = pd.Categorical(pd.Series(values))
    named = [name for name in cells.categories if str(name).strip() not in ("", _BLANK)]
    return cells.set_categories(named).add_categories(_BLANK).fillna(_BLANK)
