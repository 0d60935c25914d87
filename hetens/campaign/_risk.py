"""A model's probabilities of churn, and the refusal of those that cannot be multiplied by money.

Those are a reweighted score and a propensity to contact. Calibration repairs a propensity only if
all customers were worth the same. Otherwise it stays too high for the valuable ones, and a plan
counts their value twice.
"""

import numpy as np
from numpy.typing import ArrayLike

from hetens._blending.origins import Repair, origins
from hetens._blending.true_risk import true_risk
from hetens._rows.churn_column import churn_column, churn_label
from hetens._scoring.inputs import check_probabilities, check_scores
from hetens._utils.filters import warn
from hetens._utils.types import Classifier, Floats, Label, Table
from hetens.exceptions import UnreliableResultWarning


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
        origin["repair"]
        for origin in origins(model)
        if origin["is_propensity"] and (origin["repair"] == Repair.NONE or origin["clv_varies"])
    ]
    if any(repair < Repair.WEIGHED for repair in repairs):
        raise ValueError(
            "This model's predict_proba comes from a CSBoostClassifier, which gives a propensity "
            "to contact and not a probability of churn, so it cannot be multiplied by money. "
            "Contact those whom the booster's predict names, and score that with profit_scorer; "
            "or plan with a model of churn, such as a calibrated ensemble with selector='nnbl'."
        )
    return bool(repairs)


def _refuse_class_weights(model: Classifier) -> None:
    """Raise if ``predict_proba`` comes straight from a model that was told to favour a class."""
    for origin in origins(model):
        if origin["class_weights"] and origin["repair"] == Repair.NONE:
            raise ValueError(
                f"This model's probabilities come from a {origin['name']} with "
                f"{origin['class_weights']}. Class weights inflate them, and the forecast with "
                "them. Remove those, or calibrate the model in an ensemble or in "
                "CalibratedClassifierCV."
            )
