"""Refuse rows whose categories a fitted booster would silently misread."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import _safe_indexing

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.libraries import library_of
from hetens._members.native import NativeBooster
from hetens._tables.containers import count_rows
from hetens._utils.types import Table
from hetens._utils.wrappers import input_of_last_step, named_steps, wrapped

# The wrappers that are known not to convert their rows.
_HANDING_ON = (
    *(CalibratedClassifierCV, FixedThresholdClassifier, TunedThresholdClassifierCV),
    *(OneVsRestClassifier, StackingClassifier, VotingClassifier),
    *(FrozenEstimator, LabelEncodedClassifier),
)
_N_PROBED = 10


def check_categories(model: BaseEstimator, X: Table) -> None:
    if _misreads(model, X, transforms=True):
        raise ValueError(
            "Its booster knows a categorical column by its codes and any other by its values, and "
            "X differs from its training rows in which columns are categorical. Pass a DataFrame "
            "with the dtypes that it was fitted on."
        )


def _misreads(model: BaseEstimator, X: Table, *, transforms: bool) -> bool:
    if transforms and named_steps(model):
        # The steps may set the types themselves, but run only if the rows would not do as they are.
        if not _misreads(model, X, transforms=False):
            return False
        X = input_of_last_step(model, _safe_indexing(X, np.arange(min(count_rows(X), _N_PROBED))))
    if isinstance(model, _HANDING_ON) or named_steps(model) or hasattr(model, "best_estimator_"):
        return any(_misreads(part, X, transforms=transforms) for part in wrapped(model))
    model = model.booster if isinstance(model, NativeBooster) else model
    library = library_of(model)
    if not library.misreads(model, X):
        return False
    # A subclass with a method of its own may set the types there.
    usual = getattr(library.load(), library.classifier).predict_proba
    return getattr(type(model), "predict_proba", usual) is usual
