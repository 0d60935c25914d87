"""Refuse rows whose categories a fitted booster would silently misread."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.libraries import library_of
from hetens._members.native import NativeBooster
from hetens._tables.containers import count_rows

_AROUND_ONE = (FixedThresholdClassifier, LabelEncodedClassifier, TunedThresholdClassifierCV)
_AROUND_MANY = (OneVsRestClassifier, StackingClassifier, VotingClassifier)
_N_PROBED = 10


def check_categories(model: object, X: object) -> None:
    if _misreads(model, X, transforms=True):
        raise ValueError(
            "Its booster knows a categorical column by its codes and any other by its values, and "
            "X differs from its training rows in which columns are categorical. Pass a DataFrame "
            "with the dtypes that it was fitted on."
        )


def _misreads(model: Any, X: Any, *, transforms: bool) -> bool:
    if transforms and isinstance(model, Pipeline):
        # The steps may set the types themselves, but run only if the rows would not do as they are.
        if not _misreads(model, X, transforms=False):
            return False
        X = _safe_indexing(X, np.arange(min(count_rows(X), _N_PROBED)))
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X  # a sampler has none
    if inner := _handed_the_rows(model):
        return any(_misreads(part, X, transforms=transforms) for part in inner)
    # A subclass with a method of its own may set the types there.
    library, method = library_of(model), getattr(type(model), "predict_proba", type(model))
    return library.misreads(model, X) and method.__module__.startswith(library.name)


def _handed_the_rows(model: Any) -> list[object]:
    """Return the fitted models in a wrapper that is known not to convert its rows."""
    if isinstance(model, Pipeline):
        return [model.steps[-1][1]]
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    if isinstance(model, NativeBooster):
        return [model.booster]
    if isinstance(model, CalibratedClassifierCV):
        return [fold.estimator for fold in model.calibrated_classifiers_]
    if isinstance(model, _AROUND_MANY):
        return list(model.estimators_)
    if isinstance(model, _AROUND_ONE):
        return [getattr(model, "estimator_", model.estimator)]
    return [model.best_estimator_] if hasattr(model, "best_estimator_") else []
