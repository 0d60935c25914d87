"""The booster, the network and the kernel model, which take their rounds from the data."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from hetens._boosting.bins import find_edges, to_bins
from hetens._boosting.trees import Booster, Trees, paired, sample_rows, tree_margins
from hetens._learners.staged import Stage, best_stage
from hetens._rows.labelled import read_rows
from hetens.classifiers import (
    GatedNetworkClassifier,
    LearnedKernelClassifier,
    SymmetricBoostingClassifier,
)
from hetens.classifiers._staged.perceptrons import Perceptrons
from hetens.pool import StagedLightGBMClassifier

KINDS = [SymmetricBoostingClassifier, GatedNetworkClassifier, LearnedKernelClassifier]
MODELS = [kind(random_state=0) for kind in KINDS]
each_model = pytest.mark.parametrize("model", MODELS, ids=["boosting", "network", "kernel"])


def table(n_rows, signal=1.0, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 6))
    margin = signal * (X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + (X[:, 3] > 1))
    cuts = np.linspace(-2, 2, n_classes + 1)[1:-1]
    return X, np.digitize(margin + rng.logistic(size=n_rows), cuts)


@each_model
@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_level_with_scikit_learns_booster(model, n_classes):
    X, y = table(5000, 2, n_classes)
    peer = HistGradientBoostingClassifier(max_depth=4, early_stopping=True, random_state=0)
    ours, theirs = (
        log_loss(y[2000:], clone(m).fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for m in (model, peer)
    )
    assert ours < theirs


@each_model
@pytest.mark.parametrize("units", [[0.01, 1e-8, 1, 1e6], [1e-6] * 4])
def test_columns_in_small_units_count(model, units):
    X = np.random.default_rng(0).normal(size=(2000, 4))
    X, y = X * units, X[:, 0] * X[:, 1] > 0
    assert clone(model).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.92


@each_model
def test_noise_stops_early_and_signal_goes_on(model):
    seeded = [clone(model).set_params(random_state=seed) for seed in range(3)]
    noise, signal = (np.median([m.fit(*table(1500, s)).n_rounds_ for m in seeded]) for s in (0, 8))
    assert noise <= 30
    assert signal >= (45 if isinstance(model, LearnedKernelClassifier) else 100)


@pytest.mark.parametrize("model", [*MODELS, StagedLightGBMClassifier(random_state=0)])
def test_a_stage_is_the_fit_with_that_many_rounds_and_reports_its_loss(model):
    X, y = table(600, n_classes=3)
    weights = np.linspace(0, 2, 200)
    growing = clone(model).set_params(max_rounds=50)
    stages = list(growing.stages(X[:400], y[:400], held_out=(X[400:], y[400:], weights)))
    assert [stage.model.n_rounds_ for stage in stages] == [15, 30, 45, 50]
    direct = clone(model).set_params(n_rounds=30).fit(X[:400], y[:400]).predict_proba(X[400:])
    assert_array_equal(stages[1].model.predict_proba(X[400:]), direct)
    expected = log_loss(y[400:], direct, sample_weight=weights)
    assert stages[1].loss / stages[1].weight == pytest.approx(expected, rel=1e-4)


def test_the_pooled_loss_decides_and_growth_ends_soon_after():
    grown = []

    def fold(best, weight):
        for n in range(10, 1000, 10):
            grown.append(n)
            yield Stage(SimpleNamespace(n_rounds_=n), weight * (100 + (n - best) ** 2), weight, 9)

    assert [m.n_rounds_ for m in best_stage([fold(40, 3), fold(120, 1)])] == [60, 60]
    assert max(grown) == 100


@pytest.mark.parametrize("n_rows", [50, 5000])
def test_bins_count_the_edges_below(n_rows):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=n_rows), *rng.integers([[2], [9], [1]], size=(3, n_rows))])
    edges = find_edges(X, rng)
    X[:4] = [[np.nan] * 4, [np.inf] * 4, [-np.inf] * 4, edges[:, 100]]
    expected = (np.nan_to_num(X, nan=1e9).T[:, :, None] > edges[:, None]).sum(axis=2)
    assert_array_equal(to_bins(X, edges), expected)


@pytest.mark.parametrize("n_rows", [7, 5000])
@pytest.mark.parametrize("depth", [1, 3, 8])
def test_margins_are_the_sum_of_each_trees_leaf(n_rows, depth):
    rng = np.random.default_rng(0)
    bins, thresholds = (
        rng.integers(256, size=s, dtype=np.uint8) for s in [(4, n_rows), (11, depth)]
    )
    columns, leaves = rng.integers(4, size=(11, depth)), rng.random((11, 3, 2**depth), np.float32)
    expected = sum(
        values[:, 2 ** np.arange(depth) @ (bins[asked] > above[:, None])].astype(float)
        for asked, above, values in zip(columns, thresholds, leaves, strict=True)
    )
    assert_allclose(tree_margins(Trees(columns, thresholds, leaves), bins), expected, rtol=1e-12)


@pytest.mark.parametrize(("n_rows", "n_outputs"), [(60, 1), (60, 3), (3000, 1)])
def test_each_tree_of_a_bunch_takes_the_best_splits_of_its_own_sample(n_rows, n_outputs):
    rng = np.random.default_rng(0)
    bins = rng.choice(np.uint8([0, 85, 170, 255]), (6, n_rows))  # any offset finds the three cuts
    booster = Booster(bins, read_rows(bins[0] > 0, n_rows), rng, depth=3, learning_rate=0.1)
    is_drawn = rng.random((3, n_rows)) < [[0.5], [0], [0.9]]
    gradient, curvature = rng.normal(size=(n_outputs, n_rows)), rng.random((n_outputs, n_rows))
    pairs = paired(gradient, curvature).take(is_drawn.nonzero()[1], axis=1)
    drawn = np.array([[0, 1, 2], [1, 2, 3], [5, 2, 4]])

    def score(nodes, kept):
        sums = [(gradient @ m, curvature @ m) for m in (nodes == np.unique(nodes)[:, None]) & kept]
        return sum((g**2 / (h + 3)).sum() for g, h in sums)

    found = booster._find_splits(np.flatnonzero(is_drawn), pairs, drawn)
    for kept, columns, *tree in zip(is_drawn, drawn, *found, strict=True):
        nodes = np.zeros(n_rows, dtype=int)
        for column, threshold, gain in zip(*tree, strict=True):
            tried = [2 * nodes + (bins[j] > cut) for j in columns for cut in (0, 85, 170)]
            before, nodes = score(nodes, kept), 2 * nodes + (bins[column] > threshold)
            assert score(nodes, kept) == pytest.approx(max(score(t, kept) for t in tried))
            assert gain == pytest.approx(max(score(nodes, kept) - before, 0), abs=1e-3)


def test_samples_differ_and_sum_to_all_rows_on_average():
    rng = np.random.default_rng(0)
    gradient, curvature = np.float32([[[0, 0.02, -0.3, 0.9, 5]], [[0, 0.02, 0.2, 0.1, 1]]])
    places, pairs = sample_rows(gradient, curvature, 3, rng, 40_000)
    for part, expected in [(pairs.real, gradient), (pairs.imag, curvature)]:
        assert_allclose(np.bincount(places % 5, part[0]) / 40_000, expected[0], rtol=0.1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rate", [0.07, 0.3])
def test_trees_that_all_agree_do_not_overshoot(n_classes, rate):
    X = np.repeat([[0.0], [1.0]], [2200, 200], axis=0)
    y = np.r_[np.zeros(2200), n_classes - 1 - np.arange(200) % 2]
    model = SymmetricBoostingClassifier(1, learning_rate=rate, n_rounds=90, random_state=0)
    assert_allclose(model.fit(X, y).predict_proba([[1]])[0, -2:], 0.5, atol=0.02)


def test_importances_are_of_the_trees_that_are_kept():
    model = SymmetricBoostingClassifier(1, n_rounds=1, random_state=0).fit(*table(300, 0))
    assert_array_equal(model.feature_importances_, np.arange(6) == model.trees_[0].item())


def test_one_tree_by_hand():
    X = np.repeat([[0.0], [1.0]], 100, axis=0)
    y = np.r_[np.arange(100) < 10, np.arange(100) < 70]
    model = SymmetricBoostingClassifier(1, n_rounds=1, learning_rate=5, random_state=0).fit(X, y)
    step = 0.3 * 30 / (100 * 0.4 * 0.6 + 3)
    expected = expit(np.log(0.4 / 0.6) + np.array([-step, step]))
    assert_allclose(model.predict_proba([[-5], [5]])[:, 1], expected, rtol=1e-5)


@each_model
def test_a_row_scores_the_same_alone_and_among_many(model):
    X, y = table(3000)
    fitted = clone(model).set_params(n_rounds=100).fit(X[:300], y[:300])
    assert_allclose(fitted.predict_proba(X[-1:]), fitted.predict_proba(X)[-1:], rtol=1e-10)
    assert np.isfinite(fitted.predict_proba(1e300 * X[:5])).all()


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    settings = {"n_networks": 2, "learning_rate": 0.01, "decay": 0, "dropout": 0}
    nets = Perceptrons(np.array([0, 1, 1]), (4, 3), np.zeros((3, 1)), rng, **settings)
    nets.values[:] = rng.normal(size=len(nets.values))
    X, targets, weights = rng.normal(size=(9, 3)), np.eye(3)[np.arange(9) % 3], rng.random(9)

    def loss(values):
        layers, gates = nets._split(values)
        signal = X * gates[[0, 1, 1]]
        for layer in layers:
            margins = signal @ layer[:, :-1] + layer[:, -1:]
            signal = np.maximum(margins, 0)
        return -(log_softmax(margins, axis=2) * targets * weights[:, None]).sum() / 9

    nets._find_gradient(X, targets, weights)
    nudges = 1e-6 * np.eye(len(nets.values))
    expected = [(loss(nets.values + d) - loss(nets.values - d)) / 2e-6 for d in nudges]
    assert_allclose(nets.gradient, expected, atol=1e-4)
