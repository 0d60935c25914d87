"""A plan's interval, its control group, and the questions that finance asks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import chi2_contingency
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.campaign import CampaignScorer, Offer, plan_campaign
from hetens.metrics import profit_score
from hetens.plots import (
    AcceptRateDisplay,
    BudgetDisplay,
    DetectableEffectDisplay,
    ProfitCurveDisplay,
)

OFFER = Offer(incentive_cost=20, contact_cost=5)


def customers(n, rng):
    X = pd.DataFrame(rng.normal(size=(n, 3)), [f"c{i}" for i in range(n)], ["calls", "=fee", "age"])
    risk = expit(X.calls + 0.5 * X["=fee"] - 1.5).to_numpy()
    return X, (rng.random(n) < risk).astype(int), rng.lognormal(5.5, 0.6, n)


def ensemble(**params):
    options = {"cv": 2, "calibrator": "sigmoid", "selector": "avgs", "random_state": 0}
    return Ensemble([LogisticRegression()], **options | params)


X, y, CLV = customers(3000, np.random.default_rng(0))
MODEL = ensemble().fit(X, y)


def test_the_interval_covers_the_profit_that_arrives():
    hits, by_chance_alone = [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        model = ensemble().fit(*customers(300, rng)[:2]).prune()
        base, churned, clv = customers(6000, rng)
        plan = plan_campaign(model, base, OFFER, clv=clv, max_contacts=1500)
        stays = (churned == 0) | (rng.random(6000) < 0.3)
        profit = (churned * stays * clv - 20 * stays - 5)[plan.table.contact].sum()
        low, high = plan.interval()
        hits.append(low <= profit <= high)
        by_chance_alone.append(abs(profit - plan.expected_profit) < (high - low) / 4)
    assert np.mean(hits) >= 0.8
    assert np.mean(by_chance_alone) < 0.8  # half the width would not do


def test_an_unsure_rate_adds_its_own_spread():
    sure, unsure = (plan_campaign(MODEL, X, Offer(accept_rate_sd=sd), clv=CLV) for sd in (0, 0.1))
    stake = sure.contacts.probability @ (sure.contacts.clv - 10)
    halves = [np.ptp(plan.interval(0.95)) / 2 for plan in (sure, unsure)]
    assert halves[1] == pytest.approx(np.hypot(halves[0], 1.96 * 0.1 * stake), rel=1e-3)


def test_another_model_needs_labelled_rows_and_its_bias_is_covered():
    truth = expit(X.calls + 0.5 * X["=fee"] - 1.5)
    plan = plan_campaign(truth**0.5, None, OFFER, clv=CLV)
    for given in ({}, {"y_true": y}):
        with pytest.raises(ValueError, match="y_true and y_proba"):
            plan.interval(**given)
    past, churned, _ = customers(3000, np.random.default_rng(1))
    low, high = plan.interval(
        y_true=churned, y_proba=expit(past.calls + 0.5 * past["=fee"] - 1.5) ** 0.5
    )
    real = OFFER.gain(truth, CLV)[plan.table.contact].sum()
    assert low < real < 0.6 * plan.expected_profit < high


def test_naming_the_other_class_gives_its_own_interval():
    labels = np.where(y, "churn", "stay")
    named, unnamed = (ensemble(pos_label=label).fit(X, labels) for label in ("churn", None))
    found = [plan_campaign(m, X, OFFER, clv=CLV, pos_label="churn") for m in (named, unnamed)]
    assert_allclose(found[0].interval(), found[1].interval(), rtol=0.02)


@pytest.mark.parametrize("tied", [False, True])
def test_the_arms_follow_the_label_and_the_seed(tied):
    model = DecisionTreeClassifier(max_depth=2).fit(X, y) if tied else MODEL

    def arms(table, **options):
        limits = {"max_contacts": 500, "control_fraction": 0.2}
        plan = plan_campaign(model, table, OFFER, clv=500, **limits | options).table
        return set(plan.index[plan.control]), set(plan.index[plan.contact])

    control, contact = arms(X)
    assert (len(control), len(contact)) == (100, 400)
    assert arms(X.sample(frac=1, random_state=0)) == (control, contact)
    assert len(arms(X.drop(min(contact)))[1] & control) <= 1
    assert len(arms(X, random_state=1)[0] & control) < 40
    with pytest.raises(ValueError, match="'c0' more than once"):
        arms(pd.concat([X, X]))


def test_the_draw_is_fair_to_low_and_high_labels():
    plan = plan_campaign(
        np.full(20_000, 0.5), None, OFFER, clv=500, control_fraction=0.3, max_contacts=9000
    )
    chosen = plan.table.query("contact | control")
    for part in (chosen.index % 10, chosen.index // 2000):
        assert chi2_contingency(pd.crosstab(part, chosen.control.to_numpy())).pvalue > 0.001


def test_weights_that_only_balance_the_classes_are_undone():
    balanced = make_pipeline(ensemble()).fit(
        X[:2500],
        y[:2500],
        heterogeneousensembleclassifier__sample_weight=compute_sample_weight("balanced", y)[:2500],
    )
    plain, found = (plan_campaign(m, X, OFFER, clv=CLV) for m in (MODEL, balanced))
    assert found.expected_profit == pytest.approx(plain.expected_profit, rel=0.1)
    assert_allclose(found.interval(), plain.interval(), rtol=0.1)
    earned = profit_score(y, found.table.contact, clv=CLV, **OFFER.params)
    assert CampaignScorer(OFFER)(balanced, X, y, clv=CLV) == pytest.approx(earned)
    population = ensemble().fit(X, y, sample_weight=np.where(y, 1, 3))
    assert_allclose(
        plan_campaign(population, X, OFFER, clv=1).table.probability,
        population.predict_proba(X)[:, 1],
    )


@pytest.mark.parametrize("weights", ["balanced", {1: 5}])
def test_a_model_with_class_weights_must_be_calibrated(weights):
    member = LogisticRegression(class_weight=weights)
    with pytest.raises(ValueError, match=r"class_weight.*calibrate"):
        plan_campaign(make_pipeline(member).fit(X, y), X, OFFER, clv=CLV)
    plan = plan_campaign(CalibratedClassifierCV(member).fit(X, y), X, OFFER, clv=CLV)
    assert plan.table.probability.mean() == pytest.approx(y.mean(), abs=0.01)


def test_an_offer_that_differs_by_customer():
    risk = pd.Series([0.5, 0.5, 0.5], ["a", "b", "c"])
    rates = pd.Series({"c": -0.2, "other": 1, "a": 0.4, "b": 0.01})
    offer = Offer(accept_rate=rates, incentive_cost=[10, 20, 30], contact_cost=2)
    table = plan_campaign(risk, offer, clv=1000).table
    gains = [0.2 * 990 - 5 - 2, 0.005 * 980 - 10 - 2, -0.1 * 1000 - 15 - 2]
    assert_allclose(table.expected_gain, gains)
    assert_allclose(table.expected_spend, [2 + 7, 2 + 10.1, 2 + 15])
    assert table.contact.to_dict() == {"a": True, "b": False, "c": False}
    for call, message in [
        (lambda: plan_campaign(risk, Offer(accept_rate=rates[1:]), clv=1), "no value.*'c'"),
        (lambda: plan_campaign(risk, Offer(accept_rate=[0.1, 0.2]), clv=1), "3 rows"),
        (lambda: plan_campaign(risk, X[:3], OFFER, clv=1), "different indexes"),
        (lambda: plan_campaign(risk, Offer(accept_rate=rates[:1]), clv=1), "next_accept_rates"),
        (lambda: Offer(accept_rate=[0.1, -2]), "accept_rate"),
        (lambda: CampaignScorer(offer), "for each customer"),
        (lambda: profit_score([1, 0], [1, 1], accept_rate=-0.1), "accept_rate"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_each_budgets_row_is_the_plan_under_that_budget():
    def plan(budget):
        return plan_campaign(MODEL, X, OFFER, clv=CLV, budget=budget, control_fraction=0.1)

    display = BudgetDisplay.from_plan(plan(5000))
    for budget, row in display.table.loc[[0, 5000, display.table.index[-1]]].iterrows():
        own = plan(budget)
        assert_allclose(
            row, [own.n_contacts, own.expected_spend, own.expected_profit, *own.interval()]
        )
    assert display.table.expected_profit.iloc[-1] == pytest.approx(plan(None).expected_profit)
    assert display.ax_.lines[-1].get_xdata() == [5000]


def test_the_break_even_rate_earns_nothing():
    plan = plan_campaign(MODEL, X, OFFER, clv=CLV)
    at_break_even = Offer(**OFFER.params | {"accept_rate": plan.break_even_rate})
    assert at_break_even.gain(plan.contacts.probability, plan.contacts.clv).sum() == pytest.approx(
        0, abs=1e-6
    )
    row = AcceptRateDisplay.from_plan(plan).table.loc[0.3]
    assert_allclose(row, [plan.expected_profit, *plan.interval()])
    assert np.isnan(plan_campaign(MODEL, X, OFFER, clv=1).break_even_rate)


def test_the_smallest_effect_is_found_four_times_in_five():
    plan = plan_campaign(np.full(2000, 0.4), None, OFFER, clv=500, control_fraction=0.1)
    table = DetectableEffectDisplay.from_plan(plan).table
    assert table.index[table.planned].tolist() == [200]
    rng = np.random.default_rng(0)
    counts = rng.binomial([200, 1800], [0.4, 0.4 - table.effect[200]], (1000, 2))
    tests = [chi2_contingency([c, [200, 1800] - c], correction=False).pvalue for c in counts]
    assert np.mean(np.array(tests) < 0.05) == pytest.approx(0.8, abs=0.04)


def test_the_profit_curve_passes_through_the_plan():
    offer = Offer(
        incentive_cost=30, accept_rate=pd.Series(np.where(X.age > 0, 0.5, -0.1), X.index)[::-1]
    )
    plan = plan_campaign(MODEL, X, offer, clv=CLV)
    display = ProfitCurveDisplay.from_estimator(MODEL, X, y, offer=offer, clv=CLV)
    earned = plan.offer.gain(y, CLV)[plan.table.contact].sum() / len(y)
    assert np.interp(plan.n_contacts / len(y), display.fractions, display.values) == pytest.approx(
        earned
    )


def test_the_profit_curve_takes_only_an_offer_as_its_offer():
    with pytest.raises(TypeError, match="must be an Offer"):
        ProfitCurveDisplay.from_estimator(MODEL, X, y, offer={"contact_cost": 1}, clv=CLV)


def test_each_contact_gets_reasons_against_the_whole_base():
    plan = plan_campaign(MODEL, X, OFFER, clv=300, max_contacts=40, reasons=2)
    contacts = plan.contacts
    is_calls = contacts.reason_1 == [f"calls: {value:.4g}" for value in X.calls[contacts.index]]
    assert is_calls.mean() > 0.8
    # Against the contacts themselves, the effects would average 0.
    assert (contacts.reason_1_effect > 0.2).all()
    assert set(plan.table.reason_1[~plan.table.contact]) == {""}
    assert "\"'=fee: " in plan.to_csv()
