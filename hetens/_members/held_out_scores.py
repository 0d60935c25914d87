"""How well each member scored the rows that it did not learn from."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats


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
