"""Which values of a column raise the risk, told as the model reads that column."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from hetens._tables.categories import RARE
from hetens._tables.cleaner import TableCleaner
from hetens._tables.reader import TableReader
from hetens._tables.reasons import show_value
from hetens._tables.survey import find_cleaner, survey_table
from hetens._utils.types import Floats, Table
from hetens._utils.wrappers import named_steps, wrapped
from hetens.ensemble import HeterogeneousEnsembleClassifier

_MONOTONE = 0.5  # the rank correlation from which a number has one direction


def find_readings(
    model: object, X: Table, names: pd.Index
) -> dict[Hashable, tuple[str, Floats | None]]:
    """Return each column's kind and values as the model reads them, or else as we would."""
    table, cleaner = None, find_cleaner([model])
    if hasattr(cleaner, "kinds_"):
        with suppress(ValueError, TypeError):  # it may read a table that earlier steps make
            table = cleaner.read(X, [])
    readings: dict[Hashable, tuple[str, Floats | None]] = {}
    if (table := survey_table(X, [model]) if table is None else table) is not None:
        for name, kind, values in zip(table.names, table.kinds, table.values.T, strict=True):
            # Beside a snapshot column, a date is read as its age, which runs the other way.
            is_age = kind == "date" and table.cleaner.as_of_ is not None
            readings[name] = kind, (-1 if is_age else 1) * values
    for name in _categories(model, names.tolist()):
        if readings.get(name, ("",))[0] != "category":
            readings[name] = "category", None
    return readings


def _categories(model: BaseEstimator, names: list[Hashable]) -> Iterator[Hashable]:
    """Yield those of the columns that it gets which some part of a model takes as categories."""
    names = list(getattr(model, "feature_names_in_", names))
    if getattr(model, "n_features_in_", 0) not in (0, len(names)):
        return
    if isinstance(model, TableCleaner | TableReader):
        kinds = getattr(find_cleaner([model]), "kinds_", {})
        yield from (n for n, kind in zip(names, kinds.values(), strict=False) if kind == "category")
    elif isinstance(model, ColumnTransformer):
        header = pd.DataFrame(columns=names)
        for _, part, columns in model.transformers_:
            yield from _categories(part, list(_safe_indexing(header, columns, axis=1).keys()))
    elif steps := named_steps(model):
        for _, step in steps:
            yield from _categories(step, names)
            names = [] if isinstance(step, ColumnTransformer) else names  # which reorders them
    elif hasattr(model, "categories_"):
        yield from names
    elif (flags := getattr(model, "is_categorical_", None)) is not None:
        yield from (name for name, flag in zip(names, flags, strict=True) if flag)
    elif hasattr(model, "get_cat_feature_indices") and len(model.feature_names_) == len(names):
        yield from (names[j] for j in model.get_cat_feature_indices())
    else:
        for part in _parts(model):
            yield from _categories(part, names)


def _parts(model: BaseEstimator) -> list[BaseEstimator]:
    """Return the fitted models to which a search, an ensemble or the like hands its table."""
    if not isinstance(model, HeterogeneousEnsembleClassifier):
        return wrapped(model)
    if (preprocessor := model.pool_.preprocessors[0]) is not None:
        return [preprocessor]
    return [m[0] if isinstance(m, list) else m for m in model.named_estimators_.values()]


def _worst_category(effects: Floats, cells: pd.Series, codes: Floats | None) -> str:
    """Name the category whose mean effect is greatest, once chance is allowed for."""
    shown = cells.astype(object).map(show_value).to_numpy()
    # The spellings that the model takes for one category count as one.
    keys = pd.factorize(cells.astype(str).where(shown != "blank", ""))[0]
    keys = keys if codes is None else np.where(np.isnan(codes), -1 - keys, codes)
    groups = pd.Series(effects).groupby(keys)
    means, sizes = groups.mean(), groups.size()
    scatter = np.sum((effects - groups.transform("mean")) ** 2) / max(sizes.sum() - len(sizes), 1)
    bounds = (means - np.sqrt(scatter / sizes))[means > 0]
    if bounds.empty:
        return ""
    common = bounds[sizes[bounds.index] > RARE]
    worst = pd.Series(shown[keys == (bounds if common.empty else common).idxmax()]).mode()[0]
    return "blank" if worst == "blank" else repr(worst)


def direction(effects: Floats, cells: pd.Series, kind: str, numbers: Floats | None) -> str:
    if not kind and cells.dtype.kind in "iuf" and cells.nunique() > 1:
        kind, numbers = "number", cells.to_numpy(dtype=float, na_value=np.nan)
    if kind == "category" or numbers is None:
        return _worst_category(effects, cells, numbers)
    known = ~np.isnan(numbers)
    if effects[~known].sum() > effects[known].clip(0).sum():
        return "blank"
    ranks = pd.Series(numbers[known]).rank().to_numpy()
    if kind == "text" or not known.any() or not np.ptp(ranks) or not np.ptp(effects[known]):
        return ""
    slope = np.corrcoef(ranks, effects[known])[0, 1]
    words = ("earlier", "later") if kind == "date" else ("lower", "higher")
    return "mixed" if abs(slope) < _MONOTONE else words[int(slope > 0)]
