"""A module for each outside library's peculiarities. None imports its library until it must."""

from hetens._members.libraries.base import Library
from hetens._members.libraries.catboost import CatBoost
from hetens._members.libraries.lightgbm import LightGBM
from hetens._members.libraries.xgboost import XGBoost

CATBOOST, LIGHTGBM, XGBOOST, SCIKIT_LEARN = CatBoost(), LightGBM(), XGBoost(), Library()


def library_of(model: object) -> Library:
    """Return the library of a model, or of its base class; scikit-learn for any other."""
    return next((lib for lib in (CATBOOST, LIGHTGBM, XGBOOST) if lib.owns(model)), SCIKIT_LEARN)


def is_native(model: object) -> bool:
    """Tell a ``lightgbm.Booster`` or an ``xgboost.Booster``."""
    is_booster = library_of(model) in (LIGHTGBM, XGBOOST)
    return is_booster and hasattr(model, "predict") and not hasattr(model, "fit")
