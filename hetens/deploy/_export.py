"""What both exports need of a model. The reader is asked, so that they cannot disagree with it."""

import re
from collections.abc import Hashable
from numbers import Number
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hetens._rows.labels import require_pos_label
from hetens._tables.kinds import READ_KINDS
from hetens._tables.raw import RawTable
from hetens._tables.table import find_keys
from hetens._utils.filters import warn
from hetens._utils.types import Floats, Table
from hetens.deploy._binning import N_BINS, Feature
from hetens.exceptions import DataWarning
from hetens.preprocessing import CleanTable, TableCleaner

SNAPSHOT = -1  # its position among the inputs
_N_CAST = 1000


class Input(NamedTuple):
    """A column of the user's table. Categories have ``slots``, and numbers ``limits``."""

    name: str
    kind: str
    slots: dict[str, int]
    limits: list[float]


class Export(NamedTuple):
    """The inputs by their columns' positions, and the features by theirs.

    ``nodes`` has a row for each node. It sends a row to ``left`` if its bin is at most ``bin``.
    """

    inputs: dict[int, Input]
    customer: str | None
    features: dict[int, Feature]
    nodes: pd.DataFrame
    base: float


def describe(model: BaseEstimator, needed_by: str) -> Export:
    """Return what an export must compute, or refuse the columns that none can read."""
    check_is_fitted(model)
    require_pos_label(model.classes_, model.pos_label_, needed_by)
    nodes, base = _read_trees(model.booster_)
    features = {i: model._features[i] for i in sorted(set(nodes.feature[~nodes.is_leaf]))}
    if not features:
        raise ValueError("This model gives everyone the same risk, so there is nothing to export.")
    cleaner, inputs, kinds = model.profile_.cleaner, {}, model.column_kinds_
    keys = [*(key for key, kind in cleaner.kinds_.items() if kind in READ_KINDS), *model._texts]
    used = {j: keys[j] for j in sorted({j for f in features.values() for j in f["columns"]})}
    if cleaner.as_of_ is not None and "date" in map(kinds.get, used.values()):
        used[SNAPSHOT], kinds[cleaner.as_of_] = cleaner.as_of_, "date"

    def name_of(key: Hashable) -> str:
        return str(key) if str(keys[0]) in cleaner.get_feature_names_out() else f"x{key}"

    for j, key in used.items():
        if (kind := kinds[key]) == "text":
            fix = f"Drop it, as TableEncoder(kinds={{{key!r}: 'drop'}}) does"
            raise _refusal(key, "holds free text", fix)
        if kind == "number" and _read_cells(cleaner, key, ["36:00:00"])[0] == 1.5:
            raise _refusal(key, "holds durations", "Turn them into numbers, such as days")
        if (seen := model._spellings[j]) is None:
            raise _refusal(key, "holds cells that are no plain text", "Turn them into text")
        if not isinstance(key, str | int) or not name_of(key):
            raise _refusal(key, "has no plain name", "Name it with text")
        if seen and kind != "category":
            fix = "real dates, or in ONNX days since 1970" if kind == "date" else "plain numbers"
            warn(f"The exports misread {key!r} as X wrote it, {seen[0]}. Give {fix}.", DataWarning)
        slots = _number_spellings(cleaner, key, seen) if kind == "category" else {}
        inputs[j] = Input(name_of(key), kind, slots, model._limits[:, j].tolist())
    customer = None if cleaner.id_column_ is None else name_of(cleaner.id_column_)
    return Export(inputs, customer, features, nodes, base)


def _refusal(key: Hashable, fault: str, fix: str) -> ValueError:
    return ValueError(
        f"Column {key!r} {fault}, and cannot be exported. {fix}, and then fit and distill again."
    )


def find_limits(table: CleanTable, n_columns: int) -> Floats:
    """Return what minus and plus infinity are read as, in shape (2, n_columns)."""
    limits = np.repeat([[-np.inf], [np.inf]], n_columns, axis=1)
    is_number = [kind == "number" for kind in table.cleaner.kinds_.values()]
    found = table.cleaner.read(np.where(is_number, limits[:, :1], np.nan), []).values
    np.copyto(limits[:, : table.shape[1]], found, where=~np.isnan(found))
    return limits


def find_spellings(X: Table, cleaner: TableCleaner) -> list[list[str] | None]:
    """Return how each column's categories are written; None if they are not text or numbers.

    For the other columns, and last the snapshot, return the forms that an export would misread.
    """
    raw, table, spellings = RawTable(X), cleaner.read(X, []), list[list[str] | None]()
    keys, columns = find_keys(raw, table), dict(zip(table.names, table.values.T, strict=True))
    columns |= {} if table.snapshots is None else {cleaner.as_of_: table.snapshots}
    for name, values in columns.items():
        cells, values = raw.cells(keys[name])[~np.isnan(values)], values[~np.isnan(values)]
        if name in cleaner.categories_:
            cells = np.asarray(cells, dtype=object)
            is_plain = all(issubclass(t, str | Number | np.bool_) for t in set(map(type, cells)))
            spellings.append(sorted(set(map(str, cells))) if is_plain else None)
        else:
            texts = pd.Series([*map(str, cells[:_N_CAST])], dtype=str)
            cast = pd.to_numeric(texts, errors="coerce").to_numpy(float)
            misread = texts[np.isfinite(cast) & ~np.isclose(cast, values[:_N_CAST])]
            spellings.append([re.sub(r"\d", "#", text.removesuffix(".0")) for text in misread[:1]])
    return spellings


def _number_spellings(cleaner: TableCleaner, name: Hashable, seen: list[str]) -> dict[str, int]:
    """Return the slot of each way to write a category, from 1. Likely respellings are added."""
    texts = {*seen, *cleaner.categories_[name], "true", "false", "y", "n", "t", "f", "1", "0"}
    texts |= {" ".join(text.split()).removesuffix(".0") for text in texts}
    texts |= {text.replace(old, new) for text in texts for old in " -_" for new in " -_"}
    texts |= {f(text) for text in texts for f in (str.lower, str.upper, str.title, str.capitalize)}
    texts |= {f"{text}.0" for text in texts if text.lstrip("-").isdigit()}
    cells = sorted({padded for text in texts for padded in (text, f" {text}", f"{text} ")})
    codes = zip(cells, _read_cells(cleaner, name, cells).tolist(), strict=True)
    return {text: int(code) + 1 for text, code in codes if not np.isnan(code)}


def _read_cells(cleaner: TableCleaner, name: Hashable, cells: list[str] | list[float]) -> Floats:
    """Return the values that these cells would have in one column."""
    columns = {j: cells if key == name else np.nan for j, key in enumerate(cleaner.kinds_)}
    names = pd.Index([*cleaner.kinds_], tupleize_cols=False)
    table = cleaner.read(pd.DataFrame(columns).set_axis(names, axis=1), [])
    return table.values[:, table.names.index(name)]


def _read_trees(booster: BaseEstimator) -> tuple[pd.DataFrame, float]:
    # scikit-learn has no public way to its trees, and skl2onnx does not import beside its newest.
    trees = pd.concat(dict(enumerate(pd.DataFrame(tree.nodes) for (tree,) in booster._predictors)))
    nodes = trees[["left", "right", "value"]].assign(
        is_leaf=trees.is_leaf.astype(bool),
        feature=trees.feature_idx,
        bin=trees.num_threshold.clip(upper=N_BINS).astype(int),
        blank_goes_left=trees.missing_go_to_left,
    )
    return nodes, booster._baseline_prediction.item()
