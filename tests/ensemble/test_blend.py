"""From held-out scores to predictions."""

import pickle
import pickletools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.datasets import make_churn
from hetens.metrics import empc_scorer, get_scorer
from hetens.selectors import SELECTORS, GreedySelector, StackingSelector, get_selector
from tests.spies import Spy, make_data, members, quick


def test_plain_average_equals_the_members_fitted_by_hand(data):
    X, y = data
    model = Ensemble(members(), selector="avgs", calibrator=None, cv=KFold(4)).fit(X, y)
    by_hand = [member.fit(X, y).predict_proba(X) for _, member in members()]
    held_out = [
        cross_val_predict(m, X, y, cv=KFold(4), method="predict_proba") for _, m in members()
    ]
    assert_allclose(model.predict_proba(X), np.mean(by_hand, axis=0))
    assert_allclose(model.oof_predictions_, np.array(held_out)[:, :, 1].T)


def test_no_refit_averages_the_fold_models(data):
    X, y = data
    model = Ensemble([Spy()], selector="avgs", calibrator=None, cv=KFold(3), refit=False).fit(X, y)
    folds = [GaussianNB().fit(X[a], y[a]).predict_proba(X) for a, _ in KFold(3).split(X)]
    assert len(Spy.fits) == len(model.named_estimators_["spy"]) == 3
    assert_allclose(model.predict_proba(X), np.mean(folds, axis=0))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("alias", SELECTORS)
def test_every_selector_predicts_new_rows(alias, n_classes):
    X, y = make_data(700, n_classes)
    pool = [*members(), ("svm", LinearSVC())]
    model = Ensemble(pool, selector=quick(alias), cv=2, random_state=0).fit(X[:400], y[:400])
    proba = model.predict_proba(X[400:])
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict(X[400:]), proba.argmax(axis=1))
    assert log_loss(y[400:], proba) < log_loss(y[400:], np.tile(np.bincount(y) / 700, (300, 1)))
    assert (model.weights_ is None) == (alias == "stack")
    assert_array_equal(model.prune().predict_proba(X[400:]), proba)


@pytest.mark.parametrize("selector", ["auto", "de", "stack"])
def test_renaming_the_classes_changes_nothing(data, selector):
    X, y = data
    pool = [*members(), ("svm", LinearSVC(tol=1e-10))]
    scoring = "empc" if selector == "de" else None
    model = Ensemble(pool, selector=quick(selector), scoring=scoring, random_state=0)
    numbered = clone(model).fit(X, y)
    named = model.set_params(pos_label="churn").fit(X, np.where(y, "churn", "stay"))
    assert named.pos_label_ == "churn"
    assert_allclose(named.oof_predictions_, numbered.oof_predictions_, atol=1e-6)
    assert_allclose(named.predict_proba(X)[:, 0], numbered.predict_proba(X)[:, 1], atol=1e-4)


def test_a_preset_does_not_depend_on_class_names():
    X, y, _ = make_churn(400, random_state=0)
    model = Ensemble("fast", cv=2, random_state=0)
    numbered = clone(model).fit(X, y)
    named = model.set_params(pos_label="churn").fit(X, np.where(y, "churn", "stay"))
    assert_allclose(named.predict_proba(X)[:, 0], numbered.predict_proba(X)[:, 1])


def test_churn_is_never_guessed(data):
    X, y = data
    labels = np.where(y, "Attrited", "Existing")
    assert Ensemble(members()).fit(X, labels).pos_label_ is None
    with pytest.raises(ValueError, match="pos_label"):
        Ensemble([Spy()], scoring="empc").fit(X, labels)
    with pytest.raises(ValueError, match="not one of the classes"):
        Ensemble([Spy()], pos_label="Gone").fit(X, labels)
    other = get_selector("greedy", pos_label="Existing")
    with pytest.raises(ValueError, match="disagree on pos_label"):
        Ensemble([Spy()], selector=other, pos_label="Attrited").fit(X, labels)
    assert not Spy.fits


def test_a_scorer_can_name_churn_also_after_the_fit(data):
    X, y = data
    labels = np.where(y, "churn", "stay")
    pool, scorer = [*members(), ("svm", LinearSVC())], get_scorer("empc", pos_label="churn")
    direct = Ensemble(pool, scoring=scorer, random_state=0).fit(X, labels)
    later = Ensemble(pool, random_state=0).fit(X, labels).with_selector("auto", scoring=scorer)
    assert direct.pos_label_ == later.pos_label_ == "churn"
    assert_allclose(later.predict_proba(X), direct.predict_proba(X), atol=1e-6)


def test_scoring_reaches_searches_and_their_own_wins(data):
    model = Ensemble(members(), scoring="f1").fit(*data)
    assert model.selector_.scoring == "f1"
    assert model.with_selector(GreedySelector(scoring="accuracy")).selector_.scoring == "accuracy"
    with pytest.warns(UserWarning, match="ignores scoring='f1'"):
        model.with_selector("nnbl")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"selector": "gaa"}, "Unknown selector"),
        ({"selector": GreedySelector}, "selector instance"),
        ({"calibrator": "platt"}, "Unknown calibrator"),
        ({"calibrator": 3}, "calibrator must be"),
        ({"scoring": "aucc"}, "aucc"),
        ({"scoring": "empb"}, "clv"),
        ({"on_error": "skip"}, "on_error"),
        ({"refit": "no"}, "refit"),
        ({"cv": "pre-fit"}, "'prefit'"),
        ({"cv": 1}, "at least 2"),
        ({"preprocessor": "scale"}, "preprocessor must be"),
    ],
)
def test_bad_settings_are_refused_before_any_member_is_fitted(data, params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Ensemble([Spy()], **params).fit(*data)
    assert not Spy.fits


@pytest.mark.parametrize("selector", ["greedy", StackingSelector(RandomForestClassifier(30))])
def test_the_blend_is_calibrated_and_keeps_its_order(selector):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 4))
    truth = expit(1.5 * X.sum(axis=1))
    y = (rng.random(9000) < truth).astype(int)
    pool = [(f"m{i}", Spy(columns=[i])) for i in range(4)]
    model = Ensemble(pool, selector=selector, random_state=0).fit(X[:3000], y[:3000])
    X, y = X[3000:], y[3000:]
    P = np.column_stack([p[:, 1] for p in model.member_probabilities(X).values()])
    before, after = model.selector_.predict_proba(P)[:, 1], model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, after) == pytest.approx(roc_auc_score(y, before), abs=1e-9)
    assert log_loss(y, after) < log_loss(y, before) - 0.02
    assert abs(y[after > 0.8].mean() - after[after > 0.8].mean()) < 0.03


def test_own_calibrator(data):
    X, y = data
    own = IsotonicRegression(out_of_bounds="clip")
    model = Ensemble([GaussianNB()], selector="avgs", calibrator=own).fit(X, y)
    raw = GaussianNB().fit(X, y).predict_proba(X)[:, 1]
    assert_allclose(model.predict_proba(X)[:, 1], own.fit(model.oof_predictions_, y).predict(raw))
    model = model.with_selector("avgs", calibrator=IsotonicRegression())
    with pytest.raises(ValueError, match="calibrator of member 'gaussiannb' returned NaN"):
        model.set_params(on_shift="ignore").predict_proba(X * 5)


def test_only_selected_members_are_called(data):
    X, y = data
    noisy = np.c_[X, np.random.default_rng(0).normal(size=len(X))]
    pool = [("good", Spy("good")), ("noise", Spy("noise", [6]))]
    model = Ensemble(pool, selector="best").fit(noisy, y)
    Spy.predictions.clear()
    model.predict(noisy)
    assert [call["tag"] for call in Spy.predictions] == ["good"]


def test_summary(data):
    X, y = data
    model = Ensemble([*members(), ("svm", LinearSVC())]).fit(X, y)
    table = model.summary()
    assert list(table.index) == ["lr", "nb", "tree", "svm"]
    assert_array_equal(table["weight"], model.weights_)
    assert_allclose(table["roc_auc"], [roc_auc_score(y, s) for s in model.oof_predictions_.T])
    assert table.loc["lr", "log_loss"] == pytest.approx(log_loss(y, model.oof_predictions_[:, 0]))
    assert np.isnan(table.loc["svm", "log_loss"])
    assert (table["fit_time"] > 0).all()
    assert list(model.member_probabilities(X, calibrated=False)) == ["lr", "nb", "tree"]


def test_with_selector_equals_a_fresh_fit_and_refits_nothing(data):
    X, y = data
    clv = np.linspace(10, 900, len(y))
    pool = [*members(), ("spy", Spy(columns=[0, 1]))]
    first = Ensemble(pool, random_state=0).fit(X, y)
    before, n_fits = first.predict_proba(X), len(Spy.fits)
    changes = {"scoring": "empb", "calibrator": "sigmoid"}
    second = first.with_selector(quick("de"), clv=clv, **changes)
    assert len(Spy.fits) == n_fits
    assert_array_equal(first.predict_proba(X), before)
    assert (first.selector, first.fitted_with_clv_, second.fitted_with_clv_) == (
        "auto",
        False,
        True,
    )
    assert_array_equal(second.predict_proba(X), clone(second).fit(X, y, clv=clv).predict_proba(X))
    assert_array_equal(second.with_selector(quick("de")).weights_, second.weights_)
    with pytest.raises(ValueError, match="clv"):
        second.with_selector("greedy", clv=None)


def test_prune_keeps_no_row_data_and_no_unselected_member():
    def pruned(n):
        X, y = make_data(n)
        pool = [("lr", LogisticRegression()), ("unwanted", DummyClassifier())]
        model = Ensemble(pool, selector="best", calibrator="sigmoid", cv=list(KFold(2).split(X)))
        return model.fit(X, y, np.ones(n), np.arange(n), np.full(n, 99.0)).prune()

    small, large = pruned(300), pruned(6000)
    assert abs(len(pickle.dumps(large)) - len(pickle.dumps(small))) < 100
    assert b"unwanted" not in pickle.dumps(small)
    assert list(small.summary().index) == list(small.named_estimators_) == ["lr"]
    assert small.weights_.tolist() == [1]
    assert not hasattr(small, "oof_predictions_")
    with pytest.raises(ValueError, match="pruned"):
        small.with_selector("avgs")


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_pickles_name_no_private_module(preset):
    X, y, clv = make_churn(200, random_state=0)
    model = Ensemble(preset, selector=quick("ma"), scoring=empc_scorer, cv=2, pos_label="churn")
    model.fit(X, np.where(y, "churn", "stay"), clv=clv)
    words = {
        word for _, word, _ in pickletools.genops(pickle.dumps(model)) if isinstance(word, str)
    }
    assert "hetens.pool" in words
    assert not [word for word in words if word.startswith("hetens") and "._" in word]


def test_a_failed_fit_leaves_the_last_one_whole(data):
    X, y = data
    model = Ensemble(members()).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X[:, :3] * np.nan, y)
    assert_array_equal(model.predict_proba(X), before)


def test_pruning_twice_changes_nothing(data):
    model = Ensemble(members(), cv=2).fit(*data)
    assert_array_equal(model.prune().prune().predict_proba(data[0]), model.predict_proba(data[0]))


def test_a_few_separable_rows_do_not_make_the_blend_certain():
    y = np.arange(20) % 2
    X = (4 * y + np.linspace(0, 1, 20))[:, None]
    churn = Ensemble([LogisticRegression()], random_state=0).fit(X, y).predict_proba(X)[:, 1]
    # By the rule of succession, ten rows without an exception give 11 in 12.
    assert_allclose(churn, np.where(y, 11 / 12, 1 / 12), atol=0.03)


@pytest.mark.parametrize(("name", "fix"), [("selector", "Stacking"), ("calibrator", "sigmoid")])
def test_a_plain_classifier_is_no_selector_or_calibrator(data, name, fix):
    with pytest.raises(TypeError, match=fix):
        Ensemble([Spy()], **{name: LogisticRegression()}).fit(*data)
    assert not Spy.fits
