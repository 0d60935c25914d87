"""The models that a team already has."""

import pickle

import lightgbm
import numpy as np
import polars as pl
import pytest
import skops.io
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.datasets import make_churn
from hetens.pool import make_pool
from tests.boosters import BOOSTERS, alone, booster, customers
from tests.spies import Constant

X, y = customers()
X_new, y_new = customers(seed=1)


def native(library, X=X, y=y):
    """A booster from the library's own interface, and a function that gives its output."""
    n_classes = y.max() + 1
    many = {"num_class": n_classes} if n_classes > 2 else {}
    if library is lightgbm:
        params = {"objective": "multiclass" if many else "binary", "verbose": -1} | many
        model = lightgbm.train(params, lightgbm.Dataset(X, y), 5)
        return model, model.predict
    params = {"objective": "multi:softprob" if many else "binary:logistic"} | many
    model = xgboost.train(params, xgboost.DMatrix(X, y, enable_categorical=True), 5)
    return model, lambda X: model.predict(xgboost.DMatrix(X, enable_categorical=True))


@pytest.mark.parametrize("library", [lightgbm, xgboost])
@pytest.mark.parametrize(
    ("labels", "pos_label", "column"),
    [((0, 1), None, 1), ((0, 1), 0, 1), (("stay", "churn"), "churn", 0), ((1, 2), 2, 1)],
)
def test_a_native_booster_gives_the_probability_of_1_or_of_pos_label(
    library, labels, pos_label, column
):
    model, output = native(library)
    for member, cv in [(model, "prefit"), (model, 2), (FrozenEstimator(model), 2)]:
        blend = clone(alone(member, cv=cv, pos_label=pos_label)).fit(X_new, np.array(labels)[y_new])
        blend = pickle.loads(pickle.dumps(blend.prune()))
        assert_allclose(blend.member_probabilities(X, calibrated=False)["m"][:, column], output(X))


@pytest.mark.parametrize("library", [lightgbm, xgboost])
def test_a_native_booster_with_categories_many_classes_or_unknown_labels(library):
    table = X.assign(plan=np.where(X.calls > 0, "b", "a")).astype({"plan": "category"})
    labels = y + (X.calls > 1).to_numpy()
    model, output = native(library, table, labels)
    found = alone(model).fit(table, labels).oof_predictions_[:, 0]
    assert_allclose(found, output(table))
    with pytest.raises(ValueError, match=r"'m' is a native booster.*pos_label"):
        alone(native(library)[0]).fit(X, 1 + y)


def test_a_native_xgboost_that_stopped_early_predicts_with_its_best_round():
    model = booster(xgboost.XGBClassifier, n_estimators=200, early_stopping_rounds=20)
    model.fit(X, y, eval_set=[(X_new, y_new)], verbose=False)
    found = alone(model.get_booster()).fit(X_new, y_new).oof_predictions_[:, 0]
    assert_allclose(found, model.predict_proba(X_new)[:, 1])


@pytest.mark.parametrize(
    "member",
    [
        LogisticRegression(),
        *map(booster, BOOSTERS),
        make_pipeline("passthrough", booster(lightgbm.LGBMClassifier)),
        GridSearchCV(booster(lightgbm.LGBMClassifier), {"max_depth": [2]}, cv=2),
    ],
)
def test_a_model_of_some_columns_gets_them_by_name(member):
    own = ["monthly fee", "tenure"]
    expected = member.fit(X[own], y).predict_proba(X_new[own])
    model = alone(FrozenEstimator(member)).fit(X_new, y_new).prune()
    assert_allclose(model.member_probabilities(X_new, calibrated=False)["m"], expected, atol=1e-6)
    with pytest.raises(ValueError, match=r"'m'.*\['tenure'\], which X lacks"):
        alone(member, cv="prefit").fit(X_new.drop(columns="tenure"), y_new)


def test_columns_are_picked_from_polars_and_for_a_native_booster():
    own, table = ["calls", "tenure"], pl.from_pandas(X_new)
    narrow = LogisticRegression().fit(X[own], y)
    found = alone(narrow, cv="prefit").fit(table, y_new).oof_predictions_[:, 0]
    assert_allclose(found, narrow.predict_proba(X_new[own])[:, 1])
    for model, output in (native(library, X[own]) for library in (lightgbm, xgboost)):
        assert_allclose(alone(model).fit(X_new, y_new).oof_predictions_[:, 0], output(X_new[own]))


@pytest.mark.parametrize("refit", [True, False])
def test_own_members_beside_a_preset_get_the_raw_table(refit):
    table, labels, _ = make_churn(500, random_state=0)
    own = table.select_dtypes("number").dropna(axis=1).columns.tolist()
    incumbent = GaussianNB().fit(table[own][:200], labels[:200])
    table, labels = table[200:], labels[200:]
    listed = [("incumbent", FrozenEstimator(incumbent)), "fast", ("new", GaussianNB())]
    model = Ensemble(listed, cv=2, refit=refit, selector="avgs", random_state=0)
    model = clone(model.set_params(new=Constant())).fit(table, labels)
    assert [*model.named_estimators_] == ["incumbent", *dict(make_pool("fast")), "new"]
    assert np.ravel(model.named_estimators_.new)[0].container_ is type(table)
    found = model.prune().member_probabilities(table, calibrated=False)
    assert_allclose(found["incumbent"], incumbent.predict_proba(table[own]), atol=1e-12)
    preset = Ensemble("fast", cv=2, refit=refit, random_state=0).fit(table, labels)
    for name, expected in preset.member_probabilities(table, calibrated=False).items():
        assert_array_equal(found[name], expected)


def test_only_one_known_preset_can_be_listed():
    with pytest.raises(ValueError, match="at most one"):
        Ensemble(["fast", "default"]).fit(X, y)
    with pytest.raises(ValueError, match="Unknown preset 'quick'"):
        Ensemble(["quick", GaussianNB()]).fit(X, y)


@pytest.mark.parametrize(
    "params",
    [
        {"estimators": "default", "refit": False},
        {"estimators": "fast", "selector": "greedy", "scoring": "empc"},
        {"estimators": [booster(xgboost.XGBClassifier), native(lightgbm)[0]], "selector": "avgs"},
    ],
)
def test_skops_saves_and_loads_a_model(params):
    is_preset = isinstance(params["estimators"], str)
    table, labels = make_churn(200, random_state=0)[:2] if is_preset else (X_new, y_new)
    model = Ensemble(cv=2, pos_label="churn", **params).fit(
        table, np.where(labels, "churn", "stay")
    )
    for version in (model, model.prune()):
        data = skops.io.dumps(version)
        loaded = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
        assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
        assert loaded.summary().equals(version.summary())


@pytest.mark.filterwarnings("ignore:.*gblinear")
def test_a_native_linear_booster():
    params = {"objective": "binary:logistic", "booster": "gblinear"}
    model = xgboost.train(params, xgboost.DMatrix(X, y), 5)
    found = alone(model).fit(X_new, y_new).oof_predictions_[:, 0]
    assert_allclose(found, model.predict(xgboost.DMatrix(X_new)))


@pytest.mark.parametrize("library", [lightgbm, xgboost])
def test_a_native_booster_refuses_too_few_unnamed_columns(library):
    model, _ = native(library, X.to_numpy())
    with pytest.raises((ValueError, RuntimeError), match=r"'m' failed.*(columns|features)"):
        alone(model).fit(X_new.to_numpy()[:, :2], y_new)


def test_columns_are_found_behind_steps_that_do_nothing():
    narrow = make_pipeline(make_pipeline("passthrough"), GaussianNB()).fit(X[["calls"]], y)
    found = alone(FrozenEstimator(narrow)).fit(X_new, y_new).oof_predictions_[:, 0]
    assert_allclose(found, narrow.predict_proba(X_new[["calls"]])[:, 1])


def test_a_member_with_a_lambda_is_cached(tmp_path):
    step = FunctionTransformer(lambda rows: -rows)
    model = alone(make_pipeline(step, GaussianNB()), preprocessor=step, memory=tmp_path)
    first, again = (clone(model).fit(X, y) for _ in range(2))
    assert first.summary().fit_time.item() == again.summary().fit_time.item()
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))
