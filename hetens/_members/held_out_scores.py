"""How well each member scored the rows that it did not learn from."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats


def report_member(scores: Floats, rows: LabelledRows, probabilities: bool) -> dict[str, float]:
    """Score raw held-out output. Margins have an AUC only; many classes, the mean of theirs."""
    weights = rows.metadata.get("sample_weight")
    if scores.ndim == 1:
        truth = rows.codes == rows.positive
        of_true_class = np.where(truth, scores, 1 - scores)
    else:
        truth = rows.codes[:, None] == np.arange(len(rows.classes))
        of_true_class = scores[truth]
    losses = -np.log(of_true_class.clip(np.finfo(float).eps, 1))
    return {
        "roc_auc": float(roc_auc_score(truth, scores, sample_weight=weights)),
        "log_loss": float(np.average(losses, weights=weights)) if probabilities else np.nan,
    }


def report_table(members: dict[str, dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(members, orient="index").rename_axis("member")
