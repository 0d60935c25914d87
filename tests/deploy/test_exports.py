"""Each export gives Python's risk, or is refused by name."""

import sqlite3
import subprocess
import sys
import warnings

import duckdb
import numpy as np
import onnx
import pandas as pd
import pytest
import sqlglot

from hetens import HeterogeneousEnsembleClassifier
from hetens.deploy import distill
from hetens.exceptions import DataWarning
from tests.deploy.engines import ENGINES, SQL, in_duckdb, in_onnx, in_sqlite
from tests.deploy.formulas import FEE, PLAN, Formula, awkward_log_odds, awkward_table

each_engine = pytest.mark.parametrize("run", ENGINES)
each_sql = pytest.mark.parametrize("run", SQL)
FAILURES = (duckdb.Error, sqlite3.Error, RuntimeError)


def distilled(log_odds, X, **options):
    small = distill(Formula(log_odds), X, **{"max_trees": 20, "random_state": 0} | options)
    return small.set_params(on_shift="ignore")


def assert_agrees(run, small, X):
    risk = small.predict_proba(X)[:, list(small.classes_).index(small.pos_label_)]
    assert np.ptp(risk) > 0.1
    np.testing.assert_allclose(run(small, X).risk, risk, atol=1e-6, rtol=0)


@pytest.fixture(scope="module", params=[None, "2024-01-02"], ids=["dates", "ages"])
def awkward(request):
    X = awkward_table(400, 0, snapshot=request.param)
    later = awkward_table(400, 1, snapshot=request.param and "2024-02-01")
    later.loc[:19, PLAN] = ["new", "", "N/A", "ONE YEAR ", "one-year"] * 4
    later.loc[20:31, [FEE, "risk"]] = np.resize([np.inf, -np.inf, 0, 1e12, -5], (12, 2))
    later = pd.concat([X, later], ignore_index=True)
    return distilled(awkward_log_odds, X, max_trees=60, monotonic_cst={"paperless": -1}), later


@pytest.fixture(scope="module")
def plain():
    X = awkward_table(200, 0)[[FEE, "joined"]]
    return distilled(lambda X: np.log(X[FEE]) - X.joined.dt.year + 2019, X), X


@each_engine
def test_an_export_gives_pythons_risk_on_every_row(awkward, run):
    small, X = awkward
    assert {feature["operation"] for feature in small._features} >= {"value", "lookup", "over"}
    assert_agrees(run, small, X.astype({"code": float}) if run in SQL else X)


@each_engine
def test_an_export_gives_the_risk_of_churn_where_that_sorts_first(small, churn, run):
    X = churn[1].assign(signup_date=pd.to_datetime(churn[1].signup_date))
    assert_agrees(run, small, X)


@each_engine
@pytest.mark.parametrize(
    ("operation", "log_odds"),
    [
        ("minus", lambda X: 3 * np.sign(X.a - X.b)),
        ("times", lambda X: 3 * np.sin(X.a * X.b / 5)),
        ("weekday", lambda X: 3 * (X.day.dt.day_of_week % 2) - 1),
        ("season", lambda X: 3 * (X.day.dt.quarter % 2) - 1),
    ],
)
def test_each_kind_of_derived_column_is_found_and_exported(run, operation, log_odds):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(-60, 60, (150, 2)) / 10, columns=["a", "b"])
    X["day"] = pd.to_datetime(rng.integers(-4000, 20_000, len(X)), unit="D")
    small = distilled(log_odds, X, max_trees=5)
    assert operation in [feature["operation"] for feature in small._features]
    assert_agrees(run, small, X)


def test_onnx_has_an_input_for_each_column_that_is_used(awkward):
    small, X = awkward
    model = small.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    types = {i.name: i.type.tensor_type.elem_type for i in model.graph.input}
    assert set(types) == set(X) - {"fixed", "customer_id"}
    texts = {name for name, kind in types.items() if kind != onnx.TensorProto.DOUBLE}
    assert texts == {PLAN, "zone", "code", "paperless"}


@each_engine
def test_a_column_that_no_tree_uses_is_not_needed(run):
    X = awkward_table(100, 0)[[FEE, "zone"]].dropna()
    small = distilled(lambda X: np.log(X[FEE]) - 3, X, max_trees=1)
    expected = small.predict_proba(X)[:, 1]
    np.testing.assert_allclose(run(small, X[[FEE]]).risk, expected, atol=1e-6)


@each_sql
def test_sql_returns_the_customer_if_there_is_one(small, churn, plain, run):
    found = run(small, churn[1])
    assert list(found) == ["customer_id", "risk"]
    assert found.customer_id.tolist() == churn[1].customer_id.tolist()
    assert list(run(*plain)) == ["risk"]


@each_sql
def test_sql_casts_numbers_and_dates_that_are_held_as_text(plain, run):
    small, X = plain
    X = pd.DataFrame({FEE: X[FEE].map(str), "joined": X.joined.dt.strftime("%Y-%m-%d")})
    X.iloc[:5] = [[" ", ""], ["N/A", "?"], ["nan", "unknown"], [" 9 ", None], ["1e2", "NaT"]]
    X.loc[5:6, "joined"] = ["2021-12-31T23:00:00-05:00", "2022-01-01T03:00:00Z"]
    assert_agrees(run, small, X)


@each_sql
@pytest.mark.parametrize("cells", [{FEE: "$30"}, {FEE: "29,85"}, {"joined": "01/02/2021"}])
def test_sql_stops_at_a_cell_that_it_would_misread(plain, run, cells):
    with pytest.raises(FAILURES, match=next(iter(cells.values())).strip("$")):
        run(plain[0], plain[1].assign(**cells))


@each_sql
def test_sql_stops_at_a_missing_column(plain, run):
    with pytest.raises(FAILURES, match="joined"):
        run(plain[0], plain[1].drop(columns="joined"))


@each_engine
def test_a_category_that_only_the_ensemble_saw_scores_as_in_python(run):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=300), "shop": ["aB", "cD", "McRae"] * 100})
    y = X.a + 3 * (X.shop == "aB") + rng.logistic(size=300) > 1
    model = HeterogeneousEnsembleClassifier("fast", cv=2, random_state=0).fit(X, y)
    assert_agrees(run, distill(model, X[X.shop != "McRae"], max_trees=40, random_state=0), X)


def test_a_spelling_is_known_from_beyond_the_rows_that_are_learnt_from():
    plans = np.resize(["basic", "pro"], 200_000).astype(object)
    plans[:2] = ["pRo", "prO"]  # of which a sample has only one
    X = pd.DataFrame({"plan": plans})
    assert_agrees(in_onnx, distilled(lambda X: 2.0 * (X.plan != "basic"), X, max_trees=2), X[:9])


@pytest.mark.parametrize(
    ("name", "cells", "form"),
    [
        ("order_date", [20200115 + 100 * (i % 12) for i in range(60)], "########. Give real dates"),
        ("snapshot_date", 20240131, "########. Give real dates"),
        ("fee", ["1.500,5", *(f"2.{i}00" for i in range(1, 6))] * 10, "#.###. Give plain numbers"),
    ],
)
def test_an_export_warns_of_cells_that_it_would_take_for_other_numbers(name, cells, form):
    X = pd.DataFrame({"joined": pd.date_range("2021-01-01", periods=60, freq="9D"), name: cells})
    small = distilled(lambda X: X.joined.dt.month / 6 - 2 * (X[name] == X[name].max()), X)
    for export in (small.to_onnx, lambda: small.to_sql("customers")):
        with pytest.warns(DataWarning, match=f"misread '{name}' as X wrote it, {form}"):
            export()


def test_an_export_does_not_warn_of_cells_that_it_reads(awkward):
    with warnings.catch_warnings(action="error", category=DataWarning):
        awkward[0].to_onnx()


def test_a_nan_in_the_database_is_blank(plain):
    small, columns = plain[0], """'NaN'::DOUBLE AS "the ""fee\"\"", DATE '2021-03-01' AS joined"""
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE c AS SELECT {columns}")
        found = connection.execute(small.to_sql("c")).fetchall()
    row = pd.DataFrame({FEE: [np.nan], "joined": [pd.Timestamp("2021-03-01")]})
    assert found[0][0] == pytest.approx(small.predict_proba(row)[0, 1], abs=1e-6)


def test_the_name_of_the_table_stays_text(plain):
    small, X = plain
    name = 'our "best"; customers --'
    pd.testing.assert_frame_equal(in_sqlite(small, X, name), in_duckdb(small, X, name))
    for table, parts in [("crm.all", ["crm", "all"]), (("a.b", "c"), ["a.b", "c"])]:
        (query,) = sqlglot.parse(small.to_sql(table), dialect="duckdb")
        assert isinstance(query, sqlglot.exp.Select)
        assert [part.name for part in query.find(sqlglot.exp.Table).parts] == parts


@pytest.mark.parametrize("table", ["", "a..b", None, pd.DataFrame()])
def test_what_names_no_table_is_refused(plain, table):
    with pytest.raises(ValueError, match="table must be a name"):
        plain[0].to_sql(table)


def test_another_dialect_warns_and_an_unknown_one_is_refused(plain):
    with pytest.warns(UserWarning, match="not on 'bigquery'"):
        assert "`customers`" in plain[0].to_sql("customers", dialect="bigquery")
    with pytest.raises(ValueError, match=r"dialect must be.*'duck'"):
        plain[0].to_sql("customers", dialect="duck")


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ([pd.Timedelta(hours=5), pd.Timedelta(hours=50)], "durations"),
        ([("a", "b"), ("c",)], "cells that are no plain text"),
    ],
)
def test_what_no_export_can_read_is_refused_by_name(cells, fault):
    X = pd.DataFrame({"odd": cells * 20})
    small = distilled(lambda X: 2.0 * X.odd.map(cells[0].__eq__), X, max_trees=2)
    for export in (small.to_onnx, lambda: small.to_sql("customers")):
        with pytest.raises(ValueError, match=f"Column 'odd' holds {fault}"):
            export()


def test_names_that_differ_in_case_are_refused_by_sql_alone():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["fee", "Fee"])
    small = distilled(lambda X: X.fee + X.Fee, X)
    assert_agrees(in_onnx, small, X)
    with pytest.raises(ValueError, match="'fee', 'Fee' could not be told"):
        small.to_sql("customers")


def test_the_columns_of_an_array_are_numbered():
    X = np.random.default_rng(0).normal(size=(60, 2))
    small = distilled(lambda X: X[:, 0] + X[:, 1], X)
    found = in_duckdb(small, pd.DataFrame(X, columns=["x0", "x1"]))
    np.testing.assert_allclose(found.risk, small.predict_proba(X)[:, 1], atol=1e-6)
    numbered = distilled(lambda X: X[7] + X[8], pd.DataFrame(X, columns=[7, 8]))
    assert [i.name for i in numbered.to_onnx().graph.input] == ["7", "8"]


def test_a_model_without_a_split_is_refused(plain):
    with pytest.raises(ValueError, match="the same risk"):
        distilled(lambda X: np.zeros(len(X)), plain[1]).to_onnx()


def test_only_the_exports_need_the_extra(plain, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    with pytest.raises(ImportError, match="'deploy' extra"):
        plain[0].to_sql("customers")
    code = "import sys, hetens.deploy; assert not {'onnx', 'sqlglot', 'skops'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
