"""Checks on what the metrics and the selectors are given."""

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels, require_pos_label
from hetens._rows.metadata import check_per_row, check_row_metadata
from hetens._utils.types import Floats, Label, Mask

_SLACK = 1e-6  # Probabilities that were computed in float32 are a little off.


def read_churn_rows(
    y_true: ArrayLike, pos_label: Label | None, sample_weight: ArrayLike | None, metric: str
) -> LabelledRows:
    """Read the rows of a metric that must know who churned."""
    classes, codes = encode_labels(y_true, allow_one_class=True)
    churn = require_pos_label(classes, pos_label, metric)
    weights = check_row_metadata({"sample_weight": sample_weight}, len(codes))
    return LabelledRows(classes, codes, churn, weights)


def read_ranking(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Label | None,
    sample_weight: ArrayLike | None,
    metric: str,
) -> LabelledRows:
    """Do the same, and refuse predicted classes. The dtype tells, so a tree's 0.0 and 1.0 pass."""
    scores = np.asarray(y_score)
    values = set() if scores.dtype.kind == "f" else set(scores.ravel().tolist())
    if len(values) in (1, 2) and not any(isinstance(value, float) for value in values):
        raise ValueError(
            f"{metric} ranks customers, so it needs scores as floats, and was given hard labels "
            f"(dtype {scores.dtype}). Use the scorers of hetens.metrics, or make_scorer with "
            "response_method='predict_proba'. For yes/no decisions, as in "
            "TunedThresholdClassifierCV, use profit_score or profit_scorer."
        )
    return read_churn_rows(y_true, pos_label, sample_weight, metric)


def read_decisions(y_pred: ArrayLike, rows: LabelledRows, metric: str) -> Mask:
    """Return who is contacted."""
    try:
        choices, picks = encode_labels(y_pred, allow_one_class=True)
    except ValueError as error:
        raise ValueError(
            f"{metric} needs yes/no decisions in y_pred, such as y_proba >= 0.2: {error}"
        ) from error
    if len(picks) != len(rows.codes):
        raise ValueError(f"y_pred has {len(picks)} rows, but y_true has {len(rows.codes)}.")
    classes, chosen = rows.classes.tolist(), choices.tolist()
    is_mask = choices.dtype == bool and rows.classes.dtype != bool
    if not is_mask and len({rows.pos_label, *classes, *chosen}) <= 2:
        return (choices == rows.pos_label)[picks]
    if set(chosen) <= {0, 1}:
        return (choices == 1)[picks]
    raise ValueError(
        f"y_pred holds {chosen[:5]}, but the classes are {classes}. Give predicted classes, or "
        "True for each customer to contact."
    )


def check_scores(y_score: ArrayLike, n_rows: int | None, name: str = "y_score") -> Floats:
    """Return one finite score per row; for ``n_rows=None``, of any number of rows."""
    scores = np.asarray(y_score)
    if scores.shape[1:] == (1,):
        scores = scores[:, 0]
    if scores.ndim != 1:
        raise ValueError(
            f"{name} has shape {scores.shape}. Give one score per row: of predict_proba, the "
            "churn column alone."
        )
    return check_per_row(scores, len(scores) if n_rows is None else n_rows, name)


def check_probabilities(values: Floats, name: str, members: np.ndarray | None = None) -> Floats:
    """Return values from 0 to 1. Errors cite ``name``, and any ``members`` on the second axis."""
    least, most = values.min(initial=0), values.max(initial=0)
    if least >= -_SLACK and most <= 1 + _SLACK:
        return values if least >= 0 and most <= 1 else values.clip(0, 1)
    at = tuple(np.argwhere(~((values >= -_SLACK) & (values <= 1 + _SLACK)))[0])
    holder = "it" if members is None else f"member {members.tolist()[at[1]]!r}"
    found, fix = values[at], "Calibrate margins first, and divide percentages by 100."
    if np.isnan(found):
        found, fix = "NaN", "Drop the rows, or the model, with missing predictions."
    raise ValueError(
        f"{name} must hold probabilities between 0 and 1, but {holder} has {found} in row "
        f"{at[0]}. {fix}"
    )


def check_layout(P: Floats, n_classes: int) -> None:
    """Check that the members' predictions have a layout that suits the number of classes."""
    if P.size and (P.shape[2:] == (n_classes,) or P.ndim == n_classes == 2):
        return
    layouts = f"(n_samples, n_members, {n_classes})"
    if n_classes == 2:
        layouts = f"(n_samples, n_members) or {layouts}"
    raise ValueError(
        f"P has shape {P.shape}, but with {n_classes} classes it must be {layouts}. "
        "Build it with np.stack([member.predict_proba(X) for member in members], axis=1)."
    )
