"""The kernel model, against scikit-learn's Gaussian process and logistic regression."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit, log_softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RationalQuadratic, WhiteKernel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from hetens import HeterogeneousEnsembleClassifier
from hetens._boosting.margins import targets_of
from hetens._rows.labelled import read_rows
from hetens._utils.versions import logistic_penalty
from hetens.classifiers import LearnedKernelClassifier
from hetens.classifiers._staged.relevance import _evidence_gradient
from hetens.classifiers._staged.ridge_path import RidgePath

pytestmark = pytest.mark.filterwarnings("error")


def ring(n_rows, n_columns):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return X, np.hypot(X[:, 0], X[:, 1]) > 1.2


def test_the_gradient_is_that_of_scikit_learns_evidence():
    rng = np.random.default_rng(0)
    targets, values = rng.normal(size=(12, 2)), rng.normal(0, 0.7, 2 + 12 * 3)

    def evidence(values):
        amplitude, noise = np.exp(values[:2])
        kernel = amplitude * RationalQuadratic(0.5**0.5, 1) + WhiteKernel(noise + amplitude / 1000)
        process = GaussianProcessRegressor(kernel, optimizer=None)
        return process.fit(values[2:].reshape(12, 3), targets).log_marginal_likelihood_value_

    expected = [(evidence(values + d) - evidence(values - d)) / 2e-5 for d in 1e-5 * np.eye(38)]
    found = _evidence_gradient(values[2:].reshape(12, 3), targets, *np.exp(values[:2]))
    assert_allclose(np.r_[found[0], found[1].ravel()], expected, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("penalty", [10, 0.01])
def test_the_path_falls_to_scikit_learns_solution(n_classes, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(1, np.geomspace(0.1, 10, 8), (300, 8))
    X[0] *= 30  # an undamped step would overshoot on this row
    y, weights = (X[:, 2 : 2 + n_classes] + rng.gumbel(size=(300, n_classes))).argmax(1), X[:, 0]
    targets = targets_of(read_rows(y, 300)).T
    path = RidgePath(X.astype(np.float32), targets, weights, np.zeros(targets.shape[1]))
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-10, **logistic_penalty(penalty))
    peer.fit(X, y, weights)

    def loss(coef, intercept):
        margins = X @ coef + intercept
        margins = np.hstack([0 * margins, margins]) if n_classes == 2 else margins
        summed = -weights @ log_softmax(margins, axis=1)[np.arange(300), y]
        return summed + penalty * (coef**2).sum() / 2

    least, losses = loss(peer.coef_.T, peer.intercept_), []
    for _ in range(400):
        path.step(penalty)
        losses.append(loss(*path.solution()))
    assert np.diff(losses).max() < 1e-4
    assert losses[-1] == pytest.approx(least, rel=1e-5)


def test_it_ignores_the_useless_columns_that_blind_a_fixed_kernel():
    X, y = ring(1600, 30)
    model = LearnedKernelClassifier(random_state=0).fit(X[:600], y[:600])
    assert model.scales_[:2].min() > 3 * model.scales_[2:].max()
    assert model.score(X[600:], y[600:]) > 0.95
    assert SVC().fit(X[:600], y[:600]).score(X[600:], y[600:]) < 0.8


def test_directions_find_a_wave_that_runs_across_all_columns():
    X = np.random.default_rng(0).normal(size=(2000, 10))
    y = np.cos(0.7 * X.sum(axis=1)) > 0
    plain, turned = (
        LearnedKernelClassifier(n_directions=n, random_state=0).fit(X[:1000], y[:1000])
        for n in (0, 3)
    )
    assert turned.score(X[1000:], y[1000:]) > max(plain.score(X[1000:], y[1000:]) + 0.05, 0.9)


@pytest.mark.parametrize("weight", [1, 4])
def test_a_sample_that_favours_churners_keeps_their_weighted_rate(weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 2))
    y, weights = rng.random(30_000) < expit(X[:, 0] - 4), np.where(X[:, 1] > 0, weight, 1)
    y |= (X[:, 1] > 0) & (rng.random(30_000) < 0.03)
    weights = np.where(y, weight, 1) * weights
    model = LearnedKernelClassifier(n_rounds=30, max_samples=2000, random_state=0)
    risk = model.fit(X, y, weights).predict_proba(X)[:, 1]
    assert weights @ risk == pytest.approx(weights @ y, rel=0.1)


def test_no_landmark_is_a_training_row():
    X, y = ring(300, 4)
    model = LearnedKernelClassifier(random_state=0).fit(X, y)
    recovered = model.landmarks_ / model.scales_ * model.scale_ + model.mean_
    assert 10 < len(recovered) <= 150
    assert cdist(recovered, X).min() > 1e-3


@pytest.mark.parametrize("kind", ["constant", "copies", "outlier", "two rows", "many rounds"])
def test_degenerate_tables_give_probabilities(kind):
    X, y = ring(200, 3)
    if kind == "constant":
        X = 0 * X
    elif kind == "copies":
        X, y = np.tile(X[:4], (50, 1)), np.tile([0, 1, 1, 0], 50)
    elif kind == "outlier":
        X[:2, 0] = 1e30
    elif kind == "two rows":
        X, y = X[:2], np.array([0, 1])
    rounds = 1000 if kind == "many rounds" else "auto"
    model = LearnedKernelClassifier(n_directions=2, n_rounds=rounds, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert log_loss(y, model.predict_proba(X)) <= log_loss(y, np.full(len(y), y.mean())) + 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_the_order_in_memory_changes_nothing(seed):
    X, y = ring(300, 12)
    model = LearnedKernelClassifier(n_rounds=30, random_state=seed)
    by_row, by_column = (model.fit(X.copy(order), y).predict_proba(X) for order in "CF")
    assert_allclose(by_row, by_column, atol=1e-4)


def customers_with_near_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 6))
    y, groups = rng.random(2300) < expit(3 * X[:, 0] * X[:, 1]), np.arange(300).repeat(8)
    return X[groups] + rng.normal(0, 0.05, (2400, 6)), y[groups], groups, X[300:], y[300:]


def test_given_groups_it_learns_the_label_and_not_the_customer():
    X, y, groups, X_new, y_new = customers_with_near_copies()
    blind, told = (
        LearnedKernelClassifier(random_state=0).fit(X, y, groups=given)
        for given in (None, [f"c{group}" for group in groups])
    )
    assert told.scales_[:2].min() > 2 * told.scales_[2:].max()
    assert told.n_rounds_ < blind.n_rounds_
    assert log_loss(y_new, told.predict_proba(X_new)) < 0.9 * log_loss(
        y_new, blind.predict_proba(X_new)
    )


def test_an_ensemble_passes_its_groups_on():
    X, y, groups, _, _ = customers_with_near_copies()
    members = [("kernel", LearnedKernelClassifier())]
    model = HeterogeneousEnsembleClassifier(members, cv=2, refit=False, random_state=0)
    for kernel in model.fit(X, y, groups=groups).pool_.models["kernel"]:
        assert kernel.scales_[:2].min() > 1.5 * kernel.scales_[2:].max()


@pytest.mark.parametrize("groups", [np.zeros(200), np.arange(200) % 3, np.arange(200) // 100])
def test_a_few_large_groups_do_not_starve_it(groups):
    X, y = ring(200, 3)
    model = LearnedKernelClassifier(random_state=0).fit(X, y, groups=groups)
    plain = LearnedKernelClassifier(random_state=0).fit(X, y)
    assert model.score(X, y) > plain.score(X, y) - 0.1
