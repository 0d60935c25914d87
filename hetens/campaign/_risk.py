"""A model's probabilities as a campaign needs them, and what is known of their error."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from hetens._blending.record import Reliability
from hetens._rows.churn_column import churn_column, churn_label
from hetens._scoring.inputs import check_probabilities, check_scores
from hetens._utils.types import Floats
from hetens._utils.wrappers import unwrap
from hetens.campaign._propensity import refuse_class_weights, refuse_propensity
from hetens.ensemble import FittedBlend, HeterogeneousEnsembleClassifier
from hetens.exceptions import UnreliableResultWarning


def is_model(model: Any) -> bool:
    return any(hasattr(model, name) for name in ("fit", "predict", "predict_proba"))


def read_risk(model: Any, X: Any, pos_label: Any) -> tuple[Floats, Floats | None]:
    """Return each customer's probability of churn, and the model's held-out record, if any."""
    if not is_model(model):
        return _read_saved(model), None
    if X is None:
        raise TypeError("With a model, plan_campaign needs the customers as X.")
    churn = churn_label(model, pos_label, "plan_campaign")
    refuse_class_weights(model)
    if refuse_propensity(model):
        warnings.warn(
            "The blend includes a CSBoostClassifier, whose output rises with a customer's value. "
            "The more weight it has, the more the plan overstates its profit. Drop that member.",
            UnreliableResultWarning,
            stacklevel=3,
        )
    risk = check_probabilities(churn_column(model, X, churn), "The model's predict_proba")
    if (blend := _blend_of(model)) is None:
        return risk, None
    record = Reliability(*np.asarray(blend.reliability))
    if churn != model.classes_[blend.positive]:
        observed = _unbalance(record.observed, blend.reverse_ratio / blend.balancing_ratio)
        record = record._replace(observed=observed).flipped()
    correct = partial(_unbalance, ratio=_balancing_ratio(model, blend, churn))
    record = record._replace(top=correct(record.top), predicted=correct(record.predicted))
    return correct(risk), np.array(record)


def true_risk(model: Any, risk: Floats, churn: Any) -> Floats:
    """Undo what class weights and copies of rows did to an ensemble's output."""
    if (blend := _blend_of(model)) is None:
        return risk
    return _unbalance(risk, _balancing_ratio(model, blend, churn))


def _balancing_ratio(model: Any, blend: FittedBlend, churn: Any) -> float:
    is_positive = churn == model.classes_[blend.positive]
    return blend.balancing_ratio if is_positive else 1 / blend.reverse_ratio


def _unbalance(risk: Floats, ratio: float) -> Floats:
    return risk if ratio == 1 else risk / (risk + ratio * (1 - risk))


def _blend_of(model: Any) -> FittedBlend | None:
    ensemble = unwrap(model)[0] if hasattr(model, "fit") else None
    if not isinstance(ensemble, HeterogeneousEnsembleClassifier):
        return None
    return None if ensemble.blend_.reliability is None else ensemble.blend_


def _read_saved(proba: Any) -> Floats:
    is_whole = np.asarray(proba).dtype.kind in "biu"
    if not np.ndim(proba) or is_whole:
        raise TypeError(
            "plan_campaign needs a fitted classifier, or the churn column of its predict_proba, "
            f"not {'hard labels' if is_whole else f'a {type(proba).__name__}'}."
        )
    name = "The probabilities"
    return check_probabilities(check_scores(proba, len(proba), name), name)
