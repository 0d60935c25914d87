"""Checks on the arguments that several inspections take."""

import numpy as np
from sklearn.base import BaseEstimator

from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Table
from hetens._utils.wrappers import unwrap
from hetens.ensemble import HeterogeneousEnsembleClassifier


def find_ensemble(
    model: BaseEstimator, X: Table | None, needed_by: str
) -> tuple[HeterogeneousEnsembleClassifier, Table]:
    """Return the ensemble at the end of a model, and ``X`` as it gets there."""
    ensemble, X = unwrap(model, X)
    if not isinstance(ensemble, HeterogeneousEnsembleClassifier):
        raise TypeError(
            f"{needed_by} needs a fitted HeterogeneousEnsembleClassifier, alone or at the end of "
            f"a pipeline or search, not a {type(ensemble).__name__}."
        )
    return ensemble, X


def tails(level: float) -> Floats:
    """Return the two quantiles that bound an interval."""
    return 0.5 + np.array([-0.5, 0.5]) * check_number(level, "level", 0, 1, "()")
