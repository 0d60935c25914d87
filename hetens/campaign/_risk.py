"""A model's probabilities of churn, and the refusal of those that cannot be multiplied by money.

Those are a reweighted score and a propensity to contact. Calibration repairs a propensity only if
all customers were worth the same. Otherwise it stays too high for the valuable ones, and a plan
counts their value twice.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier

from hetens._blending.true_risk import true_risk
from hetens._members.parts import own_params
from hetens._rows.churn_column import churn_column, churn_label
from hetens._scoring.inputs import check_probabilities, check_scores
from hetens._utils.filters import warn
from hetens._utils.types import Classifier, Floats, Label, Table
from hetens._utils.wrappers import wrapped
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.exceptions import UnreliableResultWarning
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


def predict_risk(
    model: Classifier, X: Table | None, pos_label: Label | None
) -> tuple[Floats, Floats | None]:
    """Return each customer's probability of churn, and the model's held-out record, if any."""
    if X is None:
        raise TypeError("With a model, plan_campaign needs the customers as X.")
    churn = churn_label(model, pos_label, "plan_campaign")
    _refuse_class_weights(model)
    if refuse_propensity(model):
        warn(
            "The blend includes a CSBoostClassifier, whose output rises with a customer's value. "
            "The more weight it has, the more the plan overstates its profit. Drop that member.",
            UnreliableResultWarning,
        )
    risk = check_probabilities(churn_column(model, X, churn), "The model's predict_proba")
    return true_risk(model, risk, churn)


def read_saved_risk(proba: ArrayLike) -> Floats:
    values, name = np.asarray(proba), "The probabilities"
    if (is_whole := values.dtype.kind in "biu") or not values.ndim:
        raise TypeError(
            "plan_campaign needs a fitted classifier, or the churn column of its predict_proba, "
            f"not {'hard labels' if is_whole else f'a {type(proba).__name__}'}."
        )
    return check_probabilities(check_scores(values, len(values), name), name)


def refuse_propensity(model: Classifier) -> bool:
    """Raise if ``predict_proba`` is no probability of churn. Return whether some doubt remains."""
    repairs = [
        repair
        for source, repair in _origins(model)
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


def _refuse_class_weights(model: Classifier) -> None:
    """Raise if ``predict_proba`` comes straight from a model that was told to favour a class."""
    for source, repair in _origins(model):
        params = own_params(source) if repair is _Repair.NONE else {}
        for name in (name for name in _CLASS_WEIGHTS if _favours_a_class(params.get(name))):
            raise ValueError(
                f"This model's probabilities come from a {type(source).__name__} with {name}="
                f"{params[name]!r}. Class weights inflate them, and the forecast with them. Remove "
                "those, or calibrate the model in an ensemble or in CalibratedClassifierCV."
            )


def _favours_a_class(setting: object) -> bool:
    if isinstance(setting, dict | list | tuple):
        weights = list(setting.values() if isinstance(setting, dict) else setting)
        return len({*weights, *[1] * (len(weights) < 2)}) > 1
    return setting is True or setting not in (None, 0, 1, "None")


def _origins(
    model: BaseEstimator, repair: _Repair = _Repair.NONE
) -> Iterator[tuple[BaseEstimator, _Repair]]:
    """Yield a model and all those whose output reaches its own, with what repairs it on the way."""
    yield model, repair
    if isinstance(model, HeterogeneousEnsembleClassifier):
        members = compress(model.named_estimators_.values(), model.support_)
        sources = [member[0] if isinstance(member, list) else member for member in members]
    else:
        sources = wrapped(model)
    for source in sources:
        yield from _origins(source, max(repair, _repair_by(model)))


def _repair_by(model: BaseEstimator) -> _Repair:
    if isinstance(model, HeterogeneousEnsembleClassifier):
        maps = [*model.calibrators_.values(), model.blend_calibrator_]
        if all(calibrator is None for calibrator in maps):
            return _Repair.NONE
        is_weighed = isinstance(model.selector_, _FIT_TO_CHURN) and model.support_.sum() > 1
        return _Repair.WEIGHED if is_weighed else _Repair.CALIBRATED
    if isinstance(model, StackingClassifier):
        return _Repair.WEIGHED
    return _Repair.CALIBRATED if isinstance(model, CalibratedClassifierCV) else _Repair.NONE
