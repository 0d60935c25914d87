"""Undo what class weights and copies of rows did to an ensemble's probabilities."""

import numpy as np

from hetens._blending.record import Reliability
from hetens._utils.types import Classifier, Floats, Label
from hetens._utils.wrappers import unwrap


def true_risk(model: Classifier, risk: Floats, churn: Label) -> tuple[Floats, Floats | None]:
    """Return the probabilities of ``churn`` and the held-out record, both as for real customers.

    Any model but an ensemble keeps its probabilities, and has no record.
    """
    blend = getattr(unwrap(model)[0], "blend_", None) if hasattr(model, "fit") else None
    if blend is None or getattr(blend, "reliability", None) is None:
        return risk, None
    record, ratio = Reliability(*np.asarray(blend.reliability)), blend.balancing_ratio
    if churn != model.classes_[blend.positive]:
        observed = _unbalance(record.observed, blend.reverse_ratio / ratio)
        record, ratio = record._replace(observed=observed).flipped(), 1 / blend.reverse_ratio
    risk, top, predicted = (_unbalance(p, ratio) for p in (risk, record.top, record.predicted))
    return risk, np.array(record._replace(top=top, predicted=predicted))


def _unbalance(risk: Floats, ratio: float) -> Floats:
    return risk if ratio == 1 else risk / (risk + ratio * (1 - risk))
