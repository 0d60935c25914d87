"""Warn of held-out scores that are too good to be true."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from hetens._utils.labelled_rows import LabelledRows
from hetens._utils.tables import column_names
from hetens.exceptions import LeakageWarning

# Honest models reach an AUC of 0.994 on easy churn data, and lead a linear one there by 0.07.
_IMPLAUSIBLE_AUC = 0.999
_HIGH_AUC, _USEFUL_AUC = 0.94, 0.65
_LEAD, _LEAD_OF_MOST, _ERROR_RATIO = 0.08, 0.11, 2.5
_LEAST_PER_CLASS = 100  # fewer rows are often a toy, and may be separable by chance
_SAMPLED_PER_CLASS = 2500
_MAX_CATEGORIES = 20


def warn_of_seen_rows(auc: pd.Series, fitted: list[str]) -> None:
    """Warn about fitted members whose AUC suggests that they were trained on these rows."""
    ranked = auc[auc >= _USEFUL_AUC].sort_values(ascending=False)
    suspects = ranked.index[ranked >= _IMPLAUSIBLE_AUC].tolist()
    rest = ranked.drop(suspects)
    for n_leaders in range(1, len(rest)):
        # A gap further down may only set a few weak members apart, so it must be wider.
        lead = _LEAD if 2 * n_leaders <= len(rest) else _LEAD_OF_MOST
        leader, follower = rest.iloc[n_leaders - 1], rest.iloc[n_leaders]
        far_ahead = leader - follower >= lead and 1 - follower >= _ERROR_RATIO * (1 - leader)
        if leader >= _HIGH_AUC and far_ahead:
            suspects += rest.index[:n_leaders].tolist()
            break
    if any(name not in fitted for name in suspects):
        return  # a member that was cross-validated here does as well, so the task is just easy
    for name in suspects:
        warnings.warn(
            f"Member {name!r} has an AUC of {auc[name]:.3f} on the rows given to fit, which "
            "suggests that it was trained on them. It would then get too much weight. "
            "Select on fresh rows that no member has seen.",
            LeakageWarning,
            stacklevel=2,
        )


def warn_of_telling_columns(auc: pd.Series, X: Any, rows: LabelledRows) -> None:
    """If a member is all but perfect, name the columns that give the label away on their own."""
    if auc.max() < _IMPLAUSIBLE_AUC or len(rows.classes) > 2:
        return
    if np.bincount(rows.codes).min() < _LEAST_PER_CLASS:
        return
    classes = (np.flatnonzero(rows.codes == code) for code in (0, 1))
    sample = np.concatenate([found[:: len(found) // _SAMPLED_PER_CLASS + 1] for found in classes])
    codes = rows.codes[sample]
    names = [name for name in column_names(X) or () if _tells(np.asarray(X[name])[sample], codes)]
    if names:
        warnings.warn(
            f"Member {auc.idxmax()!r} has a held-out AUC of {auc.max():.3f}, and each of the "
            f"columns {names} separates the classes on its own. If they were made from the label, "
            "or filled in after the customer left, drop them: new customers will not have them.",
            LeakageWarning,
            stacklevel=2,
        )


def _tells(cells: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether a column's blanks, categories or numbers all but equal the label."""
    if cells.ndim != 1:
        return False
    text = pd.Series(cells).map(str).str.strip()
    readings = [pd.isna(cells) | (text == "")]
    if text.nunique() <= _MAX_CATEGORIES:
        readings.append(pd.Series(codes).groupby(text).transform("mean"))
    readings.append(pd.to_numeric(text, errors="coerce").rank(na_option="top"))
    return any(abs(roc_auc_score(codes, r) - 0.5) >= _IMPLAUSIBLE_AUC - 0.5 for r in readings)
