"""Members that share views, and that learn their rounds from the folds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from hetens import HeterogeneousEnsembleClassifier
from hetens.classifiers import SymmetricBoostingClassifier
from hetens.exceptions import FitFailedWarning
from hetens.pool import make_pool, make_preprocessor
from hetens.preprocessing import ArithmeticEncoder, CategoryFrameEncoder, CrossEncoder, TableEncoder
from tests.preprocessing.test_views import pair_table, ratio_table


def ensemble(members, **params):
    return HeterogeneousEnsembleClassifier(members, **{"cv": 2, "random_state": 0} | params)


def viewing(model, view=None):
    view = view or ArithmeticEncoder(with_table=False)
    return Pipeline([("views", FeatureUnion([("a", "passthrough"), ("b", view)])), ("m", model)])


def booster(**params):
    return SymmetricBoostingClassifier(3, **{"max_rounds": 60, "random_state": 0} | params)


@pytest.fixture
def calls(monkeypatch):
    """The arithmetic view's fits, each with its weights and groups, and its transforms."""
    seen = {"fit_transform": [], "transform": []}
    for name, found in seen.items():

        def spy(self, X, y=None, sample_weight=None, groups=None, name=name, found=found):
            found.append((sample_weight, groups))
            arguments = (y, sample_weight, groups) if name == "fit_transform" else ()
            return getattr(ArithmeticEncoder.__base__, name)(self, X, *arguments)

        monkeypatch.setattr(ArithmeticEncoder, name, spy)
    return seen


def test_a_shared_view_is_computed_once_a_fold_and_once_a_prediction(calls):
    X, y = ratio_table(400)
    members = [("one", viewing(booster())), ("two", viewing(LogisticRegression()))]
    model = ensemble(members, preprocessor=TableEncoder(), selector="avgs", on_shift="ignore")
    model.fit(X, y, sample_weight=1 + y, groups=np.arange(400) // 2)
    assert [len(w) == len(g) for w, g in calls["fit_transform"]] == [True] * 3
    calls["transform"].clear()
    pickle.loads(pickle.dumps(model.prune())).predict(X)
    assert len(calls["transform"]) == 1


@pytest.mark.parametrize("make", [ratio_table, pair_table])
@pytest.mark.parametrize("as_pairs", [False, True])
def test_a_preset_finds_what_is_planted(make, as_pairs):
    X, y = make()
    members = make_pool("fast") if as_pairs else "fast"
    model = ensemble(members, preprocessor=make_preprocessor("fast")).fit(X, y)
    auc = model.summary().roc_auc
    assert auc["boosting"] > 0.88 > 0.8 > auc["logistic"]


@pytest.mark.parametrize(
    "preprocessor",
    [
        TableEncoder(kinds={"answer": "drop"}),
        make_column_transformer(("drop", ["answer"]), remainder=StandardScaler()),
        make_pipeline(TableEncoder(), FunctionTransformer(lambda table: table[:, :-1])),
    ],
)
def test_no_view_sees_a_column_that_the_preprocessor_drops(preprocessor):
    X, y = ratio_table(600)
    y = np.random.default_rng(1).permutation(y)
    X = X.assign(answer=y + 0.01 * (np.arange(600) % 20))
    model = ensemble("fast", preprocessor=preprocessor).fit(X, y)
    assert model.summary().roc_auc.max() < 0.6
    assert model.predict_proba(X).shape == (600, 2)


@pytest.mark.parametrize("preprocessor", [TableEncoder(), None])
@pytest.mark.parametrize("refit", [True, False])
def test_a_fitted_member_is_a_whole_pipeline_of_the_raw_table(preprocessor, refit):
    X, y = ratio_table(400)
    labels = np.where(y, "churn", "stay")
    chain = make_pipeline(ArithmeticEncoder(), StandardScaler(), LogisticRegression())
    members = [("union", viewing(booster())), ("chain", chain)]
    model = ensemble(members, preprocessor=preprocessor, refit=refit).fit(X, labels)
    for name, expected in model.member_probabilities(X, calibrated=False).items():
        fitted = model.pool_.models[name]
        assert list(fitted[0].named_steps) == list(dict(members)[name].named_steps)
        assert_allclose(np.mean([m.predict_proba(X) for m in fitted], axis=0), expected)


def test_the_rounds_are_those_of_the_least_pooled_held_out_loss():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    y, weights = X[:, 0] + rng.logistic(size=300) / 3 > 0, rng.integers(1, 4, 300)
    member, cv = booster(max_rounds=90, learning_rate=0.4), KFold(3)
    given = {"cv": cv, "method": "predict_proba", "params": {"sample_weight": weights}}
    held_out = {
        n: cross_val_predict(clone(member).set_params(n_rounds=n), X, y, **given)[:, 1]
        for n in range(15, 91, 15)
    }
    best = min(held_out, key=lambda n: log_loss(y, held_out[n], sample_weight=weights))
    assert best < 90
    model = ensemble([("b", member)], cv=cv).fit(X, y, sample_weight=weights)
    assert_allclose(model.oof_predictions_[:, 0], held_out[best])
    by_hand = clone(member).set_params(n_rounds=best).fit(X, y, weights)
    assert_array_equal(model.named_estimators_.b.predict_proba(X), by_hand.predict_proba(X))


def test_jobs_and_a_cache_change_nothing(tmp_path, calls):
    X, y = ratio_table(300)
    members = [("one", viewing(booster())), ("two", booster()), ("three", LogisticRegression())]

    def predict(**params):
        return ensemble(members, preprocessor=TableEncoder(), **params).fit(X, y).predict_proba(X)

    expected = predict(memory=tmp_path)
    calls["fit_transform"].clear()
    assert_array_equal(predict(memory=tmp_path), expected)
    assert not calls["fit_transform"]
    assert_allclose(predict(n_jobs=2), expected, atol=1e-5)


def test_the_cache_tells_two_readings_of_a_table_apart(tmp_path):
    X, y = ratio_table(400)
    model = ensemble([make_pipeline(ArithmeticEncoder(), LogisticRegression())], memory=tmp_path)
    aucs = [
        model.set_params(preprocessor=TableEncoder(kinds=kinds)).fit(X, y).summary().roc_auc.item()
        for kinds in (None, {"debt": "drop"})
    ]
    assert aucs[0] > 0.9 > 0.6 > aucs[1]


def test_a_view_that_fails_takes_only_its_members_with_it():
    X, y = ratio_table(200)
    members = [("bad", viewing(booster(), CrossEncoder(max_features=0))), ("good", booster())]
    with pytest.raises(ValueError, match=r"'bad' failed in a view.*max_features"):
        ensemble(members).fit(X, y)
    with pytest.warns(FitFailedWarning, match="'bad'"):
        assert list(ensemble(members, on_error="drop").fit(X, y).named_estimators_) == ["good"]


def test_catboost_gets_categories_natively():
    X, y = pair_table(300)
    X.loc[:5, "shop"] = None
    cat = CatBoostClassifier(5, verbose=0, allow_writing_files=False)
    members = [("cat", make_pipeline(CategoryFrameEncoder(), cat))]
    model = ensemble(members, preprocessor=make_preprocessor()).fit(X, y)
    assert model.named_estimators_.cat[-1].get_cat_feature_indices() == [0, 1, 2]
    new = pd.concat([X[10:11].assign(shop="new"), X[10:11].assign(shop=None)])
    assert_array_equal(*model.predict_proba(new))


def test_a_members_own_reader_is_no_view_and_gets_the_preprocessors_output():
    X, y = pair_table(200)
    X = X.assign(plan=np.resize([*"abc"], 200))
    member = make_pipeline(TableEncoder(), LogisticRegression())
    model = ensemble([("own", member)], preprocessor=TableEncoder()).fit(X, y)
    width = model.pool_.preprocessors[0].transform(X).shape[1]
    assert model.named_estimators_.own[0].n_features_in_ == width != X.shape[1]
