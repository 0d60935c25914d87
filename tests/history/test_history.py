"""Dates, contracts, warnings, and the way from a log to a contact list."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from hetens import HeterogeneousEnsembleClassifier
from hetens.campaign import Offer, plan_campaign
from hetens.datasets import make_events
from hetens.exceptions import DataWarning
from hetens.inspection import explain

pytestmark = pytest.mark.filterwarnings("error::hetens.exceptions.HetensWarning")

DAY = pd.Timedelta(days=1)
YEAR = pd.date_range("2024-01-01", "2024-12-31")


def steady(days, per_day=30):
    log = pd.DataFrame({"date": days.repeat(per_day), "amount": 1.0})
    return log.assign(customer_id=log.index % 97)


def test_from_a_log_to_a_contact_list(history_of, orders, tickets, customers):
    history = history_of(orders).join(tickets, name="tickets", time="opened").join(customers)
    X, y = history.training_table()
    model = HeterogeneousEnsembleClassifier("fast", cv=3, random_state=0).fit(X, y)
    assert model.column_kinds_["customer_id"] == "identifier"
    assert model.column_kinds_["snapshot"] == "as_of"
    now = history.table()
    plan = plan_campaign(model, now, Offer(), clv=4 * 0.3 * history.value(), max_contacts=5)
    assert plan.n_contacts == 5
    assert explain(model, now[:2], background=now).probability.between(0, 1).all()


def test_one_lapsed_customer_is_no_leak(history_of):
    X, y = history_of(make_events(400, random_state=0)[0]).training_table()
    HeterogeneousEnsembleClassifier("fast", cv=3, random_state=0).fit(X, y)


def test_the_end_is_the_midnight_after_the_last_event(history_of, orders):
    history = history_of(orders)
    assert history.end == orders.date.max().floor("D") + DAY
    assert (history.horizon, history.active) == (90 * DAY, 180 * DAY)
    assert (history.table().snapshot == history.end).all()
    assert "horizon 90 days" in repr(history)


def test_events_from_a_given_end_on_are_ignored(history_of, orders):
    cut = history_of(orders[orders.date < "2024-07-01"], end="2024-07-01")
    assert_frame_equal(history_of(orders, end="2024-07-01 15:00").table(), cut.table())


def test_a_horizon_may_reach_the_end_but_not_pass_it(history_of, orders):
    history = history_of(orders)
    latest = history.end - history.horizon
    assert history.training_table(latest)[1].mean() < 0.6
    with pytest.raises(ValueError, match=f"runs past the log's end.*up to {latest.date()}"):
        history.training_table(["2024-01-01", latest + DAY])


@pytest.mark.parametrize(
    ("n_days", "behind", "n_dates"), [(730, 360, 10), (400, 180, 5), (270, 180, 1)]
)
def test_the_default_dates_have_history_behind_them(history_of, n_days, behind, n_dates):
    days = pd.date_range("2023-01-01", periods=n_days)
    history = history_of(pd.DataFrame({"customer_id": 1, "date": days, "amount": 1}))
    dates = history.training_table()[0].snapshot
    assert (len(dates), dates.max()) == (n_dates, history.end - history.horizon)
    assert dates.min() >= days[0] + behind * DAY


def test_a_short_log_needs_dates_of_ones_own(history_of, orders):
    history = history_of(orders[orders.date > "2024-06-01"])
    with pytest.raises(ValueError, match="needs 180 behind it and 90 after it"):
        history.training_table()
    assert len(history.training_table(["2024-07-01"])[0])


def test_a_longer_export_has_the_same_columns(history_of, orders):
    later = orders.date > "2024-01-01"
    orders["channel"] = orders.channel.mask(later, "shop " + (orders.index % 30).astype(str))
    orders["coupon"] = np.where(later, "spring", None)
    short, long = history_of(orders[~later]).table(), history_of(orders).table()
    assert list(short) == list(long)
    assert (short.channel_other_share.max(), long.channel_other_share.min()) == (0, 1)


@pytest.mark.parametrize("date", ["1970-01-01", "2022-05-01"])
def test_a_stray_early_date_does_not_start_the_log(history_of, orders, date):
    stray = pd.DataFrame({"customer_id": ["X"], "date": pd.Timestamp(date), "amount": 1})
    found = history_of(pd.concat([stray, orders])).training_table()[0]
    assert_frame_equal(found, history_of(orders).training_table()[0])


def test_bills_rarer_than_the_active_span_are_no_strays(history_of):
    bills = steady(pd.date_range("2023-01-01", periods=24, freq="MS"), 97)
    history = history_of(bills, horizon="7D", ended=pd.Series([], dtype=object))
    assert history.training_table()[0].snapshot.nunique() == 12


def test_a_history_pickles(history_of, orders, tickets):
    history = history_of(orders).join(tickets, time="opened")
    assert_frame_equal(pickle.loads(pickle.dumps(history)).table(), history.table())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"horizon": span}, "whole number of days") for span in (90, "3M", "36h", "-5D", None)],
        ({"active": "0D"}, "active must be a whole number"),
        ({"customer": "id"}, "customer must name a column.*'customer_id'"),
        ({"time": "day"}, "time must name a column"),
        ({"time": "channel"}, "'channel' cannot be read as dates"),
        ({"value": "price"}, "value must name a column"),
        ({"value": "channel"}, "'channel' holds no amounts"),
        ({"end": "2020-01-01"}, "end must follow the log's start"),
        ({"end": ["2024-09-01", "2024-10-01"]}, "end must be one date"),
        ({"end": "soon"}, "'end' cannot be read as dates"),
    ],
)
def test_bad_parameters(history_of, orders, options, message):
    with pytest.raises(ValueError, match=message):
        history_of(orders, **options)


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ("2024-03-01 12:00", "midnight"),
        ("03/04/2024", "whether the day or the month comes first"),
        (["2024-03-01", "2024-04-01"], "one date"),
        ([], "must hold dates"),
        (6, "cannot be read as dates"),
        ("2020-01-01", "No customer is active on '2020-01-01'"),
    ],
)
def test_bad_dates(history_of, orders, at, message):
    with pytest.raises(ValueError, match=message):
        history_of(orders).table(at)


def test_dates_without_rows_or_past_the_end_are_warned_of(history_of, orders):
    history = history_of(orders)
    with pytest.warns(DataWarning, match="No customer is active on '2020-01-01'"):
        history.training_table(["2020-01-01", "2024-01-01"])
    with pytest.warns(DataWarning, match="past the log's end") as caught:
        history.table(history.end + DAY)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("log", "end"),
    [
        *[(pd.concat([steady(YEAR[:-n]), steady(YEAR[-n:], 3)]), None) for n in (3, 10, 30, 100)],
        (steady(YEAR), "2025-01-08"),
        (steady(YEAR.append(pd.DatetimeIndex(["2042-01-01"]))), None),
        (steady(YEAR.delete(range(100, 140))), None),
    ],
)
def test_a_collapse_is_warned_of(history_of, log, end):
    with pytest.warns(DataWarning, match="rate of events collapses"):
        history_of(log, end=end)


@pytest.mark.parametrize(
    ("log", "end"),
    [
        (steady(pd.bdate_range("2024-01-01", "2024-12-27")), "2024-12-30"),
        (steady(pd.date_range("2023-01-01", "2024-12-01", freq="MS"), 500), "2025-01-01"),
        (pd.concat([steady(YEAR[:-1]), steady(YEAR[-1:], 2)]), None),
        (steady(YEAR, np.linspace(90, 10, 366).astype(int)), None),
        (pd.concat([steady(YEAR[:-30]), steady(YEAR[-30:], 3)]), "2024-12-01"),
    ],
    ids=["weekends", "monthly bills", "half a day", "decline", "an end before it"],
)
def test_ordinary_rhythms_are_not(history_of, log, end):
    history_of(log, end=end)


def test_ended_is_read_as_exported(history_of, orders, customers):
    ended = orders.groupby("customer_id").date.max().dt.floor("D")
    ended = ended[ended < "2024-09-01"]
    text = ended.dt.strftime("%d %b %Y").reindex(customers.customer_id, fill_value="9999-12-31")
    (X, y), expected = (history_of(orders, ended=e).training_table() for e in (text, ended))
    assert_frame_equal(X, expected[0])
    assert y.equals(expected[1])
    assert history_of(orders, ended=ended[:0]).training_table()[1].sum() == 0


@pytest.mark.parametrize(
    ("ended", "message"),
    [
        (pd.Series(["2024-01-01"]), "not row numbers"),
        (pd.Series(["2024-01-01", "2024-02-01"], ["C000001"] * 2), "several rows in ended"),
        (pd.Series(["2024-01-01", "yes"], ["C000001", "C000002"]), "but has 'yes'"),
        (pd.Series([True, False], ["C000001", "C000002"]), "dates"),
        (pd.Series(["2024-01-01"], [1]), "IDs of ended do not match"),
    ],
)
def test_bad_ends(history_of, orders, ended, message):
    with pytest.raises(ValueError, match=message):
        history_of(orders, ended=ended)


def test_cdnow(history_of, shared):
    log = pd.read_csv(shared / "events" / "cdnow.csv.gz")
    history = history_of(log, value="dollar_value")
    X, y = history.training_table("1998-04-01")
    assert (len(X), round(y.mean(), 3)) == (6055, 0.615)
    assert roc_auc_score(y, -X.recent_visits_270_day_half_life) > 0.71
    coming = log[log.date.between("1998-04-01", "1998-06-29")]
    real = X.customer_id.map(coming.groupby("customer_id").dollar_value.sum())
    assert history.value("1998-04-01").corr(real, method="spearman") > 0.479  # that of lifetimes
