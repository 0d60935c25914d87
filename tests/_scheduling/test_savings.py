"""What cv="auto" saves on large tables and under a time budget, and where it saves nothing."""

import pickle
import time
from itertools import count

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.campaign import Offer, plan_campaign
from hetens.inspection import cross_validate_blend
from hetens.preprocessing import CrossEncoder


def customers(n_rows, seed=0):
    """Return a table on which a linear model is useless, its labels, and their true risk."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    risk = expit(3 * X.a * X.b - 1).to_numpy()
    return X, (rng.random(n_rows) < risk).astype(int), risk


def held_out(model):
    scores = model.oof_predictions_
    return ~np.isnan(scores.reshape(len(scores), -1)[:, 0])


def share_held_out(sizes, params=None, **settings):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 1)) + y[:, None]
    model = Ensemble([GaussianNB()], calibrator=None, random_state=0, **settings)
    return round(held_out(model.fit(X, y, **(params or {}))).mean(), 1)


@pytest.mark.parametrize(
    ("sizes", "share"),
    [
        ((4500, 4500), 1.0),
        ((5500, 5500), 0.6),
        ((20_000, 20_000), 0.2),
        ((40_000, 2000), 0.4),
        ((40_000, 800), 1.0),
        ((20_000, 20_000, 800), 1.0),
    ],
)
def test_folds_stop_once_enough_of_the_rarest_class_is_held_out(sizes, share):
    assert share_held_out(sizes) == share


@pytest.mark.parametrize("settings", [{"cv": 5}, {"refit": False}], ids=str)
def test_all_folds_stay_if_they_are_asked_for_or_will_predict(settings):
    assert share_held_out((20_000, 20_000), **settings) == 1


@pytest.mark.parametrize(
    ("params", "share"),
    [
        ({"groups": np.arange(44_000) // 400}, 1.0),
        ({"sample_weight": np.where(np.arange(44_000) % 50, 1e-3, 1)}, 1.0),
        ({"sample_weight": np.repeat([1e-3, 1e3], 22_000)}, 0.2),
    ],
    ids=["few groups", "few heavy rows", "class weights"],
)
def test_rows_count_for_what_they_are_worth(params, share):
    assert share_held_out((22_000, 22_000), params) == share


def test_copies_of_a_row_stay_in_one_fold():
    X, y, _ = customers(200)
    twice = pd.concat([X, X], ignore_index=True), np.r_[y, y]
    scores = Ensemble([GaussianNB()], random_state=0).fit(*twice).oof_predictions_
    assert_array_equal(scores[:200], scores[200:])


X, y, _ = customers(24_000)
X_NEW, Y_NEW, RISK = customers(20_000, seed=1)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return Ensemble("fast", memory=tmp_path_factory.mktemp("fits"), random_state=0).fit(X, y)


def test_only_useless_members_go_without_a_refit(large):
    assert [*large.pool_.fold_preprocessors] == ["logistic"]
    assert large.support_.tolist() == [False, True, True]
    assert len(large.named_estimators_.logistic) == 2
    assert not isinstance(large.named_estimators_.network, list)


def test_such_a_member_predicts_with_its_fold_models_behind_their_own_preprocessors(large):
    pairs = zip(
        large.pool_.fold_preprocessors["logistic"], large.named_estimators_.logistic, strict=True
    )
    folds = np.array([model.predict_proba(step.transform(X))[:, 1] for step, model in pairs])
    assert_allclose(
        large.member_probabilities(X, calibrated=False)["logistic"][:, 1], folds.mean(0)
    )
    # Each held-out score comes from one of those very models.
    gaps = abs(folds - large.oof_predictions_[:, 0])[:, held_out(large)]
    assert gaps.min(axis=0).max() < 1e-12


def test_it_is_pruned_and_stored_like_any_other(large):
    average = large.with_selector("avgs")
    stored = pickle.loads(pickle.dumps(average.prune()))
    assert_array_equal(stored.predict_proba(X_NEW[:50]), average.predict_proba(X_NEW[:50]))
    assert not large.prune().pool_.fold_preprocessors


def test_all_selectors_share_one_pool(large):
    files = sorted(large.memory.rglob("output.pkl"))
    other = clone(large).set_params(selector="greedy", scoring="neg_brier_score").fit(X, y)
    assert sorted(large.memory.rglob("output.pkl")) == files
    assert [*other.pool_.fold_preprocessors] == ["logistic"]
    swapped = large.with_selector("greedy", scoring="neg_brier_score")
    assert_array_equal(other.predict_proba(X_NEW), swapped.predict_proba(X_NEW))


def test_your_own_members_are_always_refitted(large):
    model = clone(large).set_params(estimators=["fast", ("bayes", GaussianNB())]).fit(X, y)
    assert model.named_estimators_.bayes.class_count_.sum() == len(y)


def test_the_blends_score_and_a_campaigns_forecast_hold_on_new_rows(large):
    truth = roc_auc_score(Y_NEW, large.predict_proba(X_NEW)[:, 1])
    found = cross_validate_blend(large).iloc[0]
    assert found.low < truth < found.high
    offer = Offer(incentive_cost=10, contact_cost=1, accept_rate=0.3)
    plan = plan_campaign(large, X_NEW, offer, clv=200.0)
    risk = RISK[plan.contacts.index]
    profit = np.sum(risk * 0.3 * 190 - (1 - risk) * 10 - 1)
    low, high = plan.interval()
    assert low < profit < high


SMALL = X[:300], y[:300]


def fit_on_a_clock(monkeypatch, max_time, **settings):
    """Fit while each look at the clock takes a second. Also return how many looks there were."""
    clock = count(1)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", clock.__next__)
        model = Ensemble("fast", max_time=max_time, random_state=0, **settings).fit(*SMALL)
    return model, next(clock)


def test_a_short_budget_gives_up_refits_and_rounds_before_members(monkeypatch):
    whole, needed = fit_on_a_clock(monkeypatch, 1e9)
    unlimited = Ensemble("fast", random_state=0).fit(*SMALL)
    assert_array_equal(whole.predict_proba(X_NEW), unlimited.predict_proba(X_NEW))

    # The least of these budgets that has room for every member has none for the last rounds.
    for budget in needed * np.linspace(0.5, 1, 21):
        hurried, _ = fit_on_a_clock(monkeypatch, budget)
        if not hurried.skipped_members_:
            break
    assert [*hurried.pool_.fold_preprocessors] == ["logistic", "network", "boosting"]
    assert roc_auc_score(Y_NEW, hurried.predict_proba(X_NEW)[:, 1]) > 0.8
    is_changed = (hurried.oof_predictions_ != whole.oof_predictions_)[held_out(hurried)]
    assert is_changed.any(axis=0).tolist() == [False, False, True]
    assert "boosting" in fit_on_a_clock(monkeypatch, budget, cv=5)[0].skipped_members_


@pytest.mark.filterwarnings("ignore:Persisting input")  # joblib looks at the same clock
def test_a_member_that_was_cut_short_is_not_cached(monkeypatch, tmp_path):
    whole, _ = fit_on_a_clock(monkeypatch, 1e9)
    for budget in range(50, 2000, 50):
        hurried, _ = fit_on_a_clock(monkeypatch, budget, memory=tmp_path)
        if "network" not in hurried.skipped_members_:
            break
    assert (hurried.oof_predictions_[:, 1] != whole.oof_predictions_[:, 1]).any()
    resumed, _ = fit_on_a_clock(monkeypatch, 1e9, memory=tmp_path)
    assert_array_equal(resumed.predict_proba(X_NEW), whole.predict_proba(X_NEW))


@pytest.mark.parametrize(
    ("n_rows", "max_time", "n_folds"),
    [(1000, 1000, 5), (1000, 60, 2), (1000, 30, 1), (250, 45, 3)],
    ids=["time for all", "for two", "for one", "few churners"],
)
def test_slow_views_get_fewer_folds_if_those_hold_enough(monkeypatch, n_rows, max_time, n_folds):
    clock, learn = [1.0], CrossEncoder.fit_transform

    def slowly(*args, **kwargs):
        clock[0] += 10
        return learn(*args, **kwargs)

    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(CrossEncoder, "fit_transform", slowly)
    model = Ensemble("fast", max_time=max_time, random_state=0).fit(X[:n_rows], y[:n_rows])
    assert not model.skipped_members_
    assert held_out(model).mean() == pytest.approx(n_folds / 5)
    assert roc_auc_score(Y_NEW, model.predict_proba(X_NEW)[:, 1]) > 0.8


def test_the_progress_bar_ends_full(large, capsys):
    clone(large).set_params(verbose=1).fit(X, y)
    assert "9/9" in capsys.readouterr().err
