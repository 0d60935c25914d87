"""Read a fitted classifier's output for the class that means churn."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hetens._rows.labels import positive_index, require_pos_label
from hetens._utils.types import Classifier, Floats, Label, Table
from hetens._utils.wrappers import model_attribute


def check_classifier(model: object, needed_by: str, *, probabilities: bool = True) -> None:
    if not hasattr(model, "classes_"):
        if hasattr(model, "fit"):
            check_is_fitted(model)
        raise TypeError(f"{needed_by} needs a fitted classifier, not a {type(model).__name__}.")
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{type(model).__name__} has no predict_proba. Wrap it in CalibratedClassifierCV."
        )


def churn_label(model: Classifier, pos_label: Label | None, needed_by: str) -> Label:
    """Return ``pos_label``, else the model's ``pos_label_``, else 1 where the labels allow."""
    check_classifier(model, needed_by, probabilities=False)
    if pos_label is None:
        pos_label = model_attribute(model, "pos_label_")
    if len(model.classes_) < 2:
        raise ValueError(f"The model knows only one class, and {needed_by} needs two.")
    return require_pos_label(model.classes_, pos_label, needed_by)


def churn_column(
    model: Classifier, X: Table, churn: Label | None, *, margins: bool = False
) -> Floats:
    """Return the probability of ``churn``; with ``margins``, a margin if there is none."""
    position = positive_index(model.classes_, churn)
    if margins and not hasattr(model, "predict_proba") and hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), dtype=np.float64) * (1 if position else -1)
    check_classifier(model, "This")
    return np.asarray(model.predict_proba(X), dtype=np.float64)[:, position]
