from contextvars import copy_context

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, chi2_contingency
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens._blankets.independence import IndependenceTests
from hetens._blankets.literal import learn_states, state_codes
from hetens._utils.deadline import DEADLINE, OutOfTime
from hetens.classifiers import BayesianNetworkClassifier
from hetens.preprocessing import MarkovBlanketSelector


@parametrize_with_checks([MarkovBlanketSelector(max_condition_size=1)])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_estimator_checks(estimator, check):
    check(estimator)


def planted(seed, n=6000):
    """The target has two parents, and a child with a spouse. The rest are outside its blanket."""
    rng = np.random.default_rng(seed)

    def node(*parents):
        return rng.random(n) < (0.1 + 0.8 * np.mean(parents, axis=0) if parents else 0.5)

    X = {"grandparent": node(), "father": node(), "in_law": node(), "noise": rng.normal(size=n)}
    X["mother"] = node(X["grandparent"])
    y = node(X["mother"], X["father"])
    X["spouse"] = node(X["in_law"])
    X["child"] = node(y, X["spouse"])
    X["grandchild"] = node(X["child"], X["spouse"])
    X["sibling"] = node(X["father"])
    return pd.DataFrame(X), y


BLANKET = ["father", "mother", "spouse", "child"]


@pytest.mark.parametrize("test", ["chi2", "g2"])
@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_known_blanket_with_its_spouse(seed, test):
    X, y = planted(seed)
    selector = MarkovBlanketSelector(test=test, alpha=0.01).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(X, y), X[BLANKET])
    assert selector.markov_blanket_ == BLANKET
    assert selector.spouses_ == ["spouse"]


def test_recovers_the_blanket_through_missing_values():
    X, y = planted(0, n=12000)
    X = X.astype(object).mask(np.random.default_rng(1).random(X.shape) < 0.15)
    assert MarkovBlanketSelector(alpha=0.01).fit(X, y).markov_blanket_ == BLANKET


@pytest.mark.parametrize("column", BLANKET)
def test_one_of_two_copies_survives(column):
    X, y = planted(0)
    found = MarkovBlanketSelector(alpha=0.01).fit(X.assign(copy=X[column]), y).markov_blanket_
    assert sorted(column if name == "copy" else name for name in found) == sorted(BLANKET)


def test_weights_that_sum_to_one_find_the_same_blanket():
    X, y = planted(0)
    selector = MarkovBlanketSelector(alpha=0.01).fit(X, y, np.full(len(y), 1 / len(y)))
    assert selector.markov_blanket_ == BLANKET


def test_an_identifier_is_left_out_with_a_warning():
    X, y = planted(0)
    X["id"] = [f"c{i}" for i in range(len(y))]
    with pytest.warns(UserWarning, match=r"\['id'\] have too many states"):
        selector = MarkovBlanketSelector(test="g2", alpha=0.01).fit(X, y)
    assert selector.markov_blanket_ == BLANKET


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_tests": 20}, "more than max_tests=20"),
        ({"n_bins": 1}, "n_bins"),
        ({"alpha": 1}, "alpha"),
        ({"strategy": "kmeans"}, "'uniform' or 'quantile'"),
        ({"test": "fisher"}, "'chi2' or 'g2'"),
        ({"max_condition_size": -1}, "max_condition_size"),
    ],
)
def test_refusals_name_the_setting(settings, message):
    with pytest.raises(ValueError, match=message):
        MarkovBlanketSelector(**settings).fit(*planted(0))


@pytest.mark.parametrize(("test", "power"), [("chi2", "pearson"), ("g2", "log-likelihood")])
def test_p_value_is_scipys_summed_over_strata(test, power):
    rng = np.random.default_rng(0)
    a, b, given = rng.integers(4, size=(3, 900))
    b[given == 0] %= 2  # a stratum with empty columns
    tests = IndependenceTests(
        [a, b, given],
        [3, 4, 4],  # a's code 3 means missing
        np.ones(900),
        test=test,
        alpha=0.05,
        max_condition_size=1,
        max_tests=1,
    )
    strata = [(given == state) & (a < 3) for state in range(4)]
    results = [chi2_contingency(pd.crosstab(a[s], b[s]), False, power) for s in strata]
    expected = chi2.sf(sum(r.statistic for r in results), sum(r.dof for r in results))
    assert tests.weakness(0, 1, [2])[0] == pytest.approx(expected)


@pytest.mark.parametrize(("strategy", "cut"), [("uniform", pd.cut), ("quantile", pd.qcut)])
def test_bins_are_those_of_pandas(strategy, cut):
    column = pd.Series(np.random.default_rng(0).beta(2, 3, 500))
    states = learn_states(column, np.ones(500), 5, strategy)
    np.testing.assert_array_equal(state_codes(column, states), cut(column, 5, labels=False))


def test_empty_bins_are_shared_and_the_outer_ones_are_open():
    states = learn_states(pd.Series([0, 1, 2, 3, 4, 100]), np.ones(6), 5, "uniform")
    assert states.right.tolist() == [50, np.inf]
    assert state_codes(pd.Series([-9, 49, 51, 999, None]), states).tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("kind", [MarkovBlanketSelector, BayesianNetworkClassifier])
def test_the_search_stops_once_its_time_is_over(kind):
    context = copy_context()
    context.run(DEADLINE.set, 0)
    with pytest.raises(OutOfTime):
        context.run(kind().fit, [[0], [1]] * 20, [0, 1] * 20)
