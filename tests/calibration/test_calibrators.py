import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression

from hetens.calibration import (
    CALIBRATORS,
    BinnedForestCalibrator,
    IsotonicCalibrator,
    SigmoidCalibrator,
    get_calibrator,
)
from hetens.calibration._binned_forest import _leaves

every = pytest.mark.parametrize("alias", CALIBRATORS)
strict = pytest.mark.parametrize("alias", ["binned_forest", "sigmoid"])


def draw(n, seed=0, curve=lambda z: expit(2 * z - 1)):
    rng = np.random.default_rng(seed)
    margins = rng.normal(size=n)
    return margins, (rng.random(n) < curve(margins)).astype(int)


class Margin(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)

    def decision_function(self, X):
        return X[:, 0]


def test_sigmoid_agrees_with_scikit_learn():
    margins, y = draw(300)
    X = margins[:, None]
    theirs = CalibratedClassifierCV(FrozenEstimator(Margin().fit(X, y))).fit(X, y)
    ours = SigmoidCalibrator().fit(margins, y)
    assert_allclose(ours.predict(margins), theirs.predict_proba(X)[:, 1], atol=1e-4)


def test_isotonic_agrees_with_scikit_learn():
    margins, y = draw(500)
    margins, grid = margins.round(1), np.linspace(-5, 5, 301)
    theirs = IsotonicRegression(out_of_bounds="clip").fit(margins, y).predict(grid)
    assert_allclose(IsotonicCalibrator().fit(margins, y).predict(grid), theirs, atol=1.001e-3)


@pytest.mark.parametrize("squash", [np.asarray, expit])
def test_the_forest_follows_a_curve_that_no_sigmoid_can(squash):
    def two_steps(z):
        return 0.05 + 0.4 * expit(8 * (z + 1)) + 0.5 * expit(8 * (z - 1))

    margins, y = draw(30_000, curve=two_steps)
    scores, truth = squash(margins), two_steps(margins)
    errors = {
        alias: np.abs(get_calibrator(alias).fit(scores, y).predict(scores) - truth).mean()
        for alias in CALIBRATORS
    }
    assert errors["binned_forest"] < 0.015 < 0.06 < errors["sigmoid"]


def test_sharp_calibrated_scores_stay_as_they_are():
    margins, y = draw(20_000, curve=lambda z: expit(5 * z - 4))
    truth = expit(5 * margins - 4)
    assert np.abs(BinnedForestCalibrator().fit(truth, y).predict(truth) - truth).max() < 0.04


@strict
@pytest.mark.parametrize("seed", range(24))
def test_order_survives_and_certainty_is_never_claimed(alias, seed):
    rng = np.random.default_rng(seed)
    slope = rng.choice([-2, 0, 1, 30])
    margins, y = draw(rng.choice([8, 150, 3000]), seed, lambda z: expit(slope * z - 1))
    if seed % 2:
        scores = expit(margins * rng.choice([1, 40])).round(rng.choice([1, 12]))
        grid = np.r_[0, 1e-200, 1e-30, np.linspace(0.001, 0.999, 500), 1 - 1e-12, 1]
    else:
        scores, grid = margins * 100, np.linspace(-900, 900, 500)
    output = get_calibrator(alias).fit(scores, y).predict(grid)
    assert (np.diff(output) > 0).all()
    assert 0 < output[0] < output[-1] < 1


@every
def test_a_weight_of_two_is_a_repeated_row_in_any_order(alias):
    margins, y = draw(900)
    weights = np.random.default_rng(1).integers(0, 4, 900)
    weighted = get_calibrator(alias).fit(margins, y, weights)
    repeated = get_calibrator(alias).fit(margins.repeat(weights)[::-1], y.repeat(weights)[::-1])
    assert_allclose(weighted.predict(margins), repeated.predict(margins))


@every
def test_weights_that_sum_to_one_do_not_shrink_the_sample(alias):
    margins, y = draw(900)
    shares = get_calibrator(alias).fit(margins, y, np.full(900, 1 / 900))
    plain = get_calibrator(alias).fit(margins, y)
    assert_allclose(shares.predict(margins), plain.predict(margins), atol=0.01)


@every
@pytest.mark.parametrize("score", [0.0, 0.3, 1.0, -7.0])
def test_a_constant_score_gets_the_base_rate(alias, score):
    y = np.arange(1000) % 4 == 0
    output = get_calibrator(alias).fit(np.full(1000, score), y).predict([score])
    assert output == pytest.approx(0.25, abs=1e-3)


@every
@pytest.mark.parametrize("scores", [[0.3], [0.0], [-7.0], [0.3, 0.1 + 0.2]])
def test_constant_scores_calibrate_to_the_base_rate_everywhere(alias, scores):
    calibrator = get_calibrator(alias).fit(np.resize(scores, 200), np.arange(200) < 60)
    assert_allclose(calibrator.predict([-9, 0, 1]), 0.3, atol=0.01)


def test_bins_follow_the_sample_and_give_way_to_a_sigmoid():
    assert [BinnedForestCalibrator().fit(*draw(n)).n_bins_ for n in (60, 1100, 9000)] == [0, 10, 20]
    margins, y = draw(5000)
    three = np.sign(margins.round())
    forest = BinnedForestCalibrator().fit(three, y)
    assert_allclose(forest.predict(margins), SigmoidCalibrator().fit(three, y).predict(margins))


@pytest.mark.parametrize("n_bins", [4, 9, 100])
def test_leaves_are_those_of_scikit_learns_forest(n_bins):
    ranks, rates = np.arange(n_bins)[:, None], np.random.default_rng(0).random(n_bins)
    expected = RandomForestRegressor(5, random_state=3).fit(ranks, rates).predict(ranks)
    assert_allclose(rates[_leaves(n_bins, 5, 3)].mean(axis=0), expected)


def test_the_papers_step_function():
    margins, y = draw(5000)
    steps = BinnedForestCalibrator(10, monotone=False, n_estimators=200).fit(expit(margins), y)
    output = steps.predict(expit(margins))
    assert len(np.unique(output)) < 50
    assert np.corrcoef(logit(output), margins)[0, 1] > 0.9


@every
@pytest.mark.parametrize(
    ("scores", "y", "message"),
    [
        ([0.1, np.nan], [0, 1], "NaN"),
        ([0.1, 0.2], ["no", "yes"], "0/1"),
        ([[0.1, 0.9], [0.8, 0.2]], [0, 1], "one score per row"),
        ([0.1, 0.2], [0], "inconsistent"),
    ],
)
def test_bad_input(alias, scores, y, message):
    with pytest.raises(ValueError, match=message):
        get_calibrator(alias).fit(scores, y)
