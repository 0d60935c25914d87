"""Tables as companies have them: customers who recur, copies, and labels in another order."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens._tables import cleaner, roles
from hetens.comparison import compare
from hetens.datasets import make_churn
from hetens.exceptions import LeakageWarning
from hetens.preprocessing import PeriodSplit, TableEncoder


def ensemble(**options):
    members = [("lr", LogisticRegression()), ("nearest", KNeighborsClassifier(1))]
    return Ensemble(members, **{"preprocessor": TableEncoder(), "random_state": 0} | options)


def panel(n_customers=200, n_months=4):
    """Rows that hardly change from month to month, with one label for each customer, by chance."""
    rng = np.random.default_rng(0)
    who = np.tile(np.arange(n_customers), n_months)
    traits = rng.normal(size=(n_customers, 3))[who] + rng.normal(0, 0.001, (len(who), 3))
    X = pd.DataFrame(traits, columns=list("abc")).assign(customer_id=[f"C{i}" for i in who])
    X["snapshot"] = pd.date_range("2024", periods=n_months, freq="MS").repeat(n_customers)
    return X, rng.integers(2, size=n_customers)[who]


def memory_auc(model):
    return model.summary().roc_auc["nearest"]


SPLITTERS = [4, KFold(4), RepeatedStratifiedKFold(n_repeats=2), ShuffleSplit(3), GroupKFold(3)]


@pytest.mark.parametrize("cv", SPLITTERS, ids=str)
def test_a_customers_id_becomes_the_groups(cv):
    X, y = panel()
    model = ensemble(cv=cv).fit(X, y)
    assert memory_auc(model) < 0.65
    assert model.column_kinds_ == dict.fromkeys("abc", "number") | {
        "customer_id": "identifier",
        "snapshot": "as_of",
    }


def test_the_id_may_be_in_the_index():
    X, y = panel()
    assert memory_auc(ensemble().fit(X.set_index(["snapshot", "customer_id"]), y)) < 0.65


def test_an_id_makes_the_folds_that_it_would_make_as_groups():
    X, y = panel()
    given = ensemble().fit(X, y, groups=X.customer_id)
    assert_array_equal(ensemble().fit(X, y).oof_predictions_, given.oof_predictions_)


def test_groups_that_are_given_overrule_the_id():
    X, y = panel()
    assert memory_auc(ensemble().fit(X, y, groups=np.arange(len(y)))) > 0.95


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_the_id_also_groups_the_rows_of_ones_own_members_and_of_a_comparison(container):
    X, y = panel()
    own = make_pipeline(
        FunctionTransformer(lambda X: X[["a", "b"]].to_numpy()), KNeighborsClassifier(1)
    )
    assert memory_auc(Ensemble([("nearest", own)], random_state=0).fit(container(X), y)) < 0.65
    result = compare({"m": own}, {"d": (container(X), y)}, scoring="roc_auc", random_state=0)
    assert result.scores.score.mean() < 0.65


@pytest.mark.filterwarnings("error")
def test_ones_own_member_that_uses_the_id_is_named():
    X, y = panel()
    X = X[["a", "b"]].assign(customer_id=X.customer_id.str[1:].astype(int))
    blind = make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression())
    with pytest.warns(LeakageWarning, match=r"\['all'\] use the customer's ID") as caught:
        Ensemble([("all", ExtraTreesClassifier(5)), ("blind", blind)], selector="avgs").fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]


def test_folds_that_are_spelt_out_are_refused_if_they_split_customers():
    X, y = panel()
    with pytest.raises(ValueError, match="customers in 'customer_id'"):
        ensemble(cv=PredefinedSplit(np.arange(len(y)) % 3)).fit(X, y)
    assert memory_auc(ensemble(cv=PredefinedSplit(np.arange(len(y)) % 4)).fit(X, y)) < 0.65


@pytest.mark.parametrize("gives_groups", [False, True])
@pytest.mark.parametrize("kind", ["rows", "periods", "listed"])
def test_customers_may_be_on_both_sides_of_a_split_in_time(kind, gives_groups):
    X, y = panel()
    if kind != "rows":
        order = np.random.default_rng(0).permutation(len(y))
        X, y = X.iloc[order], y[order]
    cv = TimeSeriesSplit(3) if kind == "rows" else PeriodSplit("snapshot", 3)
    cv = list(cv.split(X))[:1] if kind == "listed" else cv
    groups = X.customer_id if gives_groups else None
    model = ensemble(cv=cv).fit(X, y, groups=groups)
    assert np.isnan(model.oof_predictions_[X.snapshot == "2024-01-01"]).all()
    assert memory_auc(model) > 0.95
    data = {"d": {"X": X, "y": y, "groups": groups}}
    assert compare({"m": ensemble(cv=2)}, data, cv=cv, scoring="roc_auc").failures.empty


@pytest.mark.parametrize("cv", SPLITTERS[:4], ids=str)
def test_copies_stay_in_one_fold(cv):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 4)), rng.random(600) < 0.2
    rows = rng.permutation([*range(600), *rng.choice(np.flatnonzero(y), 400)])
    X, y = X[rows], y[rows]
    assert memory_auc(ensemble(cv=cv, preprocessor=None).fit(X, y)) < 0.65
    result = compare({"m": KNeighborsClassifier(1)}, {"d": (X, y)}, cv=cv, scoring="roc_auc")
    assert result.scores.score.mean() < 0.65


def test_natural_duplicates_keep_their_folds():
    rng = np.random.default_rng(0)
    X = rng.integers(5, size=(900, 3)).astype(float)
    y = rng.random(125)[(X @ [1, 5, 25]).astype(int)] < 0.3  # only memory can learn this
    model = Ensemble([("nearest", ExtraTreesClassifier(10))], random_state=0).fit(X, y)
    assert memory_auc(model) > 0.95


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "clv"])
def test_a_series_in_another_order_is_refused(name):
    X, y = panel()
    given = {
        "y": pd.Series(y),
        "sample_weight": X.a.abs(),
        "groups": X.customer_id,
        "clv": X.b.abs(),
    }
    given[name] = given[name][::-1]
    with pytest.raises(ValueError, match=f"{name} and X have the same index"):
        ensemble().fit(X, **given)
    with pytest.raises(ValueError, match=f"{name} and X have the same index"):
        compare({"m": ensemble()}, {"d": {"X": X} | given})


def test_score_and_with_selector_check_the_order_too():
    X, y = panel()
    model = ensemble().fit(X[::-1], y[::-1])
    with pytest.raises(ValueError, match="same index"):
        model.score(X[::-1], pd.Series(y))
    with pytest.raises(ValueError, match="same index"):
        model.with_selector("greedy", scoring="empb", clv=X.a.abs())


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize(
    "preprocessor", [TableEncoder, lambda: make_pipeline(TableEncoder(), StandardScaler())]
)
def test_each_column_is_read_once_in_a_fit_and_in_a_prediction(refit, preprocessor, monkeypatch):
    X, y, _ = make_churn(300, random_state=0)
    calls = []
    for module, name in [(roles, "learn_column"), (cleaner, "read_column")]:
        read = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, read=read: calls.append(a[0]) or read(*a))
    model = ensemble(refit=refit, preprocessor=preprocessor()).fit(X.astype(str), y)
    assert sorted(calls) == sorted(X)
    model.predict(X.astype(str))
    assert sorted(calls) == sorted([*X, *X])


def test_columns_are_matched_by_name_and_containers_agree():
    X, y, _ = make_churn(300, random_state=0)
    X["customer_id"] = [f"C{i}" for i in range(len(X))]
    own = make_pipeline(make_column_transformer(("passthrough", [1])), LogisticRegression())
    model = Ensemble(["fast", ("own", own)], selector="avgs", cv=2, random_state=0).fit(X, y)
    expected = model.predict_proba(X)
    for export in (X.iloc[:, ::-1], X.assign(note="new")):
        assert_array_equal(model.predict_proba(export), expected)
    with pytest.raises(ValueError, match="customer_id"):  # which one's own member may use
        model.predict(X.drop(columns="customer_id"))
    model = ensemble().fit(pa.table(X), y)
    for export in (pl.from_pandas(X), X.drop(columns="customer_id"), pa.table(X.iloc[:, ::-1])):
        assert_allclose(model.predict_proba(export), ensemble().fit(X, y).predict_proba(X))
    with pytest.raises(ValueError, match="Missing: 'age'"):
        model.predict(X.rename(columns={"age": "years"}))


def test_records_are_a_table_unless_ones_own_member_wants_them_as_they_are():
    X, y = panel()
    records = X.drop(columns="snapshot").to_dict("records")
    expected = ensemble().fit(X.drop(columns="snapshot"), y).predict_proba(X)
    assert_array_equal(ensemble().fit(records, y).predict_proba(records), expected)
    plain = Ensemble([LogisticRegression()]).fit(X[["a", "b"]], y)
    assert_array_equal(
        plain.predict(X[["a", "b"]].to_dict("records")), plain.predict(X[["a", "b"]])
    )
    own = Ensemble([("nearest", make_pipeline(DictVectorizer(), KNeighborsClassifier(1)))])
    assert memory_auc(own.fit(records, y)) < 0.65
    assert len(own.predict([{"a": 1.0}])) == 1


@pytest.mark.parametrize("preprocessor", [None, TableEncoder()])
def test_skops_stores_a_model_of_two_level_names(preprocessor):
    X, y = panel()
    X = X[["a", "b"]].set_axis(pd.MultiIndex.from_product([["fee"], ["mean", "sum"]]), axis=1)
    model = ensemble(preprocessor=preprocessor).set_params(nearest="drop").fit(X, y)
    data = skops.io.dumps(model)
    loaded = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.column_kinds_ == dict.fromkeys(X, "number")


def test_the_settings_of_a_fitted_encoder_hold_for_the_profile():
    rng = np.random.default_rng(0)
    day = pd.Series(pd.date_range("2024", periods=3, freq="MS").repeat(100))
    idle = rng.integers(0, 60, 300)
    X = pd.DataFrame({"stand": day, "seen": day - pd.to_timedelta(idle, "D")})
    y = rng.random(300) < expit(idle / 15 - 2)
    fitted = make_pipeline(TableEncoder(as_of="stand"), LogisticRegression()).fit(X, y)
    model = Ensemble([FrozenEstimator(fitted)]).fit(X, y)
    assert_array_equal(model.predict_proba(X + pd.Timedelta(days=400)), model.predict_proba(X))


@pytest.mark.parametrize("n_rows", [60, 3000])
@pytest.mark.parametrize(
    "fill",
    [
        lambda left: np.where(left, "2024-05-01", None),
        lambda left: np.where(left, np.arange(len(left)) / 7, np.nan),
        lambda left: np.where(left, "moved away", "none"),
        lambda left: np.where(left, [f"wrote in {i} times" for i in range(len(left))], ""),
        lambda left: np.where(left, np.nan, 1.0),
    ],
)
def test_a_column_that_only_churners_have_is_named_at_any_size(n_rows, fill):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 4 == 0
    X = pd.DataFrame(
        {"a": rng.normal(size=n_rows), "gappy": np.where(rng.random(n_rows) < 0.2, np.nan, 1)}
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", LeakageWarning)
        ensemble().fit(X, y)
    X["after"] = fill(y & (np.cumsum(y) <= 10))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ensemble().fit(X, y)
    leaks = [str(w.message) for w in caught if w.category is LeakageWarning]
    assert len(leaks) == 1
    assert all("'after'" in message and "gappy" not in message for message in leaks)
