"""Check the user's models, and read what they say of churn."""

import warnings
from typing import Any

from hetens._members.parts import fitted_parts, is_fitted
from hetens._scoring.any_scorer import own_pos_label
from hetens.exceptions import LeakageWarning, SettingWarning


def check_model(name: str, model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"Model {name!r} must be an instance of a classifier, not {model!r}.")
    if fitted_parts(model):
        warnings.warn(
            f"Model {name!r} is frozen or prefit, wholly or in part, so it does not learn inside "
            "the folds. Its scores are too good if it was trained on any of these rows. Compare "
            "it on fresh rows only, or pass it unfitted.",
            LeakageWarning,
            stacklevel=3,
        )
    elif is_fitted(model):
        warnings.warn(
            f"Model {name!r} is already fitted. A copy of it will be refitted in each fold.",
            SettingWarning,
            stacklevel=3,
        )


def named_labels(model: Any) -> list[Any]:
    """Return the churn labels among a model's parameters."""
    params = _params(model).items()
    labels = [value if _leaf(key) == "pos_label" else own_pos_label(value) for key, value in params]
    return [label for label in labels if label is not None]


def _params(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def _leaf(key: str) -> str:
    return key.rpartition("__")[2]
