"""How a model takes each column, so that a driver is named as the model knows it."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from hetens._tables.survey import find_cleaner, survey_table
from hetens._utils.types import Floats
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.inspection._explanation import as_read


def find_readings(model: Any, X: Any, names: pd.Index) -> dict[Hashable, tuple[str, Floats | None]]:
    """Return each column's kind and values as the model reads them, or else as we would."""
    table, cleaner = None, find_cleaner([model])
    if hasattr(cleaner, "kinds_"):
        with suppress(ValueError, TypeError):  # it may read a table that earlier steps make
            table = cleaner.read(X, [])
    readings = as_read(survey_table(X, [model]) if table is None else table)
    for name in _categories(model, names.tolist()):
        if readings.get(name, ("",))[0] != "category":
            readings[name] = "category", None
    return readings


def _categories(model: Any, names: list[Hashable]) -> Iterator[Hashable]:
    """Yield those of the columns that it gets which some part of a model takes as categories."""
    names = list(getattr(model, "feature_names_in_", names))
    if getattr(model, "n_features_in_", 0) not in (0, len(names)):
        return
    if hasattr(type(model), "make_cleaner"):
        kinds = getattr(find_cleaner([model]), "kinds_", {})
        yield from (n for n, kind in zip(names, kinds.values(), strict=False) if kind == "category")
    elif isinstance(model, ColumnTransformer):
        header = pd.DataFrame(columns=names)
        for _, part, columns in model.transformers_:
            yield from _categories(part, list(_safe_indexing(header, columns, axis=1).keys()))
    elif isinstance(model, Pipeline):
        for _, step in model.steps:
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


def _parts(model: Any) -> list[Any]:
    """Return the fitted models to which a search, an ensemble or the like hands its table."""
    if isinstance(model, list):
        return model[:1]  # one for each fold
    if (
        isinstance(model, HeterogeneousEnsembleClassifier)
        and model.pool_.preprocessors[0] is not None
    ):
        return model.pool_.preprocessors[:1]
    if hasattr(model, "named_estimators_"):
        return list(model.named_estimators_.values())
    names = ("best_estimator_", "calibrated_classifiers_", "estimator_", "estimator")
    return [getattr(model, name) for name in names if hasattr(model, name)][:1]
