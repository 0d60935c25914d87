import csv
import io
import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from hetens import HeterogeneousEnsembleClassifier
from hetens.campaign import Offer, campaign_profit, plan_campaign
from hetens.datasets import make_churn
from tests.spies import make_data


class Oracle:
    """Its one column is the probability of churn."""

    classes_ = np.array([0, 1])

    def predict_proba(self, X):
        p = np.asarray(X, dtype=float).reshape(-1)
        return np.column_stack([1 - p, p])


def plan(p, clv, offer=None, **options):
    return plan_campaign(Oracle(), p, offer or Offer(), clv=clv, **options)


def draw(seed, n):
    """Customers and an offer. Every other seed has many ties, every third a fixed incentive."""
    rng = np.random.default_rng(seed)
    p, clv = rng.random(n), rng.gamma(2, 200, n)
    if seed % 2:
        p, clv = p.round(1), clv.round(-2)
    form = {"incentive_fraction": 0.07} if seed % 3 else {"incentive_cost": 12.3}
    return rng, p, clv, Offer(**form, contact_cost=rng.choice([0, 0.1, 15]))


def test_a_case_worked_on_paper():
    X = pd.Series([0.9, 0.5, 0.1, 0.5], index=["d", "a", "c", "b"])
    offer = Offer(incentive_fraction=0.1, contact_cost=5, accept_rate=0.5)
    result = plan(X, [10, 100, 1000, 400], offer)
    assert result.table.index.equals(X.index)
    assert_allclose(result.table["expected_gain"], [-1.05, 12.5, -50, 65])
    assert result.table["rank"].tolist() == [3, 2, 4, 1]
    assert result.table["contact"].tolist() == [False, True, False, True]
    assert result.contacts["clv"].tolist() == [400, 100]
    assert result.totals == pytest.approx(
        {
            "n_customers": 4,
            "n_contacts": 2,
            "n_control": 0,
            "expected_profit": 77.5,
            "expected_spend": 12.5 + 35,
            "max_spend": 15 + 45,
        }
    )
    assert "expected_profit=77.5" in repr(result)


def test_the_forecast_agrees_with_a_simulated_campaign():
    X, y, clv, p = make_churn(24000, return_probability=True, random_state=0)
    model = HeterogeneousEnsembleClassifier("fast", cv=3, random_state=0).fit(X[:4000], y[:4000])
    X, y, clv, p = X[4000:], y[4000:] == 1, clv[4000:], p[4000:]
    offer = Offer(incentive_fraction=0.05, contact_cost=5)
    takes = ~y | (np.random.default_rng(0).random(len(y)) < 0.3)
    spend = 5 + 0.05 * clv * takes
    profit = clv * (y & takes) - spend
    for (source, table), budget in product([(Oracle(), p), (model, X)], [None, 40000]):
        result = plan_campaign(source, table, offer, clv=clv, budget=budget)
        contact = result.table["contact"].to_numpy()
        noise = profit[contact].std() * np.sqrt(contact.sum())
        assert 3 * noise < 0.25 * result.expected_profit
        assert abs(profit[contact].sum() - result.expected_profit) < 3 * noise
        assert spend[contact].sum() == pytest.approx(result.expected_spend, rel=0.03)
        assert spend[contact].sum() <= result.max_spend <= (budget or np.inf)


@pytest.mark.parametrize("seed", range(30))
def test_limits_are_never_exceeded_and_nobody_else_fits(seed):
    rng, p, clv, offer = draw(seed, 200)
    budget, most = rng.uniform(0, 3000), rng.choice([None, 0, 7, 60])
    worst = offer.contact_cost + (offer.incentive_cost or 0) + (offer.incentive_fraction or 0) * clv
    expected = worst - (worst - offer.contact_cost) * p * 0.7
    for basis, cost in [("worst_case", worst), ("expected", expected)]:
        result = plan(p, clv, offer, budget=budget, max_contacts=most, budget_basis=basis)
        contact, pays = result.table["contact"], result.table["expected_gain"] > 0
        assert cost[contact].sum() <= budget
        assert most is None or contact.sum() <= most
        assert pays[contact].all()
        assert contact.sum() == most or (cost[pays & ~contact] > budget - cost[contact].sum()).all()


@pytest.mark.parametrize("cost", [0.1, 0.7, 1.1, 12.3])
def test_a_budget_that_just_fits_is_not_exceeded_by_rounding(cost):
    for n in range(1, 40):
        offer, budget = Offer(incentive_cost=0, contact_cost=cost), round(n * cost, 1)
        result = plan(np.full(50, 0.9), 200, offer, budget=budget)
        assert result.max_spend <= budget
        assert result.n_contacts >= n - 1
    assert plan(np.full(50, 0.9), 200, budget=110).n_contacts == 10


@pytest.mark.parametrize("seed", range(18))
def test_against_every_possible_list(seed):
    rng, p, clv, offer = draw(seed, 11)
    lists = np.array(list(product([0, 1], repeat=11)))
    table = plan(p, clv, offer).table
    profits, costs = lists @ table["expected_gain"], lists @ table["max_spend"]
    best = profits[lists.sum(axis=1) <= 3].max()
    assert plan(p, clv, offer, max_contacts=3).expected_profit == pytest.approx(best)
    budget = rng.uniform(30, 150)
    shortfall = profits[costs <= budget].max() - plan(p, clv, offer, budget=budget).expected_profit
    assert -1e-9 < shortfall < (table["expected_gain"].max() if seed % 3 else 1e-9)


def test_a_budget_goes_to_many_cheap_contacts_or_to_one_dear_one():
    offer = Offer(incentive_fraction=0.1, contact_cost=0, accept_rate=1)
    many = plan([0.3, 0.9, 0.9, 0.9, 0.9], [400, 100, 100, 100, 100], offer, budget=40)
    assert many.table["contact"].tolist() == [False, True, True, True, True]
    one = plan([0.8, 0.9], [400, 100], offer, budget=40)
    assert one.table["contact"].tolist() == [True, False]


@pytest.mark.parametrize("seed", range(12))
def test_the_metric_values_the_plans_own_list(seed):
    rng, p, clv, offer = draw(2 * seed, 100)
    y, limits = rng.random(100) < p, {"budget": rng.uniform(0, 900), "max_contacts": 25}
    contact = plan(p, clv, offer, **limits).table["contact"]
    expected = offer.gain(y, clv)[contact].sum() / 100
    assert campaign_profit(y, p, offer=offer, clv=clv, **limits) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(12))
def test_the_metric_ignores_order_names_and_how_repeats_are_written(seed):
    rng, p, clv, offer = draw(seed, 60)
    y, counts = rng.random(60) < p, rng.integers(0, 4, 60)
    options = {"offer": offer, "budget": rng.uniform(50, 900), "max_contacts": 20}
    rows = rng.permutation(np.repeat(np.arange(60), counts))
    named = np.where(y, "attrited", "existing")[rows]
    assert campaign_profit(y, p, clv=clv, sample_weight=counts, **options) == pytest.approx(
        campaign_profit(named, p[rows], clv=clv[rows], pos_label="attrited", **options)
    )


def test_ties_go_to_the_earlier_row():
    result = plan([0.5, 0.9, 0.5, 0.5], 200, max_contacts=3)
    assert result.table["contact"].tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "options",
    [{"offer": Offer(contact_cost=1e6)}, {"offer": Offer(accept_rate=0)}, {"budget": 0}],
)
def test_a_campaign_that_cannot_pay_contacts_nobody(options):
    result = plan([0.2, 1.0], 200, control_fraction=0.5, **options)
    assert list(result.totals.values()) == [2, 0, 0, 0, 0, 0]
    assert result.contacts.empty


def test_the_control_group_is_a_seeded_sample_of_the_chosen():
    _, p, clv, offer = draw(0, 4000)
    chosen = plan(p, clv, offer, max_contacts=2000).table["contact"]
    first, again, other = (
        plan(p, clv, offer, max_contacts=2000, control_fraction=0.2, **seed)
        for seed in ({}, {}, {"random_state": 1})
    )
    table = first.table
    assert (first.n_contacts, first.n_control) == (1600, 400)
    assert_array_equal(table["contact"] | table["control"], chosen)
    assert table.equals(again.table)
    assert not table.equals(other.table)
    assert table["rank"][table["control"]].mean() == pytest.approx(1000, rel=0.1)
    assert first.expected_profit == pytest.approx(table["expected_gain"][table["contact"]].sum())


def test_the_churn_column_is_found_and_never_guessed():
    X, y = make_data()
    named = np.where(y, "attrited", "existing")
    expected = plan_campaign(LogisticRegression().fit(X, y), X, Offer(), clv=200).table
    model = LogisticRegression().fit(X, named)
    with pytest.raises(ValueError, match="pos_label"):
        plan_campaign(model, X, Offer(), clv=200)
    table = plan_campaign(model, X, Offer(), clv=200, pos_label="attrited").table
    assert_allclose(table["probability"], expected["probability"], atol=1e-6)
    ensemble = HeterogeneousEnsembleClassifier([LogisticRegression()], pos_label="attrited", cv=2)
    search = GridSearchCV(make_pipeline(ensemble), {}, cv=2).fit(X, named)
    table = plan_campaign(search, X, Offer(), clv=200).table
    assert_array_equal(table["probability"], search.predict_proba(X)[:, 0])


@pytest.mark.parametrize("container", [np.ndarray.tolist, sparse.csr_array, pl.DataFrame])
def test_rows_without_an_index_are_numbered(container):
    X, y = make_data()
    model = LogisticRegression().fit(container(X), y)
    assert plan_campaign(model, container(X), Offer(), clv=9).table.index.equals(pd.RangeIndex(400))


def test_a_clv_in_another_order_is_refused():
    X = pd.Series([0.5, 0.5], index=["a", "b"])
    for index in (["b", "a"], ["a", "c"]):
        with pytest.raises(ValueError, match=r"clv\.loc"):
            plan(X, pd.Series([1, 2], index=index))
    with pytest.raises(ValueError, match=r"clv\.loc"):
        plan(X.set_axis([1, 0]), pd.Series([1, 2]))
    assert plan(X, pd.Series([1, 2])).table["clv"].to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("clv", None),
        ("clv", [1, 2, 3]),
        ("clv", [1, np.nan]),
        ("clv", -1),
        ("budget", -1),
        ("budget", np.nan),
        ("budget", "100"),
        ("max_contacts", -1),
        ("max_contacts", 0.1),
        ("budget_basis", "mean"),
        ("control_fraction", 1),
        ("control_fraction", -0.1),
        ("pos_label", "Yes"),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        plan([0.5, 0.5], **{"clv": 200, name: value})


@pytest.mark.parametrize(
    "economics",
    [
        {"accept_rate": 1.1},
        {"accept_rate": None},
        {"contact_cost": -1},
        {"incentive_cost": np.inf},
        {"incentive_fraction": 5},
        {"incentive_cost": 5, "incentive_fraction": 0.1},
    ],
)
def test_impossible_offers_are_named(economics):
    with pytest.raises(ValueError, match=next(iter(economics))):
        Offer(**economics)


def test_models_that_cannot_plan():
    X, y = make_data()
    for model, error, message in [
        (LogisticRegression(), NotFittedError, "not fitted"),
        (y, TypeError, "fitted classifier"),
        (RidgeClassifier().fit(X, y), ValueError, "CalibratedClassifierCV"),
        (LogisticRegression().fit(X, np.arange(400) % 3), ValueError, "binary"),
    ]:
        with pytest.raises(error, match=message):
            plan_campaign(model, X, Offer(), clv=200)
    with pytest.raises(ValueError, match="NaN"):
        plan([np.nan], 200)
    with pytest.raises(TypeError, match="must be an Offer"):
        plan([0.5], 200, {"contact_cost": 1})


NAMES = ["=1+1", "+1", "-1", "@a", "\t=1", " =2", "../a", 'a;"b"']
SAFE = [f"'{name}" for name in NAMES[:6]] + NAMES[6:]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(NAMES, name="=id"),
        pd.CategoricalIndex(NAMES, name="=id"),
        pd.MultiIndex.from_arrays([NAMES, range(-8, 0)], names=["=id", None]),
    ],
)
def test_an_export_holds_no_formula(index):
    result = plan(pd.Series(0.01, index=index), 200)
    header, *rows = csv.reader(io.StringIO(result.to_csv()))
    assert [header[0], *(row[0] for row in rows)] == ["'=id", *SAFE]
    assert float(rows[0][header.index("expected_gain")]) == pytest.approx(-10.33)
    assert result.table.index.equals(index)
    result.table["=note"] = "=2"
    header, *rows = csv.reader(io.StringIO(result.to_csv()))
    assert (header[-1], rows[0][-1]) == ("'=note", "'=2")


def test_a_plan_survives_a_file_and_a_pickle(tmp_path):
    result = plan(pd.Series([0.1, 0.9], index=["007", "x"]), 200)
    result.to_csv(tmp_path / "plan.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "plan.csv", index_col=0), result.table, check_dtype=False
    )
    payload = pickle.dumps(result)
    assert b"hetens.campaign._" not in payload
    assert pickle.loads(payload).totals == result.totals
