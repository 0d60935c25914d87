"""Undo what class weights and copies of rows did to an ensemble's probabilities."""

from typing import TypedDict

import numpy as np

from hetens._blending.record import Reliability
from hetens._utils.types import Classifier, Floats, Label
from hetens._utils.wrappers import unwrap


class Balance(TypedDict):
    """The fields of a fitted blend that say how to correct its probabilities."""

    positive: int
    reliability: Floats
    balancing_ratio: float
    reverse_ratio: float


def find_balance(model: Classifier) -> Balance | None:
    """Return that of an ensemble, or of a model that was distilled from one; else None."""
    inner = unwrap(model)[0] if hasattr(model, "fit") else None
    blend = getattr(inner, "blend_", None)
    if blend is None or getattr(blend, "reliability", None) is None:
        return getattr(inner, "balance_", None)
    return Balance(
        positive=blend.positive,
        reliability=np.array(blend.reliability),
        balancing_ratio=blend.balancing_ratio,
        reverse_ratio=blend.reverse_ratio,
    )


def true_risk(model: Classifier, risk: Floats, churn: Label) -> tuple[Floats, Floats | None]:
    """Return the probabilities of ``churn`` and the held-out record, both as for real customers.

    A model without a balance keeps its probabilities, and has no record.
    """
    if (balance := find_balance(model)) is None:
        return risk, None
    record, ratio = Reliability(*balance["reliability"]), balance["balancing_ratio"]
    if churn != model.classes_[balance["positive"]]:
        reverse = balance["reverse_ratio"]
        observed = _unbalance(record.observed, reverse / ratio)
        record, ratio = record._replace(observed=observed).flipped(), 1 / reverse
    risk, top, predicted = (_unbalance(p, ratio) for p in (risk, record.top, record.predicted))
    return risk, np.array(record._replace(top=top, predicted=predicted))


def _unbalance(risk: Floats, ratio: float) -> Floats:
    return risk if ratio == 1 else risk / (risk + ratio * (1 - risk))
