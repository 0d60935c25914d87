"""Shapley values against their definition, and the check for drift."""

import warnings
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.exceptions import ShiftError
from hetens.inspection import _explain, check_drift, explain
from hetens.preprocessing import TableEncoder

N = 1200
rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "id": [f"C-{i:05}" for i in range(N)],
        "=plan": rng.choice(["<b>basic", "plus", "007"], N),
        "fee": [f"${fee:.2f}" for fee in rng.uniform(10, 90, N)],
        "calls": rng.poisson(2, N),
        "age": rng.normal(40, 9, N),
    },
    index=[f"c{i}" for i in range(N)],
)
LOGIT = (
    2 * (X["=plan"] == "<b>basic") + 0.6 * X.calls * (X.age < 40) - X.fee.str[1:].astype(float) / 30
)
y = np.where(LOGIT + rng.logistic(size=N) > 0, "churn", "stay")


@pytest.fixture(scope="module")
def model():
    pool = [LogisticRegression(), DecisionTreeClassifier(max_depth=4, min_samples_leaf=20)]
    options = {"preprocessor": TableEncoder(), "selector": "avgs", "pos_label": "churn"}
    return Ensemble(pool, cv=2, random_state=0, **options).fit(X[:600], y[:600]).prune()


def by_definition(model, row, background, players):
    """The mean marginal contribution over every order of the players."""
    worth, found, orders = {}, np.zeros(len(players)), list(permutations(range(len(players))))
    for order in orders:
        for size in range(len(order) + 1):
            if (key := frozenset(order[:size])) not in worth:
                own = {name: row[name] for j in key for name in players[j]}
                with warnings.catch_warnings(action="ignore"):
                    worth[key] = model.predict_proba(background.assign(**own))[:, 0].mean()
            if size:
                found[order[size - 1]] += worth[key] - worth[frozenset(order[: size - 1])]
    return found / len(orders)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(FunctionTransformer(), m)])
def test_values_match_the_definition_and_add_up(model, wrap):
    rows, background = X[600:604], X[700:715]
    found = explain(wrap(model), rows, background=background)
    exact = [by_definition(model, row, background, [[c] for c in X]) for _, row in rows.iterrows()]
    assert np.abs(found.values.to_numpy() - exact).sum() < 0.02 * np.abs(exact).sum()
    assert_allclose(found.values.sum(axis=1) + found.base_value, model.predict_proba(rows)[:, 0])
    assert found.base_value == pytest.approx(model.predict_proba(background)[:, 0].mean())
    assert_allclose(found.values["id"], 0, atol=1e-12)
    assert found.values.index.equals(rows.index)
    assert found.values.columns.equals(X.columns)


def test_related_columns_are_one_player(model):
    together = {"usage": ["calls", "age"]}
    found = explain(model, X[600:601], background=X[700:715], together=together)
    exact = by_definition(
        model, X.iloc[600], X[700:715], [["id"], ["=plan"], ["fee"], ["calls", "age"]]
    )
    assert found.values.columns.tolist() == ["id", "=plan", "fee", "usage"]
    assert_allclose(found.values.iloc[0], exact, atol=0.003)
    value = found.reasons(4).set_index("column").value["usage"]
    assert value == f"{X.calls.iloc[600]}, {X.age.iloc[600]:.4g}"


def test_a_large_background_is_sampled_and_the_sums_stay_exact(model, monkeypatch):
    found = explain(model, X[600:606], background=X)
    assert found.base_value == pytest.approx(model.predict_proba(X)[:, 0].mean())
    assert_allclose(found.values.sum(axis=1) + found.base_value, found.probability)
    monkeypatch.setattr(_explain, "BATCH_CELLS", 3000)
    assert_allclose(explain(model, X[603:606], background=X).values, found.values[3:], atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, pl.from_pandas, lambda X: X.to_numpy().tolist()])
def test_any_classifier_and_container(container):
    table = X[["calls", "age"]].astype(float).assign(unused=np.arange(N, dtype=float))
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(
        table.assign(unused=0.0).to_numpy(), y
    )
    with warnings.catch_warnings(action="ignore"):
        expected = explain(tree, table[:30], pos_label="churn").values
        found = explain(tree, container(table[:30]), pos_label="churn").values
    assert_allclose(found, expected)
    assert_array_equal(expected["unused"], 0)


def test_categories_keep_their_type():
    table = X[["=plan", "calls"]].astype({"=plan": "category"})
    codes = FunctionTransformer(
        lambda X: np.c_[X["=plan"].cat.add_categories("x") == "plus", X.calls]
    )
    model = make_pipeline(codes, LogisticRegression()).fit(table, y)
    one = X[:1][["=plan", "calls"]].astype({"=plan": "category"})
    found, expected = (
        explain(model, t, background=table, pos_label="churn") for t in (one, table[:1])
    )
    assert_allclose(found.values, expected.values)


def test_drivers_and_reasons_are_in_the_users_words(model):
    found = explain(model, X[600:700], n_permutations=20)
    directions = {
        "=plan": "'<b>basic'",
        "fee": "lower",
        "calls": "higher",
        "age": "lower",
        "id": "",
    }
    assert found.drivers.direction.to_dict() == directions
    assert found.importance.index[0] == "=plan"
    reasons = found.reasons(2)
    assert len(reasons) == 200
    for customer, (rank, column, value, effect) in zip(
        reasons.index, reasons.to_numpy(), strict=True
    ):
        assert (value, effect) == (X.at[customer, column], found.values.at[customer, column])
        assert abs(effect) == sorted(found.values.loc[customer].abs())[-rank]
    assert (found.reasons(5, raising=True).effect > 0).all()
    assert "<b>" not in found._repr_html_()
    assert '"\'=plan","007"' in found.to_csv()


@pytest.mark.parametrize("snapshot", [{}, {"snapshot_date": pd.Timestamp("2024-06-30")}])
def test_an_old_login_is_earlier_also_beside_a_snapshot(snapshot):
    idle = np.random.default_rng(0).integers(200, size=400)
    table = pd.DataFrame(
        {"last_login": pd.Timestamp("2024-06-30") - pd.to_timedelta(idle, "D")} | snapshot
    )
    model = Ensemble([LogisticRegression()], preprocessor=TableEncoder(), cv=2)
    model.fit(table, idle + np.arange(400) % 80 > 150)
    assert explain(model, table[:40]).drivers.direction["last_login"] == "earlier"


def test_bad_input_is_named(model):
    for call, message in [
        (lambda: explain(model, X[:3]), "background"),
        (lambda: explain(model, X[:3], background=X.drop(columns="age")), r"lacks.*'age'"),
        (lambda: explain(model, X[:3], background=X.to_numpy()), "must be a DataFrame"),
        (lambda: explain(model, X.iloc[0], background=X), r"X.iloc\[\[i\]\]"),
        (lambda: explain(model, csr_array(np.eye(30))), "dense"),
        (lambda: explain(model, X, together={"a": ["tenure"]}), "'tenure', which X lacks"),
        (lambda: explain(model, X, together={"age": ["fee"]}), "another column"),
        (lambda: explain(LogisticRegression().fit(X[["age"]], y), X[["age"]]), "pos_label"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    with pytest.raises(ShiftError, match="'calls'"):
        explain(model, X.assign(calls=X.calls + 100))


def test_drift_names_the_column_and_measures_it(model):
    same = check_drift(model, X[600:])
    assert set(same.status) == {"ok"}
    assert same.index[-1] == "predicted risk"
    moved = X[600:].assign(calls=X.calls + 100, age=X.age + 4)
    report = check_drift(make_pipeline(FunctionTransformer(), model), moved)
    assert (report.index[0], report.status.iloc[0]) == ("calls", "broken")
    assert report["shift"]["age"] == pytest.approx(
        ks_2samp(X.age[:600], moved.age).statistic, abs=0.03
    )
    assert report.status["predicted risk"] == "suspect"
    with pytest.raises(ShiftError):
        model.predict(moved)
