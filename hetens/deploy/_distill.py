"""Teach one booster to give a model's risks."""

from collections.abc import Hashable, Mapping
from copy import deepcopy

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils import _safe_indexing

from hetens._blending.origins import origins
from hetens._blending.true_risk import find_balance
from hetens._rows.churn_column import check_classifier
from hetens._rows.labels import positive_index, require_pos_label, resolve_pos_label
from hetens._tables.cells import quote, sample_rows
from hetens._tables.containers import is_records, select_columns
from hetens._tables.mixing import Mixable, check_dense
from hetens._tables.notes import unchecked
from hetens._tables.raw import RawTable
from hetens._tables.survey import find_customers, survey_table
from hetens._tables.verdict import weigh_texts
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_generator, next_seed
from hetens._utils.types import Classifier, Floats, Indices, Label, Seed, Table
from hetens._utils.wrappers import model_attribute, unwrap
from hetens.deploy._binning import Feature, Targets, derived_features, plain_features, to_bins
from hetens.deploy._distilled import DistilledClassifier
from hetens.deploy._export import find_limits, find_spellings
from hetens.deploy._lessons import Teacher, find_words, learn_texts, log_odds, make_lessons
from hetens.preprocessing import CleanTable, TableProfile

_LEAST_ROWS, _MOST_ROWS, _MOST_HELD_OUT = 20, 100_000, 1000
_N_PILOTED, _MOST_CHECKED = 30_000, 4000
_LEAVES_BY_GAP = {0.0: 24, 0.018: 48, 0.036: 96}  # by how far a small booster is off in risk


def distill(
    model: Classifier,
    X: Table,
    *,
    monotonic_cst: Mapping[Hashable, int] | None = None,
    max_trees: int = 400,
    pos_label: Label | None = None,
    random_state: Seed = None,
) -> DistilledClassifier:
    """Return one booster that gives nearly a model's risks, and exports to ONNX and SQL.

    It learns the model's log-odds on the rows of ``X`` and on mixtures of them, so it needs no
    labels. A tenth of the customers, in about 1,000 rows at most, is kept to measure ``fidelity_``.

    Parameters
    ----------
    model : fitted classifier of two classes
        An ensemble with any members, pruned or not, or any other with ``predict_proba``.
    X : table or array of n_samples rows
        Customers like those to be scored, such as the training table.
    monotonic_cst : dict, default=None
        Column name (position, for an array) to 1 if a higher value must never lower the risk of
        churn, or -1 if it must never raise it. A date counts as its age, and yes is above no.
    max_trees : int, default=400
        Fewer give a smaller and quicker model, further from the blend.
    pos_label : label, default=None
        The class that means churn; else the model's ``pos_label_``, else 1. Constraints and
        exports need to know it.
    random_state : int or RandomState, default=None

    Returns
    -------
    DistilledClassifier

    Examples
    --------
    >>> from hetens import HeterogeneousEnsembleClassifier
    >>> from hetens.datasets import make_churn
    >>> from hetens.deploy import distill
    >>> X, y, clv = make_churn(300, random_state=0)
    >>> model = HeterogeneousEnsembleClassifier("fast", random_state=0).fit(X, y)
    >>> small = distill(model, X, monotonic_cst={"monthly_charge": 1}, random_state=0)
    >>> small.fidelity_["mean_gap"] < 0.05
    True
    """
    check_classifier(model, "distill")
    check_count(max_trees, "max_trees")
    if len(model.classes_) != 2:
        raise ValueError(f"distill needs two classes, and the model has {len(model.classes_)}.")
    rng, takes_records = draw_generator(random_state), is_records(X)
    takes_records &= not hasattr(model, "feature_names_in_")
    X = whole = _as_in_fit(check_dense(X, "X"), model)
    if len(X) < _LEAST_ROWS:
        raise ValueError(f"X has {len(X)} row(s), too few to distill. Give the training table.")
    X = X if len(X) <= _MOST_ROWS else _safe_indexing(X, sample_rows(len(X), _MOST_ROWS))

    small = DistilledClassifier(on_shift=model_attribute(model, "on_shift") or "raise")
    small.classes_ = np.array(model.classes_)
    churn = model_attribute(model, "pos_label_") if pos_label is None else pos_label
    small.pos_label_ = resolve_pos_label(small.classes_, churn)
    small.balance_, small.origins_ = find_balance(model), list(origins(model))
    small.fitted_with_clv_ = bool(model_attribute(model, "fitted_with_clv_"))
    with unchecked():
        inner, seen = unwrap(model, X)
    model = inner if seen is X else model  # past a search, but not past a step that changes X
    profile = deepcopy(getattr(model, "profile_", None))
    small.profile_ = profile or TableProfile(X, table=survey_table(X, [model]))
    table = small.profile_.cleaner.read(X, [])

    positive = positive_index(small.classes_, small.pos_label_)
    small._words = find_words(model, table.cleaner)
    teacher = Teacher(model, positive, X, table, takes_records, small._words)
    risk, (rows, held_out) = teacher.risk(X), _hold_out(X, model, rng)
    with unchecked():
        small._texts, scores = learn_texts(teacher, rows, risk, rng)
        small.monotonic_cst_ = dict(_check_constraints(monotonic_cst, small))
        if not table.names and not scores:
            raise ValueError("X has no numbers, dates, categories or free text to learn from.")
        values, taught = make_lessons(teacher, rows, scores, rng)
        small._limits = find_limits(table, values.shape[1])
        small._spellings = find_spellings(whole, table.cleaner)
        # Errors in log-odds cost most where the risk is open, and real rows count twice.
        weights = taught * (1 - taught) + 0.005
        weights[: len(rows)] *= 2
        targets = Targets(values.clip(*small._limits), log_odds(taught), weights / weights.mean())
        signs = [small.monotonic_cst_.get(name, 0) for name in table.names]
        small._features, small.booster_ = _fit_booster(table, targets, signs, max_trees, rng)
        weigh_texts(small.profile_, X, small._predict)
        own = small.predict_proba(_safe_indexing(X, held_out))[:, positive]
    small.fidelity_ = _compare(own, risk[held_out])
    return small


def _as_in_fit(X: Mixable, model: Classifier) -> Mixable:
    """Give an array the model's names, and take out extra columns, such as the label."""
    names = [*getattr(model, "feature_names_in_", ())]
    if isinstance(X, np.ndarray) and len(names) == X.shape[1]:
        return pd.DataFrame(X, columns=names).infer_objects()
    return select_columns(X, names) if names and {*names} < {*RawTable(X).keys} else X


def _check_constraints(
    given: Mapping[Hashable, int] | None, small: DistilledClassifier
) -> Mapping[Hashable, int]:
    cleaner, given = small.profile_.cleaner, {} if given is None else given
    if not isinstance(given, Mapping) or not all(sign in (-1, 0, 1) for sign in given.values()):
        raise ValueError(f"monotonic_cst must be a dict from columns to 1, -1 or 0: got {given!r}.")
    if absent := [name for name in given if name not in cleaner.kinds_]:
        raise ValueError(
            f"monotonic_cst names {quote(absent)}, but the model's columns are "
            f"{quote([*cleaner.kinds_], 30)}."
        )
    for name in filter(given.get, given):
        require_pos_label(small.classes_, small.pos_label_, "monotonic_cst")
        is_flag = cleaner.categories_.get(name) == ["no", "yes"]
        kind = small.column_kinds_[name]
        if kind in ("category", "identifier", "as_of", "text", "unreadable") and not is_flag:
            raise ValueError(
                f"monotonic_cst names {name!r}, which is read as {kind!r}. Constrain only numbers, "
                "flags of yes and no, and dates other than the snapshot. To give categories an "
                "order, turn them into numbers before you fit the ensemble."
            )
    return given


def _hold_out(X: Mixable, model: Classifier, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Return the rows to learn from, shuffled, and those of other customers."""
    customers, order = find_customers(X, model), rng.permutation(len(X))
    is_few = customers is None or len(np.unique(customers.numbers)) < _LEAST_ROWS
    groups = order if customers is None or is_few else customers.numbers[order]
    distinct = rng.permutation(np.unique(groups))
    n_held_out = int(len(distinct) * min(0.1, _MOST_HELD_OUT / len(X)))
    is_held_out = np.isin(groups, distinct[: max(n_held_out, 2)])
    return order[~is_held_out], order[is_held_out]


def _fit_booster(
    table: CleanTable, targets: Targets, signs: list[int], max_trees: int, rng: np.random.Generator
) -> tuple[list[Feature], HistGradientBoostingRegressor]:
    """Let a quick booster show what to derive and how large the trees must be, and fit those."""
    features = plain_features(table, targets, np.flatnonzero(signs).tolist())
    sample = targets.take(rng.permutation(len(targets.y))[:_N_PILOTED])
    bins = _bins_to_fit(features, sample.values)
    pilot = HistGradientBoostingRegressor(
        learning_rate=0.3, max_iter=40, max_leaf_nodes=16, early_stopping=False, random_state=0
    )
    guess = pilot.fit(bins, sample.y, sample.weights).predict(bins)
    gap = np.abs(expit(guess) - expit(sample.y)).mean()
    # A constrained column enters no other feature, through which it could move the wrong way.
    relevance = np.abs(np.nan_to_num(bins - np.nanmean(bins, 0)).T @ (sample.y - sample.y.mean()))
    free = sorted((j for j, sign in enumerate(signs) if not sign), key=lambda j: -relevance[j])
    features += derived_features(table, sample._replace(y=sample.y - guess), free)

    # Without a snapshot, a date is read as days since 1970, which fall as its age rises.
    is_reversed = [kind == "date" and table.cleaner.as_of_ is None for kind in table.kinds]
    directions = np.where(is_reversed, -1, 1) * signs
    booster = HistGradientBoostingRegressor(
        learning_rate=min(0.15 * max(400 / max_trees, 1) ** 0.5, 0.7),
        max_iter=max_trees,
        max_leaf_nodes=max(leaves for least, leaves in _LEAVES_BY_GAP.items() if gap >= least),
        max_depth=10,  # the deepest CASE that SQL Server takes, and well within SQLite's limit
        monotonic_cst=np.pad(directions.astype(int), (0, len(features) - len(signs))),
        early_stopping=True,
        n_iter_no_change=20,
        tol=1e-4,
        random_state=next_seed(rng),
    )
    bins, y, weights = _bins_to_fit(features, targets.values), targets.y, targets.weights
    cut = len(y) - min(len(y) // 10, _MOST_CHECKED)
    checks = {"X_val": bins[cut:], "y_val": y[cut:], "sample_weight_val": weights[cut:]}
    return features, booster.fit(bins[:cut], y[:cut], weights[:cut], **checks)


def _bins_to_fit(features: list[Feature], values: Floats) -> Floats:
    bins = to_bins(features, values)
    bins[:, np.isnan(bins[: len(bins) // 2]).all(axis=0)] = 0  # scikit-learn fails on only blanks
    return bins


def _compare(own: Floats, taught: Floats) -> dict[str, float]:
    gaps = np.abs(own - taught)
    ranks = pd.DataFrame([own, taught]).T.corr(method="spearman")
    return {
        "mean_gap": float(gaps.mean()),
        "max_gap": float(gaps.max()),
        "rank_correlation": float(ranks.iloc[0, 1]),
        "n_rows": len(gaps),
    }
