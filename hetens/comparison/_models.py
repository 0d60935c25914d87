"""Check the user's models, and make the seeded copies that are fitted."""

import warnings
from copy import deepcopy
from typing import Any

from sklearn.frozen import FrozenEstimator

from hetens._utils.seeds import seed_for, shuffles_unseeded
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.exceptions import LeakageWarning, SettingWarning
from hetens.metrics._any_scorer import own_pos_label
from hetens.pool._members import clone_member, comes_from, is_fitted, parts
from hetens.pool._rows import Rows


def check_model(name: str, model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"Model {name!r} must be an instance of a classifier, not {model!r}.")
    if is_prefit(model):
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


def is_prefit(model: Any) -> bool:
    """Tell a model that keeps some of what it has learnt when it is cloned."""
    return any(
        isinstance(value, FrozenEstimator)
        or (_leaf(key) == "cv" and isinstance(value, str) and value == "prefit")
        for key, value in [("", model), *_params(model).items()]
    )


def named_labels(model: Any) -> list[Any]:
    """Return the churn labels among a model's parameters."""
    params = _params(model).items()
    labels = [value if _leaf(key) == "pos_label" else own_pos_label(value) for key, value in params]
    return [label for label in labels if label is not None]


def needs_numbers(model: Any, rows: Rows) -> bool:
    """Tell XGBoost facing labels that it refuses. An ensemble sees to its own members."""
    found = parts(model)
    return (
        rows.classes.tolist() != list(range(len(rows.classes)))
        and any(comes_from(part, "xgboost") for part in found)
        and not any(isinstance(part, HeterogeneousEnsembleClassifier) for part in found)
    )


def prepare_model(model: Any, rows: Rows, seed: int) -> Any:
    """Return an unfitted copy, with seeds and the churn label wherever it has none."""
    # A clone shares its prefit members with the user's model, which must stay as it is.
    model = deepcopy(clone_member(model)) if is_prefit(model) else clone_member(model)
    settings = {}
    for key, value in _open_params(model).items():
        if value is None and _leaf(key) == "random_state":
            # Parts get different seeds, or two forests in one vote would be the same forest.
            settings[key] = seed_for(seed, key) if "__" in key else seed
        elif value is None and _leaf(key) == "pos_label" and not needs_numbers(model, rows):
            settings[key] = rows.pos_label
        elif _leaf(key) == "cv" and shuffles_unseeded(value):
            value.random_state = seed
    return model.set_params(**settings) if settings else model


def _open_params(model: Any) -> dict[str, Any]:
    """Return the nested parameters, short of those that an ensemble fills in by itself."""
    params = _params(model)
    owners = {"": model} | {f"{key}__": value for key, value in params.items()}
    ensembles = [k for k, v in owners.items() if isinstance(v, HeterogeneousEnsembleClassifier)]
    return {
        key: value
        for key, value in params.items()
        if not any(key.startswith(path) and "__" in key.removeprefix(path) for path in ensembles)
    }


def _params(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def _leaf(key: str) -> str:
    return key.rpartition("__")[2]
