"""A module for each outside library's peculiarities. None imports its library until it must."""

from typing import Any

from hetens._members.libraries.base import Library
from hetens._members.libraries.catboost import CatBoost
from hetens._members.libraries.lightgbm import LightGBM
from hetens._members.libraries.xgboost import XGBoost

CATBOOST, LIGHTGBM, XGBOOST, SCIKIT_LEARN = CatBoost(), LightGBM(), XGBoost(), Library()
BOOSTERS = {library.name: library for library in (CATBOOST, LIGHTGBM, XGBOOST)}


def library_of(model: Any) -> Library:
    """Return the library of a model, or of its base class; scikit-learn for any other."""
    for kind in type(model).__mro__:
        if library := BOOSTERS.get(kind.__module__.partition(".")[0]):
            return library
    return SCIKIT_LEARN


def is_native(model: Any) -> bool:
    """Tell a ``lightgbm.Booster`` or an ``xgboost.Booster``."""
    is_booster = library_of(model) in (LIGHTGBM, XGBOOST)
    return is_booster and hasattr(model, "predict") and not hasattr(model, "fit")
