"""How a table differs from the one that a model was fitted on."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from hetens._blending.record import Reliability
from hetens._tables.containers import check_table
from hetens._tables.notes import unchecked
from hetens._utils.types import Floats, Table
from hetens.inspection._arguments import find_ensemble

# The model's own folds and its refit differ by less, and a small table needs more to tell.
_LEAST_SHIFT, _KOLMOGOROV = 0.15, 1.95


def check_drift(model: BaseEstimator, X: Table) -> pd.DataFrame:
    """Compare a table with the one that the ensemble was fitted on. No labels are needed.

    Use it to look into a table that ``predict`` has refused, or to watch a model in production.
    The table must have the columns that the model reads.

    Parameters
    ----------
    model : HeterogeneousEnsembleClassifier
        Fitted, and perhaps pruned. At the end of a pipeline or search, the columns are those that
        the ensemble itself receives.
    X : table or array of n_samples rows

    Returns
    -------
    DataFrame
        A row for each column that the model reads, the most shifted first. For two classes, the
        last row is the ``"predicted risk"``.

        - ``kind``: "number", "date", "category", "text" or "prediction".
        - ``shift``: from 0 to 1, the largest change in the share of rows that are blank, of one
          category, or under some value. For numbers, that is the Kolmogorov-Smirnov distance.
        - ``status``: "broken" where an ensemble that depends on the column refuses the table,
          "suspect" where it warns or where the risk has clearly moved, else "ok".
        - ``change``: what changed, in words.

    Examples
    --------
    >>> from hetens import HeterogeneousEnsembleClassifier
    >>> from hetens.datasets import make_churn
    >>> from hetens.inspection import check_drift
    >>> X, y, clv = make_churn(900, random_state=0)
    >>> model = HeterogeneousEnsembleClassifier("fast", cv=2, random_state=0).fit(X[:600], y[:600])
    >>> in_cents = X[600:].assign(monthly_charge=100 * X.monthly_charge)
    >>> check_drift(model, in_cents).status.head(1).to_dict()
    {'monthly_charge': 'broken'}
    """
    with unchecked():
        ensemble, X = find_ensemble(model, check_table(X), "check_drift")
    if ensemble.profile_ is None:
        raise ValueError(
            "This ensemble has no profile of its training table, as when that was sparse, very "
            "wide or no table. Fit it again, on a dense table."
        )
    report = ensemble.profile_.compare(X).sort_values("shift", ascending=False, kind="stable")
    if ensemble.blend_.reliability is None:
        return report
    try:
        with unchecked():
            risk = ensemble.predict_proba(X)[:, ensemble.blend_.positive]
        row = _compare_risk(risk, Reliability(*ensemble.blend_.reliability))
        if ensemble.pos_label_ is None:
            row = *row[:2], f"as the probability of {ensemble.classes_.tolist()[1]!r}, {row[2]}"
    except (TypeError, ValueError) as error:
        row = np.nan, "broken", f"it cannot be predicted: {error}"
    name = pd.Index(["predicted risk"], name="column")
    return pd.concat([report, pd.DataFrame([["prediction", *row]], name, report.columns)])


def _compare_risk(risk: Floats, then: Reliability) -> tuple[float, str, str]:
    now = np.bincount(then.bands(risk), minlength=len(then.top)) / len(risk)
    shift = float(np.abs(np.cumsum(now - then.share)).max())
    chance = _KOLMOGOROV * np.sqrt(1 / len(risk) + 1 / then.size.sum())
    change = f"its mean is {risk.mean():.1%}, against {then.share @ then.predicted:.1%} in training"
    return round(shift, 6), "suspect" if shift > max(_LEAST_SHIFT, chance) else "ok", change
