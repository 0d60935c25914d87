"""A model from LightGBM's or XGBoost's own interface, as a fitted classifier."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hetens._members.libraries import is_native, library_of
from hetens._members.stand_in import is_numbered
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import resolve_pos_label
from hetens._utils.types import Floats, Table
from hetens._utils.wrappers import thawed


class NativeBooster:
    """A fitted ``lightgbm.Booster`` or ``xgboost.Booster``, with the labels that it lacks.

    The ensemble puts this around each such member. A booster that stopped early predicts with the
    trees up to its best round.

    Parameters
    ----------
    booster : lightgbm.Booster or xgboost.Booster
        Its objective must give probabilities.
    classes : array-like of shape (n_classes,)
        The labels that it learnt as 0, 1, and so on.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    """

    def __init__(self, booster: object, classes: ArrayLike) -> None:
        self.booster = booster
        self.classes_ = np.asarray(classes)

    def __repr__(self) -> str:
        return f"NativeBooster({library_of(self.booster).name}, {self.classes_.tolist()})"

    def predict_proba(self, X: Table) -> Floats:
        """Return probabilities, with columns in the order of ``classes_``."""
        output = library_of(self.booster).native_probabilities(self.booster, X)
        output = np.asarray(output, dtype=np.float64)
        return np.column_stack([1 - output, output]) if output.ndim == 1 else output


def as_classifier(name: str, member: BaseEstimator, rows: LabelledRows) -> BaseEstimator:
    """Give a native booster its labels, and return any other member as it is."""
    booster = thawed(member)
    if not is_native(booster):
        return member
    if is_numbered(rows.classes) or resolve_pos_label(rows.classes) is not None:
        return NativeBooster(booster, rows.classes)
    if rows.pos_label is None:
        fix = "Name the class that it learnt as 1 with pos_label"
        raise ValueError(
            f"Member {name!r} is a native booster, which does not know the labels "
            f"{rows.classes.tolist()}. {fix if len(rows.classes) == 2 else 'Number them from 0'}."
        )
    return NativeBooster(booster, rows.classes if rows.positive else rows.classes[::-1])
