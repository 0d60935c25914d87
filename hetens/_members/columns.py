"""Hand a fitted model the columns that it learnt from, by name."""

from collections.abc import Hashable

from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from hetens._members.libraries import library_of
from hetens._members.native import NativeBooster
from hetens._tables.containers import column_names, select_columns
from hetens._utils.types import Table
from hetens._utils.wrappers import steps, thawed

# The name of each column, and its position in the table that the ensemble was fitted on.
Columns = list[tuple[Hashable, int]]


def find_columns(model: BaseEstimator, X: Table) -> Columns | None:
    """Return the model's columns in its own order, or None if it takes ``X`` as it is."""
    reader, given = _first_reader(model), column_names(X)
    fitted = library_of(reader).columns(reader)
    if not fitted or given is None:
        return None
    names = [str(column) for column in given]
    # LightGBM, and any wrapper around it, remembers a space as an underscore.
    positions = {name.replace(" ", "_"): position for position, name in enumerate(names)}
    positions |= {name: position for position, name in enumerate(names)}
    missing = [name for name in fitted if name not in positions]
    # LightGBM makes up names for an array, and a table made from an array has numbers for names.
    if missing == fitted and (fitted[0] == "Column_0" or all(map(str.isdigit, names))):
        return None
    if missing:
        raise ValueError(f"It was fitted on the columns {missing}, which X lacks. Add them.")
    found = [positions[name] for name in fitted]
    is_whole = names == fitted or found == list(range(len(given)))
    return None if is_whole else [(given[position], position) for position in found]


def pick_columns(X: Table, columns: Columns | None) -> Table:
    if columns is None:
        return X
    names, positions = map(list, zip(*columns, strict=True))
    if column_names(X) is None:
        return _safe_indexing(X, positions, axis=1)
    return select_columns(X, names)


def _first_reader(model: BaseEstimator) -> BaseEstimator:
    """Return the part that knows the names, since not every wrapper passes them on."""
    if isinstance(model, NativeBooster):
        return model.booster
    if (first := steps(thawed(model))[0]) is not model:
        return _first_reader(first)
    if hasattr(model, "best_estimator_") and not hasattr(model, "feature_names_in_"):
        return _first_reader(model.best_estimator_)
    return model
