import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from hetens.selectors import get_selector


def climb(P, y, library, n_steps):
    """Forward selection by its definition: the loss and the weights after each step."""
    chosen = []
    for _ in range(n_steps):
        losses = [log_loss(y, P[:, [*chosen, member]].mean(axis=1)) for member in library]
        chosen.append(library[np.argmin(losses)])
        yield min(losses), np.bincount(chosen, minlength=P.shape[1]) / len(chosen)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "params"), [("best", {}), ("greedy", {"n_iterations": 9})])
def test_forward_selection_keeps_its_best_step(name, params, seed, make_pool):
    P, y = make_pool(seed=seed)
    losses, weights = zip(*climb(P, y, range(6), params.get("n_iterations", 1)), strict=True)
    selector = get_selector(name, scoring="neg_log_loss", **params).fit(P, y)
    assert_allclose(selector.weights_, weights[np.argmin(losses)])
    assert_allclose(selector.history_, -np.minimum.accumulate(losses), rtol=1e-6)
    assert_array_equal(selector.history_evals_, 6 * np.arange(1, len(losses) + 1))


def test_bagging_averages_climbs_on_bootstrap_samples_of_the_members(make_pool):
    P, y = make_pool()
    summits = []
    for library in np.random.default_rng(0).integers(6, size=(4, 6)):
        least = np.inf
        for loss, weights in climb(P, y, library, 100):
            if loss >= least - 1e-12:
                break
            least, summit = loss, weights
        summits.append(summit)
    selector = get_selector("hces_bag", n_bags=4, scoring="neg_log_loss", random_state=0)
    assert_allclose(selector.fit(P, y).weights_, np.mean(summits, axis=0))
    assert len(selector.history_) == 4


@pytest.mark.parametrize("scoring", ["roc_auc", "lift", "empc"])
@pytest.mark.parametrize("name", ["best", "greedy", "hces_bag", "ga"])
def test_rounding_breaks_no_tie_between_perfect_members(name, scoring):
    y = np.arange(97) % 3 == 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        P = 0.7 * y[:, None] + 0.3 * rng.random((97, 4))
        selector = get_selector(name, scoring=scoring, random_state=0)
        selector.set_params(**{"n_generations": 2} if name == "ga" else {})
        unweighted = selector.fit(P, y).weights_
        assert_array_equal(selector.fit(P, y, sample_weight=rng.random(97)).weights_, unweighted)


@pytest.mark.parametrize("worst", [-np.inf, -1e30])
def test_a_small_lead_counts_however_bad_another_member_is(worst):
    def scoring(model, X, y):
        return {0.1: worst, 0.2: 1.0, 0.3: 1 + 1e-10}[X[0, 0]]

    selector = get_selector("best", scoring=scoring).fit([[0.1, 0.2, 0.3]] * 2, [0, 1])
    assert_array_equal(selector.weights_, [0, 0, 1])
