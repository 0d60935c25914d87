"""Scores on fresh rows, with intervals."""

from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss

from hetens._blending.prediction import remembering
from hetens._rows.alignment import check_same_order
from hetens._rows.churn_column import check_classifier, churn_column
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels, require_pos_label, resolve_pos_label
from hetens._rows.metadata import check_row_metadata
from hetens._scoring.any_scorer import metric_of, own_pos_label, takes
from hetens._scoring.churn_scorer import ScorerLike
from hetens._scoring.objective import is_ranking
from hetens._scoring.registry import name_scorers
from hetens._scoring.resampling import (
    FEWEST,
    Bootstrap,
    check_enough,
    score_columns,
    smallest_class,
)
from hetens._tables.containers import check_table
from hetens._tables.profile import TableProfile
from hetens._tables.survey import find_customers
from hetens._utils.filters import warn
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_seed
from hetens._utils.types import (
    Classifier,
    Floats,
    Indices,
    Label,
    Mask,
    Params,
    Scoring,
    Seed,
    Table,
)
from hetens._utils.wrappers import model_attribute, unwrap
from hetens.exceptions import DataWarning, LeakageWarning
from hetens.inspection._arguments import tails
from hetens.inspection._by_segment import find_segments

_OWN_COLUMNS = ("score", "low", "high")
_LEAD_COLUMNS = ("lead", "lead_low", "lead_high")
_NEED_NO_CHURNER = [accuracy_score, brier_score_loss, log_loss]  # each is a mean over the rows


def evaluate(
    model: Classifier | Mapping[str, Classifier],
    X: Table,
    y: ArrayLike,
    *,
    by: ArrayLike | None = None,
    scoring: Scoring | Collection[Scoring] | Mapping[str, Scoring] = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    clv: ArrayLike | None = None,
    pos_label: Label | None = None,
    level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Score a blend and its members, or several models side by side, on rows that are new to them.

    The intervals are percentile bootstrap intervals. They say how the scores would vary on other
    customers of the same kind, and not how another fit would do. They are NaN if a class has under
    10 rows or groups, and widened if under 30. Under 100, one without any width is NaN too.

    The very table on which an ensemble was fitted gives a ``LeakageWarning``. A table that only
    shares some rows with it is not recognised.

    Parameters
    ----------
    model : fitted classifier, or dict of them by name
        An ensemble, also at the end of a pipeline or search, gets a row for each member too. In a
        dict, each model gets one row, and is compared with the first. One that gives only margins
        is scored by the metrics of ranking alone.
    X : table or array of n_samples rows
    y : array-like of shape (n_samples,)
    by : column name, array-like of shape (n_samples,), or list of either, default=None
        The segment of each row. Each is scored on its own, and blanks make one, ``"(blank)"``.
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
        The class that means churn; else the models' ``pos_label_``, else 1.
    level : float, default=0.95
        The confidence level.
    n_resamples : int, default=1000
    random_state : int, RandomState or None, default=0

    Returns
    -------
    DataFrame
        A row for the ``"blend"`` and one for each member, or a row for each model of a dict. With
        ``by``, the index is of model and segment. Higher scores are always better.

        - Under each metric, ``score``, ``low`` and ``high``. A score that a segment cannot have,
          such as an AUC without churners, is NaN.
        - For a dict, also ``lead``, ``lead_low`` and ``lead_high``: the advantage over the first
          model, on the same resamples. Its interval is widened where few customers decide it.
        - With ``by`` and two classes, under ``"churn"``: the mean ``predicted`` risk, the
          ``observed`` rate, and that rate's ``low`` and ``high``, which hold for any count.
        - With ``by``, under ``"count"``: the ``rows``, the distinct ``customers``, and the rows of
          ``churners``, all unweighted.

        Its ``attrs["notes"]`` lists what was warned of.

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
    >>> models = {"champion": model.with_selector("best"), "challenger": model}
    >>> evaluate(models, X[600:], y[600:], scoring="roc_auc")["roc_auc"].columns.tolist()
    ['score', 'low', 'high', 'lead', 'lead_low', 'lead_high']
    """
    bounds = tails(level)
    check_count(n_resamples, "n_resamples", least=20)
    models = _describe_models(model)
    given = {"sample_weight": sample_weight, "groups": groups, "clv": clv}
    check_same_order(X=X, y=y, by=by, **given)
    scorers = {} if scoring is None else name_scorers(scoring)
    named = [n for n in (pos_label, *map(own_pos_label, scorers.values())) if n is not None]
    X, rows = _read_rows(models, X, y, named[0] if named else _shared_churn(models), given)
    lacks_clv = clv is None and any(model_attribute(m, "fitted_with_clv_") for m in models.values())
    scorers = _check_scorers(scorers, rows, lacks_clv)
    segments = None if by is None else find_segments(X, by)
    if segments and len(rows.classes) == 2:
        require_pos_label(rows.classes, rows.pos_label, "by")
    if segments and (taken := scorers.keys() & {"churn", "count"}):
        raise ValueError(f"With by, {taken.pop()!r} names other columns. Rename it in scoring.")

    if isinstance(model, Mapping):
        predictions = {name: _predict(one, X) for name, one in model.items()}
    else:
        predictions = _predict_with_members(model, X)
    P = np.stack(list(predictions.values()), axis=1, dtype=np.float64)
    P = P[..., rows.positive] if len(rows.classes) == 2 else P
    only_ranks = np.array([not hasattr(one, "predict_proba") for one in models.values()])
    names = pd.Index([*predictions], name="model", tupleize_cols=False)
    columns = _OWN_COLUMNS + _LEAD_COLUMNS * isinstance(model, Mapping)
    seed = draw_seed(random_state)
    scoresheet = _Scoresheet(names, only_ranks, scorers, columns, bounds, n_resamples, seed)

    notes = dict.fromkeys(check_enough(rows), DataWarning) | _notes(models, X, rows, segments)
    for note, category in notes.items():
        warn(note, category)
    table = scoresheet.by_segment(P, rows, segments) if segments else scoresheet.whole(P, rows)
    table.attrs["notes"] = [*notes]
    return table


@dataclass(frozen=True)
class _Scoresheet:
    """Scores the models' predictions ``P``, which are shaped as for ``Bootstrap.scores``."""

    names: pd.Index
    only_ranks: Mask
    scorers: dict[str, ScorerLike]
    columns: tuple[str, ...]
    bounds: Floats
    n_resamples: int
    seed: int

    def whole(self, P: Floats, rows: LabelledRows) -> pd.DataFrame:
        bootstrap = Bootstrap(rows, self.n_resamples, self.seed)
        tables = {name: self._metric(P, bootstrap, scorer) for name, scorer in self.scorers.items()}
        return pd.concat(tables, axis=1)

    def by_segment(
        self, P: Floats, rows: LabelledRows, segments: dict[Hashable, Indices]
    ) -> pd.DataFrame:
        for scorer in self.scorers.values():
            score_columns(P, rows, scorer)  # a bad metric must not pass for an undefined one
        tables = [self._segment(P[among], rows.take(among)) for among in segments.values()]
        n_models, n_segments = len(self.names), len(segments)
        model, segment = np.indices((n_models, n_segments)).reshape(2, -1)
        levels = self.names, pd.Index([*segments], tupleize_cols=False)
        index = pd.MultiIndex(levels, [model, segment], names=["model", "segment"])
        return pd.concat(tables).iloc[segment * n_models + model].set_axis(index)

    def _segment(self, P: Floats, rows: LabelledRows) -> pd.DataFrame:
        tables = {name: pd.DataFrame(np.nan, self.names, self.columns) for name in self.scorers}
        churn = pd.DataFrame(np.nan, self.names, ["predicted", "observed", "low", "high"])
        counts = {"rows": len(P), "customers": rows.units.max() + 1}
        if rows.weights.any():
            bootstrap = Bootstrap(rows, self.n_resamples, self.seed)
            for name, scorer in self.scorers.items():
                if bootstrap.least or metric_of(scorer) in _NEED_NO_CHURNER:
                    with suppress(ValueError):  # the metric is undefined on these rows
                        tables[name] = self._metric(P, bootstrap, scorer)
            if P.ndim == 2:
                churn["predicted"] = np.where(self.only_ranks, np.nan, rows.share @ P)
                churn[["observed", "low", "high"]] = bootstrap.churn_rate(self.bounds).tolist()
        if P.ndim == 2:
            tables["churn"], counts["churners"] = churn, rows.churn.sum()
        return pd.concat(tables | {"count": pd.DataFrame(counts, self.names)}, axis=1)

    def _metric(self, P: Floats, bootstrap: Bootstrap, scorer: ScorerLike) -> pd.DataFrame:
        score, resampled = bootstrap.scores(P, scorer)
        score = np.where(self.only_ranks & (not is_ranking(scorer)), np.nan, score)
        ends = np.where(np.isnan(score), np.nan, bootstrap.interval(resampled, self.bounds))
        # Only the same predictions are sure to tie. Others may just not have differed yet.
        is_same = (P[:, :1] == P).swapaxes(0, 1).reshape(P.shape[1], -1).all(axis=1)
        leads = np.where(is_same, 0, bootstrap.lead_interval(resampled, self.bounds))
        leads = np.where(np.isnan(ends + ends[:, :1]), np.nan, leads)
        values = score, *ends, score - score[0], *leads
        return pd.DataFrame(dict(zip(self.columns, values, strict=False)), self.names)


def _describe_models(model: Classifier | Mapping[str, Classifier]) -> dict[str, Classifier]:
    """Return the checked models, by the words with which a message names each."""
    if isinstance(model, list | tuple) or (isinstance(model, Mapping) and not model):
        raise ValueError("Give a fitted model, or a dict such as {'champion': a, 'challenger': b}.")
    if not isinstance(model, Mapping):
        check_classifier(model, "evaluate")
        return {"the model": model}
    for name, one in model.items():
        has_margins = hasattr(one, "decision_function") and len(getattr(one, "classes_", ())) == 2
        check_classifier(one, f"As the model {name!r}, evaluate", probabilities=not has_margins)
    return {"the model" + f" {name!r}" * (len(model) > 1): one for name, one in model.items()}


def _shared_churn(models: dict[str, Classifier]) -> Label | None:
    labels = {who: model_attribute(model, "pos_label_") for who, model in models.items()}
    owners = {label: who for who, label in labels.items() if label is not None}
    if len(owners) > 1:
        claims = ", and ".join(f"{label!r} for {who}" for label, who in owners.items())
        raise ValueError(f"Churn is {claims}. Name the class to score all by, with pos_label.")
    return next(iter(owners), None)


def _read_rows(
    models: dict[str, Classifier], X: Table, y: ArrayLike, churn: Label | None, given: Params
) -> tuple[Table, LabelledRows]:
    classes, codes = encode_labels(y)
    for who, model in models.items():
        if classes.tolist() != (known := sorted(np.asarray(model.classes_).tolist())):
            raise ValueError(
                f"y has the labels {classes.tolist()}, but {who} was fitted on {known}. "
                "Give rows of each of those classes, labelled alike."
            )
    X, metadata = check_table(X, len(codes)), check_row_metadata(given, len(codes))
    for model in models.values():
        customers = None if "groups" in metadata else find_customers(X, model)
        if customers is not None and customers.groups is not None:
            metadata["groups"] = customers.groups
    churn = resolve_pos_label(classes, churn) if len(classes) == 2 else None
    return X, LabelledRows(classes, codes, churn, metadata)


def _check_scorers(
    scorers: dict[str, ScorerLike], rows: LabelledRows, lacks_clv: bool
) -> dict[str, ScorerLike]:
    """Return the scorers, or the default ones if there are none."""
    for name, scorer in scorers.items():
        has_own = getattr(scorer, "params", {}).get("clv") is not None
        if lacks_clv and takes(scorer, "clv") and not has_own:
            raise ValueError(
                f"The model was fitted with a clv. Pass that of these rows for {name}."
            )
    for_churn = ["top_decile_lift", *([] if lacks_clv else ["empc"])]
    others = ["accuracy"] if rows.pos_label is None else for_churn
    return scorers or name_scorers(["roc_auc", "neg_log_loss", *others])


def _notes(
    models: dict[str, Classifier],
    X: Table,
    rows: LabelledRows,
    segments: dict[Hashable, Indices] | None,
) -> dict[str, type[Warning]]:
    """Return what a reader of the scores must know, and the kind of warning that each is."""
    notes: dict[str, type[Warning]] = {}
    for who, model in models.items():
        profile = model_attribute(model, "profile_")
        if isinstance(profile, TableProfile) and profile.is_of(unwrap(model, X)[1]):
            note = (
                f"X is the very table on which {who} was fitted, so its scores are too good. "
                "Give rows that it has not seen, or use cross_validate_blend."
            )
            notes[note] = LeakageWarning
    parts = [rows.take(among) for among in (segments or {}).values()]
    n_small = sum(smallest_class(part) < FEWEST for part in parts)
    if n_small and smallest_class(rows) >= FEWEST:
        note = (
            f"In {n_small} of {len(parts)} segments a class has under {FEWEST} customers, or "
            "weights that are worth as few, so their scores' intervals are blank."
        )
        notes[note] = DataWarning
    return notes


def _predict(model: Classifier, X: Table) -> Floats:
    """Return probabilities in the sorted order of the classes, or else what ranks as margins do."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))[:, np.argsort(model.classes_)]
    places = rankdata(churn_column(model, X, max(model.classes_), margins=True))
    return np.column_stack([len(places) - places, places]) / len(places)


def _predict_with_members(model: Classifier, X: Table) -> dict[str, Floats]:
    inner, table = unwrap(model, X)
    if not hasattr(inner, "member_probabilities"):
        return {type(inner).__name__: _predict(model, X)}
    if inner is model:
        model = inner = remembering(model, X)  # so that no member scores the rows twice
    members = inner.member_probabilities(table)
    return {"(blend)" if "blend" in members else "blend": _predict(model, X)} | members
