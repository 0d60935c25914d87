"""Keep a propensity to contact, or a reweighted score, from being taken for a probability.

Calibration repairs a propensity only if all customers were worth the same. Otherwise it stays
too high for the valuable ones, and a plan counts their value twice.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from hetens._members.parts import own_params
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.selectors import SELECTORS

_CLASS_WEIGHTS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)
_FIT_TO_CHURN = tuple(SELECTORS[alias] for alias in ("shrunk", "nnbl", "lhnnls", "ginnls", "stack"))


class _Repair(IntEnum):
    """What happens to a booster's output on its way to ``predict_proba``."""

    NONE = 0
    CALIBRATED = 1
    WEIGHED = 2  # against other members, by how well it predicts churn


def refuse_propensity(model: Any) -> bool:
    """Raise if ``predict_proba`` is no probability of churn. Return whether some doubt remains."""
    repairs = [
        repair
        for source, repair in _origins(model, _Repair.NONE)
        if getattr(type(source), "gives_propensity", False)
        and (repair is _Repair.NONE or source.clv_varies_)
    ]
    if any(repair < _Repair.WEIGHED for repair in repairs):
        raise ValueError(
            "This model's predict_proba comes from a CSBoostClassifier, which gives a propensity "
            "to contact and not a probability of churn, so it cannot be multiplied by money. "
            "Contact those whom the booster's predict names, and score that with profit_scorer; "
            "or plan with a model of churn, such as a calibrated ensemble with selector='nnbl'."
        )
    return bool(repairs)


def refuse_class_weights(model: Any) -> None:
    """Raise if ``predict_proba`` comes straight from a model that was told to favour a class."""
    for source, repair in _origins(model, _Repair.NONE):
        params = own_params(source) if repair is _Repair.NONE else {}
        for name in (name for name in _CLASS_WEIGHTS if _favours_a_class(params.get(name))):
            raise ValueError(
                f"This model's probabilities come from a {type(source).__name__} with {name}="
                f"{params[name]!r}. Class weights inflate them, and the forecast with them. Remove "
                "those, or calibrate the model in an ensemble or in CalibratedClassifierCV."
            )


def _favours_a_class(setting: Any) -> bool:
    if isinstance(setting, dict | list | tuple):
        weights = list(setting.values() if isinstance(setting, dict) else setting)
        return len({*weights, *[1] * (len(weights) < 2)}) > 1
    return setting is True or setting not in (None, 0, 1, "None")


def _origins(model: Any, repair: _Repair) -> Iterator[tuple[Any, _Repair]]:
    """Yield a model and all those whose output reaches its own, with what repairs it on the way."""
    yield model, repair
    for source, step in _sources(model):
        yield from _origins(source, max(repair, step))


def _sources(model: Any) -> list[tuple[Any, _Repair]]:
    if isinstance(model, FrozenEstimator):
        return [(model.estimator, _Repair.NONE)]
    if isinstance(model, Pipeline):
        return [(model.steps[-1][1], _Repair.NONE)]
    if isinstance(model, CalibratedClassifierCV):
        return [(model.calibrated_classifiers_[0].estimator, _Repair.CALIBRATED)]
    if isinstance(model, HeterogeneousEnsembleClassifier):
        return _members(model)
    if isinstance(getattr(model, "estimators_", None), list):
        step = _Repair.WEIGHED if isinstance(model, StackingClassifier) else _Repair.NONE
        return [(member, step) for member in model.estimators_]
    names = ("best_estimator_", "estimator_", "estimator")
    return [(getattr(model, name), _Repair.NONE) for name in names if hasattr(model, name)][:1]


def _members(ensemble: HeterogeneousEnsembleClassifier) -> list[tuple[Any, _Repair]]:
    maps = [*ensemble.calibrators_.values(), ensemble.blend_calibrator_]
    if all(calibrator is None for calibrator in maps):
        step = _Repair.NONE
    elif isinstance(ensemble.selector_, _FIT_TO_CHURN) and ensemble.support_.sum() > 1:
        step = _Repair.WEIGHED
    else:
        step = _Repair.CALIBRATED
    members = zip(ensemble.named_estimators_.values(), ensemble.support_, strict=True)
    return [(m[0] if isinstance(m, list) else m, step) for m, selected in members if selected]
