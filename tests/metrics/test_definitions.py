import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hetens import metrics
from hetens.metrics import (
    auepc_score,
    classification_threshold,
    contact_gain,
    empb_score,
    empc_score,
    expected_cost_loss_churn,
    gains_curve,
    h_measure,
    lift_curve,
    lift_score,
    mpc_score,
    profit_curve,
    profit_score,
    top_decile_lift,
)

MAX_PROFIT = [mpc_score, empc_score, empb_score]
WITH_CLV = [*MAX_PROFIT, auepc_score, expected_cost_loss_churn]
OPTIMA = [
    getattr(metric, name)
    for metric in [*MAX_PROFIT, expected_cost_loss_churn]
    for name in ("optimal_rate", "optimal_threshold")
]
SEEDS = range(40)


def case(seed):
    """Labels, scores that are often tied, and CLVs that often do not cover the incentive."""
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 40)
    y = np.append([0, 1], rng.random(n - 2) < rng.random()).astype(int)
    score = np.round(0.3 * y + 0.7 * rng.random(n), rng.choice([0, 1, 9]))
    return rng, y, score, rng.choice([0, 5, 60, 200, 3000], n) * rng.choice([1, 1.37], n)


def contact_lists(score):
    thresholds = [np.inf, *sorted(set(score), reverse=True)]
    return np.array([score >= threshold for threshold in thresholds]), thresholds


def gains(y, rate, clv, incentive, contact):
    return np.where(y == 1, rate * (clv - incentive) - contact, -(incentive + contact))


def beta_quantiles(alpha, beta, n=20_000):
    return stats.beta.ppf((np.arange(n) + 0.5) / n, alpha, beta)


def test_reference_values(shared):
    table = pd.read_csv(shared / "reference" / "profit_inputs.csv")
    entries = json.loads((shared / "reference" / "profit_values.json").read_text())
    assert len(entries) == 40
    for entry in entries:
        name = entry["metric"]
        metric = getattr(metrics, name if "loss" in name else f"{name}_score")
        params = {k: table.clv if v == "clv" else v for k, v in entry["params"].items()}
        arguments = table.y, table[entry["score"]]
        assert metric(*arguments, **params) == pytest.approx(entry["value"], rel=1e-5, abs=0)
        if "optimal_rate" in entry:
            rate = metric.optimal_rate(*arguments, **params)
            assert rate == pytest.approx(entry["optimal_rate"], rel=1e-5, abs=0)
        if metric in MAX_PROFIT:
            clv = params.pop("clv", None)
            scorer = metrics.get_scorer(name, **params)
            fast = metrics.score_blends(table[[entry["score"]]], table.y, [[1]], scorer, clv=clv)
            assert fast[0] == pytest.approx(entry["value"], rel=1e-5, abs=0)


@pytest.mark.parametrize("name", ["mpc_score", "empc_score", "empb_score"])
def test_maximum_profits_agree_with_empulse(name):
    # Our lowest versions resolve to an older Empulse, whose EMPB is a total and not per customer.
    pytest.importorskip("empulse", minversion="0.13")
    theirs = getattr(pytest.importorskip("empulse.metrics"), name)
    rng = np.random.default_rng(0)
    score = rng.random(300)
    y = (rng.random(300) < 0.6 * score**2).astype(int)
    clv = rng.gamma(2, 200, 300) if name == "empb_score" else 150
    ours = getattr(metrics, name)
    assert ours(y, score, clv=clv) == pytest.approx(theirs(y, score, clv=clv), rel=1e-5)
    rate = theirs.optimal_rate(y, score, clv=clv)
    assert 0.1 < rate < 0.9
    assert ours.optimal_rate(y, score, clv=clv) == pytest.approx(rate, rel=1e-5)


def test_an_imperfect_ranking_worked_on_paper():
    y, score, clv = [1, 0, 1, 0], [0.9, 0.7, 0.4, 0.2], [110, 500, 60, 40]
    # The contacts gain 0.3 * 100 - 1 = 29, -11, 0.3 * 50 - 1 = 14 and -11. Their sums peak at 32.
    assert mpc_score(y, score, clv=clv) == pytest.approx(32 / 4)
    assert mpc_score.optimal_rate(y, score, clv=clv) == 0.75
    # With a tenth of the CLV as incentive they gain 28.7, -51, 15.2 and -5.
    params = {"clv": clv, "incentive_fraction": 0.1, "contact_cost": 1}
    assert empb_score(y, score, **params) == pytest.approx(28.7 / 4)
    assert empb_score.optimal_rate(y, score, **params) == 0.25
    cost = -(0.9 * 28.7 - 0.7 * 51 + 0.4 * 15.2 - 0.2 * 5) / 4
    assert expected_cost_loss_churn(y, score, **params) == pytest.approx(cost)
    # For a uniform rate r, the best list is empty up to r = 0.01, then earns 100 r - 1 with one
    # contact, and from r = 0.24 on earns 150 r - 13 with three. The two areas are 2.645 and 60.8.
    uniform = {"clv": clv, "alpha": 1, "beta": 1}
    assert empc_score(y, score, **uniform) == pytest.approx((2.645 + 60.8) / 4)
    assert empc_score.optimal_rate(y, score, **uniform) == pytest.approx(0.23 / 4 + 0.76 * 3 / 4)


def test_calls_in_the_empulse_guide_give_what_a_perfect_ranking_must():
    y = np.array([0, 1, 0, 1, 0, 1, 0, 1])
    score = np.array([0.1, 0.9, 0.2, 0.8, 0.3, 0.7, 0.4, 0.6])
    clv = np.array([100, 250, 80, 900, 120, 400, 60, 300])
    assert mpc_score(y, score) == 28
    assert mpc_score(y, score, accept_rate=0.5, clv=500, incentive_cost=25) == 118.25
    assert empc_score(y, score) == pytest.approx(28)
    assert empc_score(y, score, clv=clv) == pytest.approx((0.3 * 1810 - 4) / 8)
    rate = empc_score.optimal_rate(y, score, clv=clv)
    assert rate == pytest.approx(0.5)
    assert classification_threshold(y, score, customer_threshold=rate) == 0.6
    assert empb_score(y, score, clv=clv) == pytest.approx((0.285 * 1850 - 60) / 8)
    custom = empb_score(y, score, clv=clv, incentive_fraction=0.10, contact_cost=5)
    assert custom == pytest.approx((0.27 * 1850 - 20) / 8)
    assert auepc_score(y, y * clv - (1.0 - y) * clv, clv=clv) == pytest.approx(1)
    assert 0.5 < auepc_score(y, score, clv=clv) < 1
    proba = np.array([0.05, 0.95, 0.15, 0.85, 0.25, 0.75, 0.35, 0.65])
    cost = -np.mean(proba * gains(y, 0.3, clv, 0.05 * clv, 1))
    assert expected_cost_loss_churn(y, proba, clv=clv) == pytest.approx(cost)


@pytest.mark.parametrize("seed", SEEDS)
def test_maximum_profit_is_the_best_of_all_contact_lists(seed):
    rng, y, score, clv = case(seed)
    rate, contact = rng.choice([0, 0.3, 1]), rng.choice([0, 1, 15, 1e6])
    cost, share = rng.choice([0, 10, 500]), rng.choice([0, 0.05, 1])
    lists, thresholds = contact_lists(score)
    fixed = {"accept_rate": rate, "incentive_cost": cost}
    for metric, params, gain in [
        (mpc_score, fixed, gains(y, rate, clv, cost, contact)),
        (empb_score, {"incentive_fraction": share}, gains(y, 0.3, clv, share * clv, contact)),
    ]:
        params = params | {"clv": clv, "contact_cost": contact}
        profits = lists @ gain / len(y)
        best = np.argmax(profits.round(7))
        assert metric(y, score, **params) == pytest.approx(profits[best])
        assert metric.optimal_rate(y, score, **params) == pytest.approx(lists[best].mean())
        assert metric.optimal_threshold(y, score, **params) == thresholds[best]
        economics = params if metric is mpc_score else params | {"accept_rate": 0.3}
        curve = profit_curve(y, score, **economics)
        np.testing.assert_allclose(curve, [lists.mean(axis=1), profits, thresholds], atol=1e-8)
        assert [profit_score(y, chosen, **economics) for chosen in lists] == pytest.approx(profits)


@pytest.mark.parametrize("seed", SEEDS)
def test_empc_agrees_with_numerical_integration(seed):
    rng, y, score, clv = case(seed)
    alpha, beta = [(6, 14), (0.5, 0.5), (1, 1), (300, 900)][seed % 4]
    clv = clv if seed % 3 else 200
    cost, contact = rng.choice([0, 10, 100]), rng.choice([0, 1, 20])
    lists, _ = contact_lists(score)
    rates = beta_quantiles(alpha, beta)[:, None]
    profits = gains(y, rates, clv, cost, contact) @ lists.T / len(y)
    params = {"alpha": alpha, "beta": beta, "clv": clv}
    params |= {"incentive_cost": cost, "contact_cost": contact}
    expected = profits.max(axis=1).mean()
    assert empc_score(y, score, **params) == pytest.approx(expected, rel=1e-4, abs=1e-3)
    contacted = lists.mean(axis=1)[profits.round(11).argmax(axis=1)].mean()
    assert empc_score.optimal_rate(y, score, **params) == pytest.approx(contacted, abs=2e-4)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_h_measure_agrees_with_numerical_integration(seed):
    _, y, score, _ = case(seed)
    alpha, beta = [(10, 49), (2, 2)][seed % 2]
    lists, _ = contact_lists(score)
    cost = beta_quantiles(alpha, beta)[:, None]
    losses = cost * (lists @ (1 - y)) + (1 - cost) * (~lists @ y)
    expected = 1 - losses.min(axis=1).mean() / losses[:, [0, -1]].min(axis=1).mean()
    assert h_measure(y, score, alpha=alpha, beta=beta) == pytest.approx(expected, abs=1e-4)


def test_h_measure_ranks_models_as_empc_does_and_the_swapped_costs_do_not():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.15
    # Models of like AUC, some of them better at the top and others at the bottom.
    spreads = np.exp(rng.uniform(-0.8, 0.8, 40))
    models = [rng.normal(y * np.hypot(1, s), np.where(y, s, 1)) for s in spreads]
    profits = [empc_score(y, score) for score in models]

    def agreement(**costs):
        return stats.kendalltau(profits, [h_measure(y, s, **costs) for s in models]).statistic

    assert agreement() > 0.85
    assert agreement(alpha=49, beta=10) < 0.5


@pytest.mark.parametrize("seed", SEEDS)
def test_auepc_follows_its_definition(seed):
    _, y, score, clv = case(seed)
    gain = gains(y, 0.3, clv, 0.05 * clv, 15)
    within_ties = pd.Series(gain).groupby(score).transform("mean").to_numpy()
    ideal = np.cumsum(np.sort(gain)[::-1])
    ratios = np.cumsum(within_ties[np.argsort(-score)])[ideal > 1e-9] / ideal[ideal > 1e-9]
    expected = np.mean((ratios[1:] + ratios[:-1]) / 2) if len(ratios) > 1 else ratios.sum()
    assert auepc_score(y, score, clv=clv) == pytest.approx(expected)


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_row_order_weights_and_class_names_do_not_matter(seed):
    rng, y, score, clv = case(seed)
    weights = np.append([1, 2], rng.integers(0, 4, len(y) - 2))
    repeated = rng.permutation(np.repeat(np.arange(len(y)), weights))
    named = np.where(y, "attrited", "existing")
    for metric in [*WITH_CLV, *OPTIMA[:-1], profit_score, h_measure, lift_score, top_decile_lift]:
        output = score > 0.5 if metric is profit_score else score
        extra = {} if metric in (h_measure, lift_score, top_decile_lift) else {"clv": clv}
        expected = metric(y[repeated], output[repeated], **dict.fromkeys(extra, clv[repeated]))
        for labels, churn in [(y, None), (named, "attrited"), (1 - y, 0)]:
            actual = metric(labels, output, sample_weight=weights, pos_label=churn, **extra)
            assert actual == pytest.approx(expected, abs=1e-10), metric.__qualname__


@pytest.mark.parametrize("metric", WITH_CLV)
@pytest.mark.parametrize("scale", [1e-30, 0.25])
def test_small_equal_weights_are_no_weights(metric, scale):
    _, y, score, clv = case(0)
    weighted = metric(y, score, clv=clv, sample_weight=np.full(len(y), scale))
    assert weighted == pytest.approx(metric(y, score, clv=clv))


@pytest.mark.parametrize("metric", MAX_PROFIT)
@pytest.mark.parametrize(("y", "clv"), [([1, 1, 0], 5), ([0, 0, 0], 500)])
def test_a_campaign_that_cannot_pay_contacts_nobody(metric, y, clv):
    score = [1.0, 0.5, 0.0]
    assert metric(y, score, clv=clv) == 0
    assert metric.optimal_rate(y, score, clv=clv) == 0
    assert metric.optimal_threshold(y, score, clv=clv) > 1


def test_expected_cost_breaks_even_at_its_threshold():
    y, proba, clv = [0, 1, 1], [0.1, 0.2, 0.9], [200, 2000, 1]
    assert expected_cost_loss_churn.optimal_threshold(y, proba) == pytest.approx(11 / 67)
    thresholds = expected_cost_loss_churn.optimal_threshold(y, proba, clv=clv)
    gain = contact_gain(thresholds[:2], clv=clv[:2], incentive_fraction=0.05)
    assert gain == pytest.approx([0, 0])
    assert thresholds[2] == np.inf
    assert expected_cost_loss_churn.optimal_rate(y, proba, clv=clv) == pytest.approx(1 / 3)


def test_lift_in_cases_worked_on_paper():
    y = np.array([1, 0, 1, 1, 0] + [0] * 14 + [1])  # 4 churners in 20
    score = np.linspace(1, 0, 20)
    assert top_decile_lift(y, score) == pytest.approx((1 / 2) / 0.2)
    assert lift_score(y, score, fraction=0.2) == pytest.approx((3 / 4) / 0.2)
    assert lift_score(y, score, fraction=0.125) == pytest.approx((1.5 / 2.5) / 0.2)
    assert lift_score(y, score, fraction=1) == pytest.approx(1)
    score[1:4] = 0.9  # The second place goes to three customers, of whom two churn.
    assert top_decile_lift(y, score) == pytest.approx(((1 + 2 / 3) / 2) / 0.2)
    np.testing.assert_allclose(np.array(gains_curve(y, score))[:, 2], [0.2, 0.75, 0.9])
    np.testing.assert_allclose(np.array(lift_curve(y, score))[:, 1], [0.2, 3.75, 0.9])


@pytest.mark.parametrize("shift", [0, 10, 50])
def test_equal_scores_have_a_lift_of_one(shift):
    y = np.roll(np.arange(100) < 10, shift)
    assert top_decile_lift(y, np.full(100, 0.3)) == pytest.approx(1)


@pytest.mark.parametrize(("share", "threshold"), [(0, np.inf), (0.25, 9), (0.6, 5), (1, 1)])
def test_classification_threshold_keeps_ties_together(share, threshold):
    assert classification_threshold(list("abab"), [5, 9, 1, 5], share) == threshold


@pytest.mark.parametrize(
    "metric", [gains_curve, h_measure, lift_curve, lift_score, top_decile_lift]
)
def test_ranking_metrics_refuse_hard_labels(metric):
    with pytest.raises(ValueError, match="hard labels"):
        metric([0, 1, 1, 0], [0, 1, 0, 0])


@pytest.mark.parametrize("metric", [*MAX_PROFIT, auepc_score, mpc_score.optimal_rate])
def test_hard_labels_are_told_from_scores_by_dtype(metric):
    y = [1, 0, 1, 0]
    for labels in ([1, 1, 0, 0], [True] * 4, ["a", "b", "a", "a"]):
        with pytest.raises(ValueError, match="profit_score"):
            metric(y, labels, clv=200)
    assert metric(y, [1.0, 1.0, 1.0, 0.0], clv=200) == metric(y, [0.7, 0.7, 0.7, 0.2], clv=200)
    assert metric(y, [4, 3, 2, 1], clv=200) == metric(y, [0.4, 0.3, 0.2, 0.1], clv=200)


def test_profit_score_takes_classes_or_a_mask_and_nothing_else():
    y = ["go", "stay", "go", "stay"]
    for decisions in (["go", "go", "stay", "stay"], [True, True, False, False], [1, 1, 0, 0]):
        assert profit_score(y, decisions, pos_label="go") == (56 - 11) / 4
    for decisions, message in [
        ([0.9, 0.2, 0.1, 0.1], "yes/no"),
        (["Yes", "No", "No", "No"], "the classes are"),
        (["go"], "1 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            profit_score(y, decisions, pos_label="go")


@pytest.mark.parametrize(
    ("metric", "name", "value"),
    [
        *((m, "clv", v) for m in WITH_CLV for v in (None, -1, [1, 2], [1, np.nan, 3], "a")),
        *((m, "contact_cost", -1) for m in WITH_CLV),
        *((m, "sample_weight", [1, -1, 1]) for m in WITH_CLV),
        (mpc_score, "accept_rate", 30),
        (mpc_score, "incentive_cost", np.nan),
        (empc_score, "incentive_cost", -1),
        (empc_score, "alpha", 0),
        (empb_score, "beta", -1),
        (empb_score, "incentive_fraction", 5),
        (h_measure, "alpha", np.inf),
        (lift_score, "fraction", 0),
        (classification_threshold, "customer_threshold", 10),
    ],
)
def test_impossible_settings_are_named(metric, name, value):
    params = {"clv": 100} if metric in WITH_CLV else {}
    with pytest.raises(ValueError, match=name):
        metric([0, 1, 1], [0.1, 0.5, 0.9], **params | {name: value})


@pytest.mark.parametrize(
    ("metric", "y", "score", "message"),
    [
        (empc_score, ["a", "b"], [0.1, 0.2], "pos_label"),
        (empc_score, [1, 2], [0.1, 0.2], "pos_label"),
        (empc_score, [0, 1, 2], [0.1, 0.2, 0.3], "binary"),
        (empc_score, [0, 1], [0.1, np.nan], "y_score has 1 NaN"),
        (empc_score, [0, 1], [0.1], "2 rows"),
        (empc_score, [0, 1], [[0.1, 0.9], [0.2, 0.8]], "churn column"),
        (empb_score, [0, 1], [0.1, 0.2], "clv is required"),
        (expected_cost_loss_churn, [0, 1], [0.2, -2.0], "probabilities .* -2.0 in row 1"),
        (top_decile_lift, [0, 0], [0.1, 0.2], "no churners"),
        (h_measure, [1, 1], [0.1, 0.2], "one class"),
    ],
)
def test_bad_rows_are_named(metric, y, score, message):
    with pytest.raises(ValueError, match=message):
        metric(y, score)


@pytest.mark.parametrize("function", [*WITH_CLV, *OPTIMA])
def test_metrics_pickle_by_public_name(function):
    assert not re.search(rb"hetens[.\w]*\._", pickle.dumps(function))
    assert pickle.loads(pickle.dumps(function)) is function
