"""Shapley values against their definition, and the check for drift."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.stats import ks_2samp
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.exceptions import ShiftError
from hetens.inspection import Explanation, check_drift, explain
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


def test_a_large_background_is_sampled_and_the_sums_stay_exact(model):
    found = explain(model, X[600:606], background=X)
    assert found.base_value == pytest.approx(model.predict_proba(X)[:, 0].mean())
    assert_allclose(found.values.sum(axis=1) + found.base_value, found.probability)


class Additive:
    """Its Shapley values are known, and it notes how many cells it gets at once."""

    classes_ = np.arange(2)

    def __init__(self, n_columns):
        self.slopes, self.cells = np.linspace(0, 1 / n_columns, n_columns), []

    def predict_proba(self, X):
        self.cells.append(X.size)
        return np.c_[1 - X @ self.slopes, X @ self.slopes]


@pytest.mark.parametrize(("n_rows", "n_columns"), [(600, 4), (2, 100)])
def test_many_customers_and_many_columns_are_scored_in_batches(n_rows, n_columns):
    background, rows = np.split(np.random.default_rng(0).random((32 + n_rows, n_columns)), [32])
    model = Additive(n_columns)
    found = explain(model, rows, background=background)
    assert_allclose(found.values, model.slopes * (rows - background.mean(axis=0)), atol=1e-12)
    assert len(model.cells) >= 4
    assert max(model.cells) <= 2**21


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
    for customer, (rank, column, value, effect, key) in zip(
        reasons.index, reasons.to_numpy(), strict=True
    ):
        assert (value, effect) == (X.at[customer, column], found.values.at[customer, column])
        assert key == X.at[customer, "id"]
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


def reading(**options):
    return Ensemble([LogisticRegression()], preprocessor=TableEncoder(**options), cv=2)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: m,
        make_pipeline,
        lambda m: make_pipeline(make_pipeline(TableEncoder()), LogisticRegression()),
        lambda m: GridSearchCV(make_pipeline(m), {}, cv=2),
        lambda m: make_pipeline(TableEncoder(), LogisticRegression()),
    ],
)
def test_a_date_is_swapped_as_an_age_in_any_wrapper(wrap):
    rng = np.random.default_rng(0)
    days, idle = pd.date_range("2023", periods=8, freq="QS").repeat(50), rng.integers(200, size=400)
    table = pd.DataFrame({"snapshot_date": days, "last_login": days - pd.to_timedelta(idle, "D")})
    model = wrap(reading()).fit(table, idle + np.arange(400) % 80 > 150)
    found = explain(model, table[::10], background=table, n_permutations=8)
    assert_array_equal(found.values["snapshot_date"], 0)
    assert found.drivers.direction["last_login"] == "earlier"


def worst(sizes, effects, noise=0.0):
    cells = pd.DataFrame({"plan": np.repeat([*"abc"], sizes)})
    values = np.repeat(effects, sizes) + noise * np.resize([1, -1], len(cells))
    found = Explanation(pd.DataFrame({"plan": values}), 0.2, pd.Series(0.2 + values), cells)
    return found.drivers.direction["plan"]


def test_the_worst_category_is_that_of_the_greatest_sure_mean():
    assert worst([100, 90, 10], [-0.15, 0.1, 0.6], noise=0.05) == "'c'"
    assert worst([100, 98, 2], [-0.1, 0.1, 0.3]) == "'b'"
    assert worst([100, 96, 4], [-0.1, 0.1, 0.11], noise=0.1) == "'b'"
    assert worst([100, 98, 2], [-0.01, -0.01, 0.6]) == "'c'"
    assert worst([100, 98, 2], [-0.01, -0.01, -0.1]) == ""


def one_hot(column, *steps):
    coder = make_pipeline(*steps, OneHotEncoder())
    return make_column_transformer((coder, [column]), remainder="passthrough")


@pytest.mark.parametrize(
    ("model", "direction"),
    [
        (reading(), "higher"),
        (LogisticRegression(), "higher"),
        (GridSearchCV(reading(kinds={"store": "category"}), {}, cv=2), "'30'"),
        (make_pipeline(TableEncoder(kinds={"store": "category"}), LogisticRegression()), "'30'"),
        (make_pipeline(one_hot("store"), LogisticRegression()), "'30'"),
        (make_pipeline(one_hot(1, SimpleImputer()), LogisticRegression()), "'30'"),
        (CalibratedClassifierCV(make_pipeline(one_hot(1), LogisticRegression()), cv=2), "'30'"),
        (Ensemble([LogisticRegression()], preprocessor=one_hot("store"), cv=2), "'30'"),
        (Ensemble([make_pipeline(one_hot("store"), LogisticRegression())], cv=2), "'30'"),
        (
            BaggingClassifier(make_pipeline(one_hot(1), LogisticRegression()), 2, random_state=0),
            "'30'",
        ),
        (HistGradientBoostingClassifier(max_iter=5, categorical_features=["store"]), "'30'"),
    ],
)
def test_a_code_is_named_as_the_model_reads_it(model, direction):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"fee": rng.normal(size=800), "store": rng.choice([10, 20, 30, 40], 800)})
    logit = table.store.map({10: -2, 20: -2, 30: 1.5, 40: 0}) - 2 * table.fee
    model.fit(table, logit + rng.logistic(size=800) > 0)
    found = explain(model, table[:60], n_permutations=4).drivers.direction
    assert found.to_dict() == {"fee": "lower", "store": direction}


def test_threads_leave_the_warning_filters_as_they_were():
    table = X[["calls", "age"]]
    model, before = LogisticRegression().fit(table, y == "churn"), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: explain(model, table[i : i + 20], n_permutations=2), range(60)))
    assert warnings.filters == before


CONTAINERS = [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, pa.RecordBatch.from_pylist, list]


@pytest.mark.parametrize(
    "model",
    [
        reading(),
        make_pipeline(
            make_column_transformer(
                (OneHotEncoder(handle_unknown="ignore"), ["plan"]),
                (SimpleImputer(), ["calls", "age"]),
            ),
            LogisticRegression(),
        ),
    ],
)
@pytest.mark.parametrize(
    "row",
    [{"plan": "plus", "calls": 2.5, "age": 30}, {"plan": "new", "calls": None, "age": 30}],
)
def test_a_row_of_other_types_is_explained_in_any_container(model, row):
    table = X[["=plan", "calls", "age"]].rename(columns={"=plan": "plan"})[:200]
    model.fit(table, y[:200] == "churn")
    typed = pd.DataFrame([row]).astype({"calls": float, "age": float})
    expected = explain(model, typed, background=table[:25], n_permutations=2).values
    # An older ColumnTransformer scores neither Arrow's tables nor today's Polars.
    scored = CONTAINERS if isinstance(model, Ensemble) else [pd.DataFrame, list]
    for container, other in product(scored, CONTAINERS):
        background = other(table[:25].to_dict("records"))
        found = explain(model, container([row]), background=background, n_permutations=2)
        assert_allclose(found.values, expected, atol=1e-9)


def test_arrows_two_types_of_text_are_mixed():
    table = X[["=plan", "calls"]][:100].reset_index(drop=True)
    model = make_pipeline(FunctionTransformer(), TableEncoder(), LogisticRegression())
    model.fit(table, y[:100] == "churn")
    rows, background = (
        pa.table(table.to_dict("list"), pa.schema({"=plan": text, "calls": pa.int64()}))
        for text in (pa.large_string(), pa.string())
    )
    found = explain(model, rows, background=background, n_permutations=2)
    assert_allclose(found.values, explain(model, table, n_permutations=2).values)


def test_a_model_of_records_gets_records():
    records = X[["=plan", "calls"]].to_dict("records")
    model = make_pipeline(DictVectorizer(), LogisticRegression()).fit(records, y == "churn")
    rows = [records[0], {"calls": 3}]
    found = explain(model, rows, background=records[:30], n_permutations=2)
    assert_allclose(found.values.sum(axis=1) + found.base_value, model.predict_proba(rows)[:, 1])


def test_the_background_may_be_an_array_or_lack_the_id(model):
    expected = explain(model, X[:2], background=X[:30], n_permutations=2).values
    for background in (X[:30].to_numpy(), X[:30].drop(columns="id")):
        assert_allclose(
            explain(model, X[:2], background=background, n_permutations=2).values, expected
        )


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_customer_is_found_by_id_or_label_but_never_by_a_guess(container):
    columns = {"customer_id": np.r_[0, 2:201], "age": X.age[:200].to_numpy()}
    model = reading().fit(container(columns), y[:200] == "churn")
    found = explain(model, container(columns)[:30], n_permutations=2)
    for customer, by, row in [(0, None, 0), (1, None, 1), (30.0, None, 29), ("7", None, 6)]:
        assert found.of(customer, by=by).values.index.tolist() == [row]
    assert found.of(7, by="index").ids.tolist() == [8]
    assert found.of(7, by="id").reasons(1)["customer_id"].to_dict() == {6: 7}
    assert found.to_csv().splitlines()[0].endswith('"customer_id"')
    for customer, message in [(7, "by='id'"), (31, "'customer_id', such as 0")]:
        with pytest.raises(ValueError, match=message):
            found.of(customer)


def test_an_explanation_of_an_earlier_release_still_answers(model):
    found = explain(model, X[:40], n_permutations=2)
    old = pickle.loads(pickle.dumps(found))
    del vars(old)["ids"], vars(old)["readings"]
    assert old.of("c3").reasons().equals(found.of("C-00003").reasons().drop(columns="id"))
    assert old.drivers.equals(found.drivers)


def test_bad_input_is_named(model):
    for call, message in [
        (lambda: explain(model, X[:3]), "background"),
        (lambda: explain(model, X[:3], background=X.drop(columns="age")), r"lacks.*'age'"),
        (lambda: explain(model, X.iloc[:3, ::-1], background=X.to_numpy()), "must be a DataFrame"),
        (lambda: explain(model, X.iloc[0], background=X), r"X.iloc\[\[i\]\]"),
        (lambda: explain(model, csr_array(np.eye(30))), "dense"),
        (lambda: explain(model, X, together={"a": ["tenure"]}), "'tenure', which X lacks"),
        (lambda: explain(model, X, together={"age": ["fee"]}), "another column"),
        (lambda: explain(LogisticRegression().fit(X[["age"]], y), X[["age"]]), "pos_label"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    with pytest.raises(ShiftError, match="'calls'"):
        explain(model, X.assign(calls=X.calls * 100))


def test_drift_names_the_column_and_measures_it(model):
    same = check_drift(model, X[600:])
    assert set(same.status) == {"ok"}
    assert same.index[-1] == "predicted risk"
    moved = X[600:].assign(calls=X.calls * 100, age=X.age + 4)
    report = check_drift(make_pipeline(FunctionTransformer(), model), moved)
    assert (report.index[0], report.status.iloc[0]) == ("calls", "broken")
    assert report["shift"]["age"] == pytest.approx(
        ks_2samp(X.age[:600], moved.age).statistic, abs=0.03
    )
    assert report.status["predicted risk"] == "suspect"
    with pytest.raises(ShiftError):
        model.predict(moved)
