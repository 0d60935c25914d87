"""One customer, from the plan to its outcomes."""

import warnings
from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.campaign import CampaignScorer, Offer, evaluate_campaign, plan_campaign
from hetens.exceptions import DataWarning
from hetens.plots import ProfitCurveDisplay
from hetens.preprocessing import TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore:The outcomes are matched by row")

N = 300
rng = np.random.default_rng(0)
RISK, FEE = rng.uniform(0.2, 0.8, N).round(1), rng.normal(50, 10, N)
RISK[[0, -1]] = 0  # never chosen, so labels that are off by one still cover the chosen
LEFT, BAND, SHUFFLE = rng.random(N) < RISK, rng.choice(["a", "b"], N), rng.permutation(N)
IDS = {
    "from_one": np.arange(1, N + 1),
    "shuffled": rng.permutation(N),
    "text": np.array([f"=C{i}" for i in range(N)]),
    "padded": np.array([f"{i + 1:05}" for i in range(N)]),
}


def table_of(ids, **options):
    return pd.DataFrame({"customer_id": ids, "fee": FEE}, **options)


def plan(X, risk=RISK, offer=None, **options):
    defaults = {"clv": 200, "control_fraction": 0.3, "max_contacts": 200}
    return plan_campaign(risk, X, offer or Offer(), **defaults | options)


def measure(table, left, by=None):
    found = evaluate_campaign(table, left, Offer(), by=by)
    return found[["churn_contacts", "churn_control"]].to_numpy().round(9).tolist()


def by_hand(table):
    arms = table["contact"].to_numpy(), table["control"].to_numpy()
    segments = BAND == "a", BAND == "b", True
    return [[LEFT[arm & rows].mean().round(9) for arm in arms] for rows in segments]


@pytest.mark.parametrize(
    "container",
    [
        lambda X: X,
        lambda X: X.astype({"customer_id": float}),
        lambda X: X.astype({"customer_id": str}),
        lambda X: X.astype({"customer_id": "category"}),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.set_index("customer_id"),
        lambda X: X.assign(shop="x").set_index(["shop", "customer_id"]),
        lambda X: X.to_dict("records"),
        lambda X: pa.Table.from_pandas(X).to_reader(),
        pl.from_pandas,
    ],
)
def test_the_arms_follow_the_id_in_any_container_type_and_order(container):
    ids = IDS["from_one"]
    expected = plan(None, pd.Series(RISK, ids)).table
    made = plan(container(table_of(ids).iloc[SHUFFLE].reset_index(drop=True)), RISK[SHUFFLE])
    found = made.table.reset_index().astype({"customer_id": int}).set_index("customer_id")
    assert_array_equal(found.loc[ids, ["contact", "control"]], expected[["contact", "control"]])
    assert made.profit_by_budget([1e9])["expected_profit"].item() == pytest.approx(
        made.expected_profit
    )


def test_the_draw_of_an_indexed_table_is_that_of_earlier_releases():
    made = plan(table_of(IDS["padded"]).set_index("customer_id"), max_contacts=None)
    chosen = made.table.query("contact | control")
    lots = pd.util.hash_array(
        chosen.index.to_numpy(object), hash_key=f"{made.settings['draw']['seed']:016}"
    )
    assert lots[chosen["control"]].max() < lots[chosen["contact"]].min()
    old = replace(made, settings={key: made.settings[key] for key in ("limits", "draw")})
    assert old.profit_by_budget([500]).equals(made.profit_by_budget([500]))


def test_the_id_of_an_array_or_of_a_name_that_the_plan_uses():
    codes = [f"C-{i:05}" for i in range(N)]
    assert plan(table_of(codes).to_numpy()).table[0].tolist() == codes
    mail = [f"c{i}@example.org" for i in range(N)]
    table = plan(pd.DataFrame({"contact": mail, "fee": FEE})).table
    assert table["contact_id"].tolist() == mail
    left = pd.Series(LEFT, pd.Index(mail, name="contact"))[::-1]
    assert measure(table, left, BAND) == by_hand(table)


@pytest.mark.parametrize("control_fraction", [0, 0.3])
def test_nobody_is_contacted_twice(control_fraction):
    X, halves = table_of(IDS["text"]), np.arange(N) % (N // 2)
    twice = table_of(IDS["text"][halves])
    for table, message in [
        (twice, "'customer_id' has the customer '=C0'.*latest snapshot"),
        (pl.from_pandas(twice), "'customer_id' has"),
        (twice.set_index("customer_id"), "'=C0' more than once"),
        (X[["fee"]].set_axis(IDS["text"][halves]), "'=C0' more than once"),
    ]:
        with pytest.raises(ValueError, match=message):
            plan(table, control_fraction=control_fraction)
    stacked = plan(X.set_axis(halves), control_fraction=control_fraction).table
    assert_array_equal(stacked["contact"], plan(X, control_fraction=control_fraction).table.contact)


def test_repeated_row_numbers_matter_only_to_a_draw_or_a_match():
    X = table_of(IDS["text"]).set_axis(np.arange(N) % (N // 2))
    assert plan(X[["fee"]], control_fraction=0).n_contacts == 200
    with pytest.raises(ValueError, match="reset_index"):
        plan(X[["fee"]])
    table = plan(X).table
    assert measure(table, pd.Series(LEFT, X.index), BAND) == by_hand(table)
    for by in (pd.Series(BAND), pd.Series(BAND[: N // 2]), pd.Series(BAND, X.index)[::-1]):
        with pytest.raises(ValueError, match=r"row numbers|several rows"):
            measure(table, LEFT, by)


@pytest.mark.parametrize("stand_in", [None, "GUEST"])
def test_anonymous_rows_are_separate_customers(stand_in):
    is_guest = np.arange(N) % 4 == 1
    ids = np.where(is_guest, stand_in, IDS["text"].astype(object))
    table = plan(table_of(ids), max_contacts=None).table
    assert 0.15 < table["control"][is_guest].mean() < 0.45
    left = pd.Series(LEFT, pd.Index(ids, name="customer_id"))
    assert measure(table, left, BAND) == measure(table, LEFT, BAND) == by_hand(table)
    for outcomes in (left[::-1], left[~left.index.duplicated()]):
        with pytest.raises(ValueError, match=r"no ID|several rows|more than once"):
            measure(table, outcomes)


def test_scores_and_curves_take_a_panel():
    X = table_of(IDS["text"][np.arange(N) % 100])
    model = Ensemble([LogisticRegression()], preprocessor=TableEncoder(), cv=2, random_state=0)
    options = {"scoring": CampaignScorer(Offer(), clv=200), "cv": GroupKFold(2)}
    assert (cross_val_score(model, X, LEFT, groups=X.customer_id, **options) > 0).all()
    rates = pd.Series(np.arange(100) / 100, pd.Index(IDS["text"][:100], name="customer_id"))
    by_id, by_row = (
        ProfitCurveDisplay.from_estimator(
            model.fit(X, LEFT), X, LEFT, offer=Offer(accept_rate=rate), clv=200
        )
        for rate in (rates[::-1], np.tile(rates, 3))
    )
    assert_array_equal(by_id.values, by_row.values)


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("index", [range(N), SHUFFLE + 1000])
@pytest.mark.parametrize(
    "keep",
    [
        lambda plan: plan.table,
        lambda plan: pd.read_csv(StringIO(plan.to_csv())),
        lambda plan: pd.read_csv(StringIO(plan.to_csv()), index_col=0).assign(note=FEE),
        lambda plan: plan.table[["customer_id", "contact", "control", "clv"]],
    ],
)
def test_a_series_goes_by_id_or_by_row(kind, index, keep):
    ids = pd.Index(IDS[kind], name="customer_id")
    made = plan(table_of(IDS[kind], index=index))
    table, expected = keep(made), by_hand(made.table)
    assert measure(table, pd.Series(LEFT, index), pd.Series(BAND, index)) == expected
    arrow = ids.astype(str).astype(pd.ArrowDtype(pa.string()))
    for labels in (ids, arrow, pd.MultiIndex.from_arrays([BAND, ids], names=["band", ids.name])):
        left, by = (pd.Series(values, labels).iloc[SHUFFLE] for values in (LEFT, BAND))
        assert measure(table, left, pd.Series(BAND, index)) == expected
        assert measure(table.query("contact | control")[::-1], left, by) == expected


@pytest.mark.parametrize("name", [None, "CustomerID"])
def test_any_other_series_goes_by_what_alone_fits(name):
    for kind, ids in IDS.items():
        table, left = plan(table_of(ids)).table, pd.Series(LEFT, pd.Index(ids, name=name))[::-1]
        if kind == "shuffled":
            with pytest.raises(ValueError, match=r"fits both.*rename_axis.'customer_id'"):
                measure(table, left)
        else:
            assert measure(table, left, pd.Series(BAND)[::-1]) == by_hand(table)
    table = plan(table_of(np.arange(N))).table
    assert measure(table, pd.Series(LEFT).rename_axis(name)[::-1], BAND) == by_hand(table)


def test_labels_that_only_happen_to_fit_are_refused():
    ids = IDS["from_one"]
    for X, left, message in [
        (table_of(ids, index=SHUFFLE + 1000), pd.Series(LEFT), "indexed by row numbers"),
        (table_of(SHUFFLE).set_index("customer_id"), pd.Series(LEFT), "indexed by row numbers"),
        (None, pd.Series(LEFT, pd.Index(ids, name="account")), "'account'.*row numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            measure(plan(X).table, left)
    chosen = plan(table_of(ids).set_index("customer_id")).table.query("contact | control")
    with pytest.raises(ValueError, match="indexed by row numbers"):
        measure(chosen, pd.Series(LEFT))
    with pytest.warns(DataWarning, match="by row number"):
        measure(plan(table_of(ids)).table, pd.Series(LEFT))
    with warnings.catch_warnings(action="error"):
        measure(plan(table_of(ids, index=SHUFFLE)).table, pd.Series(LEFT, SHUFFLE))


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_values_rates_and_probabilities_go_by_id_or_by_row(kind, container):
    X, ids = container(table_of(IDS[kind])), pd.Index(IDS[kind], name="customer_id")
    expected = plan(X, clv=5 * FEE, offer=Offer(accept_rate=FEE / 100)).table
    for give in (pd.Series, lambda values: pd.Series(values, ids).iloc[SHUFFLE]):
        found = plan(X, give(RISK), Offer(accept_rate=give(FEE / 100)), clv=give(5 * FEE))
        pd.testing.assert_frame_equal(found.table, expected)
    with pytest.raises(ValueError, match="clv has no value for 1 customer"):
        plan(X, clv=pd.Series(FEE, ids)[1:])
