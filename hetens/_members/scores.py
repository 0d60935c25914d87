"""Read a fitted member's raw scores, lined up with the ensemble's classes, and sum them up."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from hetens._members.libraries import library_of
from hetens._members.misreading import check_categories
from hetens._members.parts import gives_probabilities
from hetens._rows.labelled import LabelledRows
from hetens._tables.containers import count_rows
from hetens._utils.types import Floats, Table
from hetens._utils.wrappers import model_attribute


def raw_scores(member: BaseEstimator, X: Table, classes: np.ndarray, positive: int) -> Floats:
    """Return probabilities, else margins: of ``classes[positive]`` for two classes, else of all."""
    check_categories(member, X)
    method = "predict_proba" if gives_probabilities(member) else "decision_function"
    if method == "predict_proba":
        output = np.asarray(library_of(member).probabilities(member, X), dtype=np.float64)
    else:
        output = np.asarray(member.decision_function(X), dtype=np.float64)
    if output.ndim == 1 and method == "decision_function":
        output = np.column_stack([-output, output])
    elif method == "decision_function" and (
        model_attribute(member, "decision_function_shape") == "ovo"
    ):
        raise ValueError("Its margins are for pairs of classes. Set decision_function_shape='ovr'.")
    expected = (count_rows(X), len(member.classes_))
    if output.shape != expected:
        raise ValueError(f"{method} returned the shape {output.shape}, not {expected}.")
    if not np.isfinite(output).all():
        raise ValueError(f"{method} returned NaN or infinity.")
    if method == "predict_proba":
        if output.min() < -1e-6 or output.max() > 1 + 1e-6:
            raise ValueError("predict_proba returned values outside 0 to 1.")
        output = output.clip(0, 1)

    columns = {label: i for i, label in enumerate(np.asarray(member.classes_).tolist())}
    labels = classes.tolist()
    if len(labels) == 2:
        return output[:, columns[labels[positive]]].copy()
    # A fold may lack a rare class, which then gets the lowest score.
    lowest = np.zeros(len(output)) if method == "predict_proba" else output.min(axis=1)
    return np.column_stack([output[:, columns[c]] if c in columns else lowest for c in labels])


def member_error(name: str, stage: str, error: Exception, advice: str = "") -> Exception:
    """Return an error of the same broad kind that names the member."""
    kind = next((k for k in (ValueError, TypeError) if isinstance(error, k)), RuntimeError)
    return kind(f"Member {name!r} failed {stage}. {type(error).__name__}: {error}{advice}")


def held_out_auc(scores: Floats, rows: LabelledRows) -> float:
    """Return the AUC; of many classes, the mean of theirs."""
    truth = rows.numbered if scores.ndim == 1 else np.eye(len(rows.classes))[rows.codes]
    return float(roc_auc_score(truth, scores, sample_weight=rows.sample_weight))


def report_member(scores: Floats, rows: LabelledRows, probabilities: bool) -> dict[str, float]:
    """Score raw held-out output. Margins have an AUC only."""
    if scores.ndim == 1:
        of_true_class = np.where(rows.numbered, scores, 1 - scores)
    else:
        of_true_class = scores[np.arange(len(scores)), rows.codes]
    loss = np.average(
        -np.log(of_true_class.clip(np.finfo(float).eps, 1)), weights=rows.sample_weight
    )
    return {
        "roc_auc": held_out_auc(scores, rows),
        "log_loss": float(loss) if probabilities else np.nan,
    }


def report_table(members: dict[str, dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(members, orient="index").rename_axis("member")
