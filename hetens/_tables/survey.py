"""Read a table that goes to a user's own models: only to know it, so without a complaint."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from hetens._tables.categories import RARE, keep_categories
from hetens._tables.cleaner import TableCleaner
from hetens._tables.table import CleanTable

MAX_SURVEYED_COLUMNS = 2000


def survey_table(X: Any, models: Iterable[Any] = ()) -> CleanTable | None:
    """Return what can be read of ``X``; None if it is sparse, very wide or no table.

    If any of the ``models``, or a part of one, reads raw tables, its settings are used.
    """
    shape = getattr(X, "shape", None)
    if isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple | np.ndarray):
        shape = (len(X), len(X[0]))
    if sparse.issparse(X) or shape is None or len(shape) != 2 or shape[1] > MAX_SURVEYED_COLUMNS:
        return None
    for cleaner in (*islice(_cleaners(models), 1), TableCleaner()):
        # Settings may be for a table that earlier steps make, and a model may take ragged rows.
        with suppress(ValueError, TypeError):
            return _without_rare(cleaner._learn(X, [], is_strict=False))
    return None


def _cleaners(models: Iterable[Any]) -> Iterator[TableCleaner]:
    for model in models:
        if hasattr(type(model), "make_cleaner"):
            yield model.make_cleaner()
        elif hasattr(model, "get_params") and not isinstance(model, type):
            yield from _cleaners(v for name, v in model.get_params().items() if "__" not in name)


def _without_rare(table: CleanTable) -> CleanTable:
    cleaner = table.cleaner
    # Rare categories, such as surnames, are data about single rows, which nothing here needs.
    readings = dict(zip(cleaner.kinds_, cleaner._columns, strict=True))
    for name, kind, values in zip(table.names, table.kinds, table.values.T, strict=True):
        if kind == "category":
            counts = np.bincount(values[~np.isnan(values)].astype(np.intp))
            readings[name] = keep_categories(readings[name], np.flatnonzero(counts > RARE).tolist())
        readings[name].pop("strays", None)
    cleaner._adopt(cleaner._names, list(readings.values()), cleaner.customer_id_)
    return table
