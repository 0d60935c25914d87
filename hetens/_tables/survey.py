"""Read a table that goes to a user's own models: only to know it, so without a complaint."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse
from sklearn.base import clone

from hetens._tables.cleaner import TableCleaner
from hetens._tables.containers import is_records
from hetens._tables.customers import Customers, number_customers
from hetens._tables.kinds import READ_KINDS
from hetens._tables.raw import RawTable
from hetens._tables.reader import TableReader
from hetens._tables.table import CleanTable
from hetens._utils.types import Table

MAX_SURVEYED_COLUMNS = 2000


def survey_table(X: Table, models: Iterable[object] = ()) -> CleanTable | None:
    """Return what can be read of ``X``; None if it is sparse, very wide or no table.

    If any of the ``models``, or a part of one, reads raw tables, its settings are used.
    """
    if not _is_readable(X):
        return None
    for cleaner in (find_cleaner(models), TableCleaner()):
        # Settings may be for a table that earlier steps make, and a model may take ragged rows.
        with suppress(ValueError, TypeError):
            return cleaner.make_cleaner().survey(X)
    return None


def find_customers(X: Table, model: object = None) -> Customers | None:
    """Return who the rows of ``X`` are; None if no column or named index says.

    What a fitted ``model`` has decided holds, however few the rows: its ID is the customer, and
    none of its features is.
    """
    if not _is_readable(X):
        return None
    try:
        raw, cleaner = RawTable(X), find_cleaner([model])
    except (ValueError, TypeError):  # a model may take ragged rows
        return None
    key = getattr(cleaner, "id_column_", None)
    if key not in (*raw.keys, *raw.levels):
        features = {
            k: kind for k, kind in getattr(cleaner, "kinds_", {}).items() if kind in READ_KINDS
        }
        if raw.keys.keys() <= features.keys() and not raw.levels:
            return None
        kinds = {k: kind for k, kind in (features | (cleaner.kinds or {})).items() if k in raw.keys}
        as_of = cleaner.as_of if cleaner.as_of in raw.keys else None
        table = survey_table(X, [clone(cleaner).set_params(kinds=kinds, as_of=as_of)])
        key = None if table is None else table.cleaner.id_column_
    return None if key is None else number_customers(raw.labels(key))


def find_cleaner(models: Iterable[object]) -> TableCleaner:
    """Return the first cleaner in these models, fitted if they are; else a plain one."""
    return next(_cleaners(models), TableCleaner())


def _cleaners(models: Iterable[object]) -> Iterator[TableCleaner]:
    for model in models:
        state = getattr(model, "__dict__", {})
        if isinstance(model, TableCleaner):
            yield model
        elif state.get("profile_"):
            yield state["profile_"].cleaner
        elif fitted := [state[name] for name in ("cleaner_", "best_estimator_") if name in state]:
            yield from _cleaners(fitted)
        elif isinstance(model, TableReader):
            yield model.make_cleaner()
        elif hasattr(model, "get_params") and not isinstance(model, type):
            yield from _cleaners(v for name, v in model.get_params().items() if "__" not in name)


def _is_readable(X: Table) -> bool:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if is_records(X):
        shape = len(X), len(set().union(*X))
    elif isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple | np.ndarray):
        shape = len(X), len(X[0])
    return not sparse.issparse(X) and len(shape) == 2 and 0 < shape[1] <= MAX_SURVEYED_COLUMNS
