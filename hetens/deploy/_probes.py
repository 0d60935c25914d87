"""What an export must know of the reader, found by asking it, so that the two cannot disagree."""

from collections.abc import Hashable
from numbers import Number

import numpy as np
import pandas as pd

from hetens._tables.raw import RawTable
from hetens._utils.types import Floats, Table
from hetens.preprocessing import CleanTable, TableCleaner


def read_cells(cleaner: TableCleaner, name: Hashable, cells: list[str] | list[float]) -> Floats:
    """Return the values that these cells would have in one column."""
    columns = {j: cells if key == name else np.nan for j, key in enumerate(cleaner.kinds_)}
    names = pd.Index([*cleaner.kinds_], tupleize_cols=False)
    table = cleaner.read(pd.DataFrame(columns).set_axis(names, axis=1), [])
    return table.values[:, table.names.index(name)]


def find_limits(table: CleanTable, n_columns: int) -> Floats:
    """Return what minus and plus infinity are read as, in shape (2, n_columns)."""
    limits = np.repeat([[-np.inf], [np.inf]], n_columns, axis=1)
    numbers = np.flatnonzero([kind == "number" for kind in table.kinds])
    if len(numbers):
        kinds = table.cleaner.kinds_.values()
        cells = [[end if kind == "number" else np.nan for kind in kinds] for end in limits[:, 0]]
        found = table.cleaner.read(np.array(cells), []).values[:, numbers]
        limits[:, numbers] = np.where(np.isnan(found), limits[:, numbers], found)
    return limits


def find_keys(raw: RawTable, table: CleanTable) -> dict[Hashable, Hashable]:
    """Return each column's key in ``raw``, by that in fit. Where one had no names, they differ."""
    if raw.names is not None and {*table.names} <= {*raw.names}:
        return {key: key for key in raw.keys}
    return dict(zip(table.cleaner.kinds_, raw.keys, strict=False))


def find_spellings(X: Table, table: CleanTable) -> list[list[str] | None]:
    """Return how each column's categories are written; None if they are not text or numbers."""
    raw, spellings = RawTable(X), list[list[str] | None]()
    keys = find_keys(raw, table)
    for name, kind, values in zip(table.names, table.kinds, table.values.T, strict=True):
        known = ~np.isnan(values) & (kind == "category")
        cells = np.asarray(raw.cells(keys[name])[known], dtype=object)
        is_plain = all(issubclass(t, str | Number | np.bool_) for t in set(map(type, cells)))
        spellings.append(sorted(set(map(str, cells))) if is_plain else None)
    return spellings


def number_spellings(cleaner: TableCleaner, name: Hashable, seen: list[str]) -> dict[str, int]:
    """Return the slot of each way to write a category, from 1. Likely respellings are added."""
    texts = {*seen, *cleaner.categories_[name], "true", "false", "y", "n", "t", "f", "1", "0"}
    texts |= {" ".join(text.split()).removesuffix(".0") for text in texts}
    texts |= {text.replace(old, new) for text in texts for old in " -_" for new in " -_"}
    texts |= {case(text) for text in texts for case in (str.lower, str.upper, str.title)}
    texts |= {text.capitalize() for text in texts}
    texts |= {f"{text}.0" for text in texts if text.lstrip("-").isdigit()}
    cells = sorted({padded for text in texts for padded in (text, f" {text}", f"{text} ")})
    codes = zip(cells, read_cells(cleaner, name, cells).tolist(), strict=True)
    return {text: int(code) + 1 for text, code in codes if not np.isnan(code)}
