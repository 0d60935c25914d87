"""Scores on fresh rows, with intervals."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._blending.prediction import remembering
from hetens._rows.alignment import check_same_order
from hetens._rows.churn_column import check_classifier
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels, resolve_pos_label
from hetens._rows.metadata import check_row_metadata
from hetens._scoring.any_scorer import own_pos_label, takes
from hetens._scoring.registry import name_scorers
from hetens._scoring.resampling import Bootstrap
from hetens._tables.containers import check_table
from hetens._tables.survey import find_customers
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Classifier, Floats, Label, Params, Scoring, Seed, Table
from hetens._utils.wrappers import model_attribute, unwrap
from hetens.inspection._arguments import tails


def evaluate(
    model: Classifier,
    X: Table,
    y: ArrayLike,
    *,
    scoring: Scoring | Collection[Scoring] | Mapping[str, Scoring] = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    clv: ArrayLike | None = None,
    pos_label: Label | None = None,
    level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Score the blend and each calibrated member on rows that the model has not seen.

    The intervals are percentile bootstrap intervals. They say how the scores would vary on other
    customers of the same kind, and not how another fit would do. They are NaN if a class has under
    10 rows or groups, and widened if under 30. Under 100, one without any width is NaN too.

    Parameters
    ----------
    model : fitted classifier
        An ensemble, also at the end of a pipeline or search. Any other model gets one row.
    X : table or array of n_samples rows
    y : array-like of shape (n_samples,)
    scoring : str, scorer, list or dict, default=None
        Names in :mod:`hetens.metrics` or scikit-learn, or scorers; a dict names them. None is AUC,
        log loss, top-decile lift and EMPC; without a class that means churn, AUC, log loss and
        accuracy. A metric of decisions takes the most probable class.
    groups : array-like of shape (n_samples,), default=None
        The customer of each row. Groups are resampled whole. None takes the customer's ID, if
        ``X`` has one that repeats.
    sample_weight : array-like of shape (n_samples,), default=None
    clv : float or array-like of shape (n_samples,), default=None
        Customer lifetime values, for the profit metrics.
    pos_label : label, default=None
        The class that means churn; else the model's ``pos_label_``, else 1.
    level : float, default=0.95
        The confidence level.
    n_resamples : int, default=1000
    random_state : int, RandomState or None, default=0

    Returns
    -------
    DataFrame
        A row for the ``"blend"``, then one for each member. For each metric, the columns
        ``score``, ``low`` and ``high``. Higher is always better.

    See Also
    --------
    cross_validate_blend : An honest score without spare rows.
    hetens.comparison.compare : Cross-validate whole models, and test their differences.

    Examples
    --------
    >>> from hetens import HeterogeneousEnsembleClassifier
    >>> from hetens.datasets import make_churn
    >>> from hetens.inspection import evaluate
    >>> X, y, clv = make_churn(900, random_state=0)
    >>> model = HeterogeneousEnsembleClassifier("fast", cv=2, random_state=0).fit(X[:600], y[:600])
    >>> evaluate(model, X[600:], y[600:], scoring="roc_auc").loc["blend", "roc_auc"].index.tolist()
    ['score', 'low', 'high']
    """
    bounds = tails(level)
    check_count(n_resamples, "n_resamples", least=20)
    check_classifier(model, "evaluate")
    given = {"sample_weight": sample_weight, "groups": groups, "clv": clv}
    check_same_order(X=X, y=y, **given)
    scorers = {} if scoring is None else name_scorers(scoring)
    named = [pos_label, *map(own_pos_label, scorers.values()), model_attribute(model, "pos_label_")]
    rows = _read_rows(model, X, y, next((n for n in named if n is not None), None), given)
    lacks_clv = clv is None and model_attribute(model, "fitted_with_clv_")
    scorers = scorers or name_scorers(_default_metrics(rows, lacks_clv))
    for name, scorer in scorers.items():
        has_own = getattr(scorer, "params", {}).get("clv") is not None
        if lacks_clv and takes(scorer, "clv") and not has_own:
            raise ValueError(
                f"The model was fitted with a clv. Pass that of these rows for {name}."
            )

    predictions = _predict(model, X)
    P = np.stack(list(predictions.values()), axis=1)[..., np.argsort(model.classes_)]
    P = P[..., rows.positive] if len(rows.classes) == 2 else P
    bootstrap, tables = Bootstrap(rows, n_resamples, draw_seed(random_state)), {}
    for name, scorer in scorers.items():
        score, resampled = bootstrap.scores(P.astype(np.float64), scorer)
        low, high = bootstrap.interval(resampled, bounds)
        tables[name] = pd.DataFrame({"score": score, "low": low, "high": high}, [*predictions])
    return pd.concat(tables, axis=1).rename_axis(index="model")


def _read_rows(
    model: Classifier, X: Table, y: ArrayLike, churn: Label | None, given: Params
) -> LabelledRows:
    classes, codes = encode_labels(y)
    known = sorted(np.asarray(model.classes_).tolist())
    if classes.tolist() != known:
        raise ValueError(
            f"y has the labels {classes.tolist()}, but the model was fitted on {known}. "
            "Give rows of each of those classes, labelled alike."
        )
    X, metadata = check_table(X, len(codes)), check_row_metadata(given, len(codes))
    customers = None if "groups" in metadata else find_customers(X, model)
    if customers is not None and customers.groups is not None:
        metadata["groups"] = customers.groups
    churn = resolve_pos_label(classes, churn) if len(classes) == 2 else None
    return LabelledRows(classes, codes, churn, metadata)


def _default_metrics(rows: LabelledRows, lacks_clv: bool) -> list[str]:
    if rows.pos_label is None:
        return ["roc_auc", "neg_log_loss", "accuracy"]
    return ["roc_auc", "neg_log_loss", "top_decile_lift", *([] if lacks_clv else ["empc"])]


def _predict(model: Classifier, X: Table) -> dict[str, Floats]:
    inner, table = unwrap(model, X)
    if not hasattr(inner, "member_probabilities"):
        return {type(inner).__name__: model.predict_proba(X)}
    if inner is model:
        model = inner = remembering(model, X)  # so that no member scores the rows twice
    members = inner.member_probabilities(table)
    return {"(blend)" if "blend" in members else "blend": model.predict_proba(X)} | members
