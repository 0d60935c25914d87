"""A broken export is refused if the predictions depend on it, and only then."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.exceptions import DataWarning, LeakageWarning, ShiftError, ShiftWarning
from hetens.preprocessing import TableEncoder

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*dates of last activity")


def customers(n, seed, day="2024-01-01"):
    rng = np.random.default_rng(seed)
    idle, age = rng.exponential(30, n).round(), rng.integers(0, 300, n)
    X = pd.DataFrame(
        {
            "plan": rng.choice(["Basic", "Plus", "Pro"], n),
            "fee": rng.normal(60, 20, n),
            "rating": np.where(rng.random(n) < 0.2, np.nan, rng.integers(1, 6, n)),
            "last_login": pd.Timestamp(day) - pd.to_timedelta(idle, "D"),
            "joined": pd.Timestamp(day) - pd.to_timedelta(age, "D"),
        }
    )
    logit = 2 * (X.plan == "Plus") - X.fee / 30 - X.rating.fillna(3) / 2 + idle / 30 + age / 200
    return X, rng.random(n) < expit(logit)


X, Y = customers(1500, 0)
LATER = customers(3000, 1)[0]


def fit(X, **options):
    options = {"preprocessor": TableEncoder(), "random_state": 0} | options
    return Ensemble([LogisticRegression()], **options).fit(X, Y)


@pytest.fixture(scope="module")
def model():
    return fit(X)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "member_probabilities"])
@pytest.mark.parametrize(
    "change",
    [{"plan": LATER.plan.replace("Plus", "Max")}, {"fee": None}, {"fee": 100 * LATER.fee}],
)
def test_a_broken_export_is_refused_also_after_pruning(model, change, method):
    for fitted in (model, pickle.loads(pickle.dumps(model.prune())), model.with_selector("avgs")):
        with pytest.raises(ShiftError, match=f"(?s)Column '{next(iter(change))}'.*on_shift"):
            getattr(fitted, method)(LATER.assign(**change))


def test_on_shift_is_set_on_a_fitted_model_and_changes_no_value():
    model, broken = fit(X), LATER.assign(fee=100 * LATER.fee)
    with pytest.warns(ShiftWarning, match="'fee'") as caught:
        warned = model.set_params(on_shift="warn").predict_proba(broken)
    assert [w.filename for w in caught] == [__file__]
    assert_array_equal(model.set_params(on_shift="ignore").predict_proba(broken), warned)
    with pytest.warns(ShiftWarning, match="'fee'"):
        assert_allclose(model.set_params(on_shift="raise").predict_proba(broken[:1]), warned[:1])
    for call in (lambda m: m.predict(X), lambda m: m.fit(X, Y)):
        with pytest.raises(ValueError, match="on_shift must be"):
            call(model.set_params(on_shift="skip"))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_of_ones_own_members_only_the_columns_that_they_use_count(container):
    steps = make_column_transformer(
        (SimpleImputer(), ["fee"]), (OneHotEncoder(handle_unknown="ignore"), ["plan"])
    )
    to_pandas = FunctionTransformer(lambda X: X.to_pandas() if isinstance(X, pl.DataFrame) else X)
    own = make_pipeline(to_pandas, steps, LogisticRegression())
    model = Ensemble([own], random_state=0).fit(container(X), Y)
    unused = LATER.assign(rating=100 * LATER.rating, last_login=pd.Timestamp("2030"))
    assert_array_equal(model.predict(container(unused)), model.predict(container(LATER)))
    for name, cells in {"fee": np.nan, "plan": LATER.plan.replace("Plus", "Max")}.items():
        with pytest.raises(ShiftError, match=f"^Column '{name}'[^\n]*\nThe predictions"):
            model.predict(container(unused.assign(**{name: cells})))


def test_a_single_row_warns_at_most(model):
    model.predict(LATER[:1].assign(fee=None, rating=None))
    with pytest.warns(ShiftWarning, match="'plan'.*'max'"):
        model.predict(LATER[:1].assign(plan="Max"))


def test_an_array_is_checked_by_position():
    model = fit(X[["fee", "fee"]].to_numpy(), preprocessor=None)
    with pytest.raises(ShiftError, match="Column 1"):
        model.predict(LATER[["fee", "fee"]].to_numpy() * [1, 100])


def test_a_broken_column_of_little_effect_only_warns():
    noise = np.random.default_rng(0).normal(size=len(X))
    model = fit(X.assign(noise=noise), calibrator=None)
    model.named_estimators_.logisticregression.coef_[0, -2] = 0.01
    with pytest.warns(ShiftWarning, match="'noise'"):
        model.predict(X.assign(noise=np.nan))


def test_later_dates_need_a_snapshot_unless_they_mark_a_start(model):
    later, left = customers(3000, 1, "2024-12-01")
    with pytest.raises(ShiftError, match=r"(?s)^Column 'last_login'.*as_of"):
        model.predict(later)
    with pytest.warns(ShiftWarning, match="'joined'"):
        model.predict(LATER.assign(joined=later.joined))
    dated = fit(X.assign(snapshot="2024-01-01"))
    risk = dated.predict_proba(later.assign(snapshot="2024-12-01"))[:, 1]
    assert risk.mean() == pytest.approx(left.mean(), abs=0.03)
    dated.predict(later.assign(snapshot="2024-12-01", joined=LATER.joined))
    with pytest.raises(ShiftError, match="'last_login'"):
        dated.predict(later.assign(snapshot="2024-01-01"))
    dated.predict(LATER[:1].assign(snapshot="2024-01-01", last_login="2024-01-04"))


@pytest.mark.parametrize("members", ["fast", "own"])
def test_fit_warns_of_dates_that_will_move_on_and_then_one_row_is_refused(members):
    days = FunctionTransformer(
        lambda X: X[["last_login"]].astype("datetime64[s]").astype(int) / 1e9
    )
    own = [make_pipeline(days, StandardScaler(), LogisticRegression())]
    with pytest.warns(DataWarning, match=r"\['last_login'\].*snapshot") as caught:
        model = Ensemble(own if members == "own" else members, cv=2, random_state=0).fit(X, Y)
    assert [w.filename for w in caught] == [__file__]
    model.predict(LATER[:1])
    with pytest.raises(ShiftError, match="'last_login'"):
        model.predict(LATER[:1].assign(last_login=pd.Timestamp("2024-02-01")))


def test_fit_is_silent_on_dates_that_are_dated_or_unused_or_mark_a_start():
    warnings.simplefilter("error")
    fit(X.assign(snapshot="2024-01-01"))
    fit(X.drop(columns="last_login"))
    fit(X, preprocessor=make_column_transformer(("passthrough", ["fee"])))


def test_several_shifts_get_one_warning_and_a_number(model):
    with pytest.warns(ShiftWarning) as caught:
        risk = model.predict_proba(LATER.assign(plan="Family", rating=None))
    assert len(caught) == 1
    assert all(f"Column '{name}'" in str(caught[0].message) for name in ("plan", "rating"))
    assert np.isfinite(risk).all()


def test_a_search_over_selectors_in_time_has_no_nan():
    order = np.argsort(X.joined.to_numpy())
    rows = X.iloc[order].drop(columns="last_login").assign(month=np.arange(len(X)) // 125 + 1)
    model = Ensemble([LogisticRegression()], preprocessor=TableEncoder(), cv=2, random_state=0)
    search = GridSearchCV(model, {"selector": ["avgs", "nnbl"]}, cv=TimeSeriesSplit(3))
    with pytest.warns(ShiftWarning):
        search.fit(rows, Y[order])
    assert (search.cv_results_["mean_test_score"] > 0.6).all()


def test_inspection_and_a_price_rise_pass(model):
    model.predict(LATER.assign(fee=1.1 * LATER.fee))
    permutation_importance(model, X, Y, n_repeats=1)
    with warnings.catch_warnings(action="ignore", category=ShiftWarning):
        for column in ("fee", "rating", "plan"):
            partial_dependence(model, X, [column], categorical_features=["plan"], grid_resolution=8)


@pytest.mark.parametrize("n_rows", [200, 1500])
def test_current_customers_lack_what_only_churners_had(n_rows):
    left = X.assign(cancelled=X.last_login.where(Y & (X.index % 10 > 0)))[:n_rows]
    with pytest.warns(LeakageWarning, match="'cancelled'"):
        model = Ensemble([LogisticRegression()], preprocessor=TableEncoder()).fit(left, Y[:n_rows])
    for current in (LATER[:100], LATER[LATER.fee > 70], LATER[LATER.plan == "Pro"]):
        with pytest.raises(ShiftError, match="'cancelled'"):
            model.predict(current.assign(cancelled=None))


@pytest.mark.parametrize("is_named_in_fit", [True, False])
def test_a_shift_is_weighed_where_only_one_table_has_names(is_named_in_fit):
    warnings.filterwarnings("ignore", "X .*feature names")
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    X = pd.DataFrame({"used": rng.normal(50 + y), "unused": rng.normal(50, size=400)})
    in_fit, later = (pd.DataFrame, np.asarray) if is_named_in_fit else (np.asarray, pd.DataFrame)
    member = make_pipeline(make_column_transformer(("passthrough", [0])), LogisticRegression())
    model = Ensemble([member], cv=2).fit(in_fit(X), y)
    assert_allclose(model.predict_proba(later(X * [1, 100])), model.predict_proba(in_fit(X)))
    with pytest.raises(ShiftError):
        model.predict_proba(later(X * [100, 1]))
