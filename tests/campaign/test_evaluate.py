"""A campaign against its control group, and the next one's rates."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from scipy.stats.contingency import relative_risk

from hetens.campaign import Offer, evaluate_campaign, next_accept_rates, plan_campaign
from hetens.exceptions import DataWarning

OFFER = Offer(incentive_cost=20, contact_cost=5)


def trial(contacted, control):
    """A table and outcomes, from each arm's number of churners and size."""
    contact = np.repeat([True, False], [contacted[1], control[1]])
    churned = np.concatenate([np.arange(size) < left for left, size in (contacted, control)])
    return pd.DataFrame({"clv": 300, "contact": contact, "control": ~contact}), pd.Series(churned)


def run(rng, index, rates, offer=OFFER, **limits):
    """Plan for customers whose true acceptance `rates` are given, and see who leaves."""
    risk, clv = (
        pd.Series(rng.uniform(0.1, 0.7, len(index)), index),
        rng.lognormal(6, 0.7, len(index)),
    )
    plan = plan_campaign(risk, None, offer, clv=clv, **limits)
    chance = risk * (1 - rates * plan.table.contact)
    profit = ((risk - chance) * clv - 20 * (1 - chance) - 5)[plan.table.contact].sum()
    return plan, chance > rng.random(len(index)), profit


def test_newcombes_worked_example():
    # Newcombe (1998), Table II: 56/70 against 48/80.
    found = evaluate_campaign(*trial((48, 80), (56, 70)), OFFER).loc["all"]
    assert_allclose(
        found[["effect", "effect_low", "effect_high"]], [0.2, 0.0524, 0.3339], atol=5e-5
    )
    assert found.accept_rate == pytest.approx(0.25)
    assert found.profit == pytest.approx(80 * 0.2 * 300 - 32 * 20 - 80 * 5)


def test_a_harmful_campaign_agrees_with_scipy():
    found = evaluate_campaign(*trial((900, 3000), (250, 1000)), OFFER, level=0.9).loc["all"]
    low, high = relative_risk(900, 3000, 250, 1000).confidence_interval(0.9)
    assert_allclose(found[["accept_rate_low", "accept_rate_high"]], [1 - high, 1 - low], atol=0.002)
    assert found.effect_high < 0
    assert found.profit_high < 0


def test_arms_without_churners():
    found = evaluate_campaign(*trial((0, 100), (0, 50)), OFFER).loc["all"]
    assert found.filter(like="accept_rate").isna().all()
    assert found.effect_high == pytest.approx(binomtest(0, 50).proportion_ci(method="wilson").high)
    saved = evaluate_campaign(*trial((0, 100), (9, 50)), OFFER).loc["all"]
    assert 0.5 < saved.accept_rate_low < saved.accept_rate == saved.accept_rate_high == 1


def test_intervals_cover_the_truth_with_fifty_controls():
    rng, hits = np.random.default_rng(0), []
    for _ in range(150):
        plan, churned, profit = run(rng, range(600), 0.3, max_contacts=250, control_fraction=0.2)
        found = evaluate_campaign(plan, churned, OFFER).loc["all"]
        truth = {
            "effect": 0.3 * plan.contacts.probability.mean(),
            "accept_rate": 0.3,
            "profit": profit,
        }
        hits.append([found[f"{k}_low"] <= v <= found[f"{k}_high"] for k, v in truth.items()])
    assert (np.mean(hits, axis=0) >= 0.9).all()


@pytest.mark.parametrize("index_col", [0, None])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"{i:05}" for i in range(400)], name="id"),
        pd.Index([f"=c{i}" for i in range(400)]),
        pd.Index(np.random.default_rng(0).permutation(400)),
    ],
)
def test_the_csv_gives_the_tables_result(index, index_col):
    plan, churned, _ = run(np.random.default_rng(0), index, 0.3, control_fraction=0.3)
    segment = pd.Series(np.arange(400) % 2, index)
    expected = evaluate_campaign(plan.table, churned, OFFER, by=segment)
    saved = pd.read_csv(StringIO(plan.to_csv()), index_col=index_col).sort_values("rank")
    words = churned.map({True: "Yes", False: "No"})[::-1]
    found = evaluate_campaign(saved, words, OFFER, by=segment.sort_index(), pos_label="Yes")
    pd.testing.assert_frame_equal(found, expected)
    assert found.index.tolist() == [0, 1, "all"]


def test_columns_joined_in_front_are_not_taken_for_the_labels():
    plan, churned, _ = run(np.random.default_rng(0), range(400), 0.3, control_fraction=0.3)
    X = pd.DataFrame({"region": np.arange(400) % 2, "fee": np.arange(400) / 7})
    expected = evaluate_campaign(plan, churned, OFFER, by=X.region)
    for own in (X, X[["region"]], X[["fee"]]):
        found = evaluate_campaign(own.join(plan.table), churned, OFFER, by=X.region)
        pd.testing.assert_frame_equal(found, expected)


def test_ids_in_a_column_go_into_the_plan_and_match_the_outcomes():
    X = pd.DataFrame({"customer_id": [f"C{i * 7 % 400}" for i in range(400)]})
    risk = np.random.default_rng(0).uniform(0.2, 0.8, 400)
    plan = plan_campaign(risk, X, OFFER, clv=500, control_fraction=0.3)
    left = pd.Series(risk > 0.5 + 0.2 * plan.table.contact)
    with pytest.warns(DataWarning, match="set_index.'customer_id'"):
        expected = evaluate_campaign(plan, left, OFFER)
    by_id = left.set_axis(X.customer_id).sort_index()
    saved = pd.read_csv(StringIO(plan.to_csv() + "," * 9)).sort_values("rank")
    merged = saved.merge(by_id.rename("left").reset_index())
    for table, outcomes in [
        (plan, by_id),
        (saved, by_id.rename_axis(None)),
        (merged, merged.left),
        (merged, "left"),
    ]:
        pd.testing.assert_frame_equal(evaluate_campaign(table, outcomes, OFFER), expected)


def test_arms_that_are_no_longer_alike_or_outcomes_by_row_number_are_refused():
    index = pd.RangeIndex(1, 1001, name="id")
    plan, churned, _ = run(np.random.default_rng(0), index, 0, control_fraction=0.2)
    reached = plan.table["rank"] <= 300
    with pytest.raises(ValueError, match="same rank"):
        evaluate_campaign(plan.table.assign(contact=plan.table.contact & reached), churned, OFFER)
    assert evaluate_campaign(plan.table[reached], churned, OFFER).n_contacts["all"] < 300
    with pytest.raises(ValueError, match="indexed by row numbers"):
        evaluate_campaign(plan, churned.reset_index(drop=True), OFFER)


def test_next_rates_need_a_whole_evaluation_with_some_churners():
    table, churned = trial((30, 200), (40, 100))
    result = evaluate_campaign(table, churned, OFFER, by=np.resize(["a", "b", "c"], 300))
    rates = next_accept_rates(result)
    assert_allclose(next_accept_rates(result[::-1])[::-1], rates)
    with pytest.raises(ValueError, match="every row"):
        next_accept_rates(result[1:])
    with pytest.raises(ValueError, match="too few"):
        next_accept_rates(evaluate_campaign(*trial((0, 9), (1, 1)), OFFER))


def test_bad_input_is_named():
    table, churned = trial((5, 20), (5, 20))
    for arguments, options, message in [
        ((table.assign(control=False), churned), {}, "no control group"),
        ((table, churned[churned]), {}, "missing the outcomes of 30"),
        ((table, churned.astype(float).mask(churned.index == 3)), {}, "such as 3"),
        ((table, churned), {"by": table.contact}, r"empty arm.*\[False, True\]"),
        ((table.assign(contact=False), churned), {}, "empty arm"),
        ((table, churned), {"by": "region"}, "no column 'region'"),
        ((table, pd.concat([churned, churned])), {}, "several rows"),
        ((table, churned.map({True: "a", False: "b"})), {}, "pos_label"),
        ((table.assign(contact="yes"), churned), {}, "only True and False"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate_campaign(*arguments, OFFER, **options)


def test_rates_shrink_as_far_as_the_evidence_is_weak():
    rng = np.random.default_rng(0)
    segment = pd.Series(np.repeat(["keen", "cold", "few"], [6000, 6000, 60]))
    truth = segment.map({"keen": 0.5, "cold": 0.05, "few": 0.3})
    result = evaluate_campaign(
        *run(rng, segment.index, truth, control_fraction=0.4)[:2], OFFER, by=segment
    )
    rates, raw, overall = (
        next_accept_rates(result),
        result.accept_rate[:-1],
        result.accept_rate["all"],
    )
    kept = (rates - overall) / (raw - overall)
    assert 0 < kept["few"] < 0.8 < kept["keen"] <= 1
    found = next_accept_rates(result, pd.Series({"Ada": "Keen ", "Ben": "new"}))
    assert found.to_dict() == {"Ada": rates["keen"], "Ben": overall}

    alike = pd.Series(np.arange(6000) % 20)
    result = evaluate_campaign(
        *run(rng, alike.index, 0.3, control_fraction=0.4)[:2], OFFER, by=alike
    )
    assert next_accept_rates(result).std() < result.accept_rate.std() / 2


def test_the_second_campaign_earns_more():
    segment = pd.Series(np.arange(9000) % 3)
    truth, limits = (
        segment.map({0: 0.46, 1: 0.07, 2: -0.1}),
        {"max_contacts": 2500, "control_fraction": 0.2},
    )
    plan, churned, first = run(np.random.default_rng(0), segment.index, truth, **limits)
    rates = next_accept_rates(evaluate_campaign(plan.table, churned, OFFER, by=segment), segment)
    offer = Offer(**OFFER.params | {"accept_rate": rates})
    assert run(np.random.default_rng(1), segment.index, truth, offer, **limits)[2] > 1.5 * first
