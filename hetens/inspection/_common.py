"""What the inspections share."""

from typing import Any

import numpy as np

from hetens._utils.parameters import check_number
from hetens._utils.types import Floats
from hetens._utils.wrappers import unwrap
from hetens.ensemble import HeterogeneousEnsembleClassifier


def find_ensemble(model: Any, X: Any, needed_by: str) -> tuple[Any, Any]:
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
