import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax
from sklearn.metrics import log_loss

from hetens.selectors import get_selector


def noisy_copies(seed, n_rows, n_members):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 1.5, n_rows)
    P = expit(truth[:, None] + rng.normal(0, 0.5, (n_rows, n_members)))
    return P, (rng.random(n_rows) < expit(truth)).astype(int)


def test_it_minimises_the_loss_of_the_manual():
    P, y = noisy_copies(0, 150, 4)
    x = logit(P)
    merit = np.array([np.corrcoef(column, y)[0, 1] ** 2 for column in x.T])

    def loss(theta):
        coef, margin = theta[2:], x @ theta[2:] + theta[0]
        penalty = 3 * 4 / 2 * ((coef - theta[1] * merit) ** 2).sum()
        return (np.logaddexp(0, margin) - y * margin).sum() + penalty

    bounds = [(None, None)] * 2 + [(0, None)] * 4
    expected = minimize(loss, np.ones(6), bounds=bounds, tol=1e-14).x
    assert_allclose(get_selector("shrunk", min_share=0).fit(P, y).coef_, expected[2:], atol=1e-4)


def test_with_many_members_and_few_rows_it_beats_nnbl_on_new_rows():
    wins = 0
    for seed in range(10):
        P, y = noisy_copies(seed, 5200, 20)
        shrunk, nnbl = (get_selector(alias).fit(P[:200], y[:200]) for alias in ("shrunk", "nnbl"))
        losses = [log_loss(y[200:], s.predict_proba(P[200:])) for s in (shrunk, nnbl)]
        wins += losses[0] < losses[1]
    assert wins >= 9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_constant_and_noisy_members_are_not_drawn_up(n_classes):
    rng = np.random.default_rng(0)
    margins = rng.normal(0, 2, (500, n_classes))
    y = (margins + rng.gumbel(size=margins.shape)).argmax(axis=1)
    noise = rng.normal(0, 0.05, margins.shape)
    P = softmax(np.stack([margins, margins, noise, 0 * noise], axis=1), axis=2)
    weights = get_selector("shrunk").fit(P[:, :, 1] if n_classes == 2 else P, y).weights_
    assert weights[0] == pytest.approx(weights[1])
    assert weights[2] < 0.03
    assert weights[3] == 0


def test_without_strength_it_is_nnbl():
    P, y = noisy_copies(0, 200, 5)
    expected = get_selector("nnbl").fit(P, y).coef_
    assert_allclose(get_selector("shrunk", strength=0, min_share=0).fit(P, y).coef_, expected)
    with pytest.raises(ValueError, match="strength"):
        get_selector("shrunk", strength=-1).fit(P, y)


def test_a_member_with_a_small_part_is_dropped_whatever_its_scale():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(50_000, 3)) * [1, 1, 0.04]
    y = rng.random(50_000) < expit(parts.sum(axis=1))
    # The second is overconfident, so its coefficient is small. The third is the opposite.
    P = expit(parts * [0.1, 3, 0.5])
    assert get_selector("shrunk", strength=0, min_share=0).fit(P, y).support_.all()
    selector = get_selector("shrunk", strength=0).fit(P, y)
    assert selector.weights_[1] < 0.05
    assert_allclose(selector.coef_, [*get_selector("nnbl").fit(P[:, :2], y).coef_, 0])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("strengths", [[0.5] * 30, [1.5] + [0.3] * 20], ids=["equal", "one leads"])
def test_small_members_stay_if_together_they_matter(strengths, n_classes):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(8000, 1, n_classes))
    y = (1.5 * truth[:, 0] + rng.gumbel(size=(8000, n_classes))).argmax(axis=1)
    noise = rng.normal(size=(8000, len(strengths), n_classes))
    P = softmax(truth * np.c_[strengths] + noise, axis=2)
    P = P[:, :, 1] if n_classes == 2 else P
    pruned, full = (
        log_loss(y[3000:], selector.fit(P[:3000], y[:3000]).predict_proba(P[3000:]))
        for selector in (get_selector("shrunk"), get_selector("shrunk", min_share=0))
    )
    assert pruned < 1.004 * full


def test_small_members_stay_if_the_whole_signal_is_faint():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(20_000, 30)) * np.linspace(0.01, 0.05, 30)
    P, y = expit(parts), rng.random(20_000) < expit(parts.sum(axis=1))
    pruned, full = (get_selector("shrunk", min_share=share).fit(P, y) for share in (0.05, 0))
    gains = [np.log(2) - log_loss(y, selector.predict_proba(P)) for selector in (pruned, full)]
    assert gains[0] > 0.99 * gains[1]


def test_many_equal_members_all_stay():
    P, y = noisy_copies(0, 300, 1)
    assert_allclose(get_selector("shrunk").fit(P.repeat(30, axis=1), y).weights_, 1 / 30, rtol=1e-6)
    with pytest.raises(ValueError, match="min_share"):
        get_selector("shrunk", min_share=1).fit(P, y)
