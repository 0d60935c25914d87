"""What the search selectors share: objectives, budgets and history."""

import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score, roc_auc_score

from hetens.metrics import empc_score
from hetens.selectors import SELECTORS, BaseSearchSelector, get_selector

METAHEURISTICS = ["ga", "de", "pso", "gsa", "ma", "soma"]
SEARCHES = ["best", "greedy", "hces_bag", *METAHEURISTICS]
metaheuristics = pytest.mark.parametrize("name", METAHEURISTICS)


def test_which_selectors_search_and_which_score():
    assert {a for a, kind in SELECTORS.items() if issubclass(kind, BaseSearchSelector)} == {
        *SEARCHES
    }
    assert {a for a in SELECTORS if "scoring" in get_selector(a).get_params()} == {
        *SEARCHES,
        "avgw",
    }


@pytest.mark.parametrize("name", SEARCHES)
def test_history(name, quick, make_pool):
    selector = quick(name).fit(*make_pool())
    assert selector.history_.shape == selector.history_evals_.shape
    assert (np.diff(selector.history_) >= 0).all()
    assert (np.diff(selector.history_evals_) > 0).all()
    assert selector.history_evals_[-1] == selector.n_evals_


@pytest.mark.parametrize("name", [*SEARCHES, "avgw"])
def test_a_weight_of_two_repeats_the_row(name, quick, make_pool):
    P, y = make_pool()
    counts = np.random.default_rng(0).integers(3, size=len(y))
    selector = quick(name, scoring="neg_log_loss")
    weighted = selector.fit(P, y, sample_weight=counts).weights_
    assert_allclose(
        weighted, selector.fit(P.repeat(counts, 0), y.repeat(counts)).weights_, atol=1e-3
    )


@pytest.mark.parametrize("name", [*SEARCHES, "avgw"])
def test_clv_decides_whose_churn_matters(name, quick):
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [20, 20, 160])  # two kinds of churner, then those who stay
    P = rng.uniform(0, 0.5, (200, 2)) + 0.5 * (group[:, None] == [0, 1])
    P[group == 0, 1] = P[group == 1, 0] = 0
    names = np.where(group < 2, "churn", "stay")
    for valued in (0, 1):
        selector = quick(name, scoring="empc", pos_label="churn")
        selector.fit(P, names, clv=np.where(group == valued, 500, 1))
        assert selector.weights_.argmax() == valued


@metaheuristics
@pytest.mark.parametrize(
    ("scoring", "metric"),
    [(None, roc_auc_score), ("empc", empc_score), ("average_precision", average_precision_score)],
)
def test_ends_on_the_score_it_reports_and_no_worse_than_it_starts(
    name, scoring, metric, quick, make_pool
):
    P, y = make_pool()
    selector = quick(name, scoring=scoring, max_evals=60, min_weight=0.3).fit(P, y)
    start = max(metric(y, p) for p in [*P.T, P.mean(axis=1)])
    assert selector.history_[0] == pytest.approx(start)
    assert selector.history_[-1] == pytest.approx(metric(y, P @ selector.weights_))
    assert selector.weights_[selector.support_].min() >= 0.3 * selector.weights_.max() - 1e-12


@metaheuristics
def test_defaults_find_a_known_optimum_and_drop_the_rest(name):
    # With one churner per member, the log loss is least where weights equal the rows' weights.
    best = np.array([0.5, 0.3, 0.2, 0, 0, 0, 0, 0])
    P, y = np.vstack([np.eye(8), np.zeros(8)]), [1] * 8 + [0]
    selector = get_selector(name, scoring="neg_log_loss", random_state=0)
    selector.fit(P, y, sample_weight=[*best, 1])
    assert_allclose(selector.weights_, best, atol=0.01)
    assert_array_equal(selector.support_, best > 0)


@metaheuristics
@pytest.mark.parametrize(("budget", "spent"), [(1, 7), (7, 7), (8, 8), (433, 433)])
def test_max_evals_is_exact(name, budget, spent, quick, make_pool):
    assert quick(name, max_evals=budget).fit(*make_pool()).n_evals_ == spent


@metaheuristics
def test_max_time(name, quick, make_pool):
    P, y = make_pool()
    assert quick(name, max_time=0).fit(P, y).n_evals_ == 7
    assert quick(name, max_time=600, max_evals=100).fit(P, y).n_evals_ == 100


def test_max_time_ends_a_search_within_a_population(make_pool):
    def slow(model, X, y):
        time.sleep(0.001)
        return 0.5

    selector = get_selector("de", population_size=5000, scoring=slow, max_time=0.1)
    assert selector.fit(*make_pool()).n_evals_ <= 7 + 100 + 32


@metaheuristics
def test_patience_on_a_flat_objective(name):
    P, y = np.full((4, 3), 0.5), [0, 1, 0, 1]
    length = {"ga": "n_generations", "de": "n_generations", "soma": "n_migrations"}
    selector = get_selector(name, **{length.get(name, "n_iterations"): 6})
    assert len(selector.set_params(patience=2).fit(P, y).history_) == 1 + 2
    assert len(selector.set_params(patience=None).fit(P, y).history_) == 1 + 6


@metaheuristics
def test_seeds(name, quick, make_pool):
    P, y = make_pool()
    first, second, same, again = (
        quick(name, random_state=seed).fit(P, y).weights_.tolist()
        for seed in (0, 1, np.random.RandomState(0), np.random.RandomState(0))
    )
    assert first != second
    assert same == again


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("value", ["many", float("nan"), -1])
def test_every_setting_is_checked(name, value, make_pool):
    P, y = make_pool(n_members=1)
    for setting in get_selector(name).get_params():
        if (setting, value) != ("accept", -1):
            with pytest.raises((ValueError, TypeError), match=f"{setting}|scorer"):
                get_selector(name, **{setting: value}).fit(P, y)
