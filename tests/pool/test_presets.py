import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from xgboost import XGBClassifier

from hetens import HeterogeneousEnsembleClassifier
from hetens.datasets import make_churn
from hetens.exceptions import ShiftWarning
from hetens.pool import StagedLightGBMClassifier, make_pool, make_preprocessor

pytestmark = pytest.mark.filterwarnings("error")
PRESETS = ["fast", "default"]


def ensemble(estimators="fast", **params):
    return HeterogeneousEnsembleClassifier(estimators, cv=2, random_state=0, **params)


@pytest.fixture(scope="module")
def table():
    return make_churn(400, random_state=0)[:2]


@pytest.fixture(scope="module")
def fitted(table):
    return ensemble().fit(*table)


def soil(X):
    return X.assign(
        signup_date=X["signup_date"].dt.strftime("%d/%m/%Y"),
        monthly_charge=[f"${value}" for value in X["monthly_charge"]],
        call_minutes=[str(value).replace(".", ",") for value in X["call_minutes"]],
        age=X["age"].astype(object).fillna("?"),
        data_gb=X["data_gb"].astype(object).fillna(" "),
        contract=X["contract"].where(X.index % 2 == 0, " " + X["contract"].str.upper()),
    )


@pytest.mark.parametrize("make", [make_pool, make_preprocessor])
@pytest.mark.parametrize("preset", ["quick", ["fast"]])
def test_unknown_preset_lists_the_known(make, preset):
    with pytest.raises(ValueError, match=r"'fast', 'default'"):
        make(preset)


def test_editing_a_pool_leaves_the_preset_alone():
    dict(make_pool("fast"))["boosting"].set_params(model__max_rounds=1)
    assert dict(make_pool("fast"))["boosting"][-1].max_rounds > 1


def test_dirty_table_gives_the_result_of_the_clean_one(table, fitted):
    X, y = table
    dirty = soil(X).assign(ref=[f"C{i}" for i in X.index], row=X.index, nothing=None, same=1)
    assert_allclose(ensemble().fit(dirty, y).predict_proba(dirty), fitted.predict_proba(X))


def test_dirt_that_first_appears_at_prediction(table, fitted):
    X, _ = table
    expected = fitted.predict_proba(X)
    assert_allclose(fitted.predict_proba(soil(X)), expected)
    one_row = soil(X).assign(signup_date=X["signup_date"].astype(str)).iloc[[7]]
    assert_allclose(fitted.predict_proba(one_row), expected[[7]])
    with warnings.catch_warnings(action="ignore", category=ShiftWarning):
        unseen, blank = (fitted.predict_proba(X.assign(region=v)[:3]) for v in ["Moon", None])
    assert_allclose(unseen, blank)


@pytest.mark.parametrize("convert", [pl.from_pandas, pd.DataFrame.to_numpy])
def test_other_containers(table, fitted, convert):
    X, y = table
    model = ensemble().fit(convert(X), y)
    assert_allclose(model.predict_proba(convert(X)), fitted.predict_proba(X))


def test_churn_may_sort_first(table, fitted):
    X, y = table
    model = ensemble(pos_label="churn").fit(X, np.where(y, "churn", "stay"))
    assert_allclose(model.predict_proba(X)[:, ::-1], fitted.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_members_fit_tiny_weighted_multiclass_data(preset, convert):
    rng = np.random.default_rng(0)
    X, y = convert(rng.normal(size=(10, 3))), np.array(list("aaaaabbbbc"))
    weights = rng.uniform(0.5, 2, 10)
    encoded = make_preprocessor(preset).fit_transform(X, y, sample_weight=weights)
    for _, member in make_pool(preset):
        key = "model__sample_weight" if hasattr(member, "steps") else "sample_weight"
        assert_allclose(member.fit(encoded, y, **{key: weights}).predict_proba(encoded).sum(1), 1)


def test_added_members_take_the_preprocessor_output(table):
    X, y = table
    X = soil(X).rename(columns={"age": "age [<99]: a,b"})
    added = [LogisticRegression(), XGBClassifier(n_estimators=5), LGBMClassifier(verbose=-1)]
    members = [*make_pool("fast"), *zip("abc", added, strict=True)]
    model = ensemble(members, preprocessor=make_preprocessor("fast")).fit(X, y)
    encoder = make_preprocessor("fast")
    by_hand = LogisticRegression().fit(encoder.fit_transform(X, y), y)
    raw = model.member_probabilities(X, calibrated=False)
    assert_allclose(raw["a"], by_hand.predict_proba(encoder.transform(X)), atol=1e-6)
    assert (model.summary()["roc_auc"] > 0.6).all()
    assert np.isfinite(list(model.member_probabilities(X).values())).all()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_nears_the_true_probabilities_and_beats_the_plain_average(preset):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 4)), columns=[*"abcd"])
    X["income"] = rng.lognormal(0, 3, 8000)
    X["debt"] = X.income * np.exp(0.02 * (ratio := rng.normal(size=8000)))
    truth = expit(2 * ratio + 2 * X.a * X.b + 2 * (X.c > 1) - 1)
    y = rng.random(8000) < truth
    model = ensemble(preset).fit(X[:2000], y[:2000])
    blend, average = (
        log_loss(y[2000:], m.predict_proba(X[2000:])) for m in (model, model.with_selector("avgs"))
    )
    assert blend < log_loss(y[2000:], truth[2000:]) + 0.035
    assert blend < average - 0.03


def test_best_fits_a_raw_table_with_text_labels_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _, truth = make_churn(1500, return_probability=True, random_state=0)
    model = ensemble("best", pos_label="churn")
    model.fit(X[:500], np.where(y, "churn", "stay")[:500], sample_weight=1 + y[:500])
    assert list(model.named_estimators_) == [name for name, _ in make_pool("best")]
    auc = roc_auc_score(y[500:], model.predict_proba(X[500:])[:, 0])
    assert auc > roc_auc_score(y[500:], truth[500:]) - 0.12
    assert not list(tmp_path.iterdir())


def test_only_best_and_paper_need_the_extra(monkeypatch):
    for library in ("catboost", "lightgbm", "xgboost"):
        monkeypatch.setitem(sys.modules, library, None)
    assert all(make_pool(preset) for preset in PRESETS)
    with pytest.raises(ImportError, match=r"\[boosting\]"):
        make_pool("best")


@pytest.mark.parametrize(
    ("settings", "learns"),
    [
        ({}, True),
        ({"max_depth": 1}, False),
        ({"min_samples_leaf": 300}, False),
    ],
    ids=str,
)
def test_lightgbm_learns_an_interaction_of_two_columns_unless_its_trees_cannot(settings, learns):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X[:, 0] * X[:, 1] > 0
    model = StagedLightGBMClassifier(n_rounds=100, random_state=0, **settings).fit(X[:800], y[:800])
    assert (model.score(X[800:], y[800:]) > 0.9) == learns
