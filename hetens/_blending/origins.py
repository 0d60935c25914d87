"""The models whose output reaches a ``predict_proba``, and what happens to it on the way."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import compress
from typing import TypedDict

from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier

from hetens._blending.blend import FittedBlend
from hetens._members.parts import own_params
from hetens._utils.wrappers import wrapped
from hetens.selectors import SELECTORS

_CLASS_WEIGHTS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)
_FIT_TO_CHURN = tuple(SELECTORS[alias] for alias in ("shrunk", "nnbl", "lhnnls", "ginnls", "stack"))


class Repair(IntEnum):
    """What happens to a booster's output on its way to ``predict_proba``."""

    NONE = 0
    CALIBRATED = 1
    WEIGHED = 2  # against other members, by how well it predicts churn


class Origin(TypedDict):
    """What may keep one model's output from being a probability. Plain, so that it can be kept."""

    name: str
    repair: int
    class_weights: str  # the setting that favours a class, if any
    is_propensity: bool
    clv_varies: bool


def origins(model: BaseEstimator, repair: int = Repair.NONE) -> Iterator[Origin]:
    """Yield a model and all those whose output reaches its own, as a distilled one recalls them."""
    params = own_params(model)
    weights = (f"{n}={params[n]!r}" for n in _CLASS_WEIGHTS if _favours_a_class(params.get(n)))
    is_propensity = getattr(type(model), "gives_propensity", False)
    yield Origin(
        name=type(model).__name__,
        repair=int(repair),
        class_weights=next(weights, ""),
        is_propensity=is_propensity,
        clv_varies=is_propensity and bool(model.clv_varies_),
    )
    for origin in getattr(model, "__dict__", {}).get("origins_", ()):
        yield origin | {"repair": int(max(repair, origin["repair"]))}
    if _is_ensemble(model):
        members = compress(model.named_estimators_.values(), model.support_)
        sources = [member[0] if isinstance(member, list) else member for member in members]
    else:
        sources = wrapped(model)
    for source in sources:
        yield from origins(source, max(repair, _repair_by(model)))


def _is_ensemble(model: BaseEstimator) -> bool:
    # A frozen model hands on the attributes of the one inside it, which is visited in its turn.
    return isinstance(getattr(model, "__dict__", {}).get("blend_"), FittedBlend)


def _favours_a_class(setting: object) -> bool:
    if isinstance(setting, dict | list | tuple):
        weights = list(setting.values() if isinstance(setting, dict) else setting)
        return len({*weights, *[1] * (len(weights) < 2)}) > 1
    return setting is True or setting not in (None, 0, 1, "None")


def _repair_by(model: BaseEstimator) -> Repair:
    if _is_ensemble(model):
        maps = [*model.calibrators_.values(), model.blend_calibrator_]
        if all(calibrator is None for calibrator in maps):
            return Repair.NONE
        is_weighed = isinstance(model.selector_, _FIT_TO_CHURN) and model.support_.sum() > 1
        return Repair.WEIGHED if is_weighed else Repair.CALIBRATED
    if isinstance(model, StackingClassifier):
        return Repair.WEIGHED
    return Repair.CALIBRATED if isinstance(model, CalibratedClassifierCV) else Repair.NONE
