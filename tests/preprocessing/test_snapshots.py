"""Customers who recur, dates as ages, and splits by period."""

import datetime
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from hetens.exceptions import DataWarning
from hetens.preprocessing import PeriodSplit, TableCleaner, TableEncoder

pytestmark = pytest.mark.filterwarnings("error")


def panel(n_months=4, n_customers=80):
    """Each customer in each month, and the days since their last login."""
    rng = np.random.default_rng(0)
    month = pd.date_range("2024-01", periods=n_months, freq="MS").repeat(n_customers)
    idle = rng.integers(0, 900, len(month))
    X = pd.DataFrame({"snapshot": month, "last_login": month - pd.to_timedelta(idle, "D")})
    return X.assign(fee=rng.normal(60, 9, len(X))), idle


def with_ids(name, n_customers, rows_each, write=lambda i: f"C{i}"):
    ids = [write(i) for i in np.tile(np.arange(n_customers), rows_each)]
    return pd.DataFrame({name: ids, "fee": np.arange(len(ids)) / 7})


@pytest.mark.parametrize("write", [lambda i: f"C{i}", lambda i: 7919 * i, lambda i: 2**60 + i])
@pytest.mark.parametrize("rows_each", [2, 60])
@pytest.mark.parametrize(
    "name",
    [
        *["customer_id", "CustomerID", "CLIENTNUM", "user id", "account_no", "msisdn", "id"],
        *[
            "subscriber_key",
            "id_cliente",
            "Kundennummer",
            "crm_customer_id",
            "policy_number",
            "customer",
        ],
    ],
)
def test_a_customers_id_is_no_feature_however_often_it_repeats(name, rows_each, write):
    table = TableCleaner().fit_read(with_ids(name, 30, rows_each, write))
    assert (table.names, table.cleaner.customer_id_) == (["fee"], name)
    assert_array_equal(pd.factorize(table.customers)[0], np.tile(np.arange(30), rows_each))


@pytest.mark.parametrize(
    ("name", "n_values"),
    [
        *[("store_id", 200), ("product_id", 200), ("account_manager_id", 200)],
        *[("customer_segment_id", 30), ("contract_id", 3), ("account_code", 4), ("member", 2)],
        *[("has_customer_id", 2), ("customer_id_type", 30), ("policy_code", 30)],
    ],
)
def test_what_customers_share_is_a_feature(name, n_values):
    table = TableCleaner().fit_read(with_ids(name, n_values, 4))
    assert (table.names, table.customers) == ([name, "fee"], None)


def test_codes_of_any_name_are_customers_if_their_rows_are_alike():
    rng = np.random.default_rng(0)
    who = rng.integers(100, size=600)
    traits = rng.normal(size=(100, 4))[who] + rng.normal(0, 0.01, (600, 4))
    X = pd.DataFrame(traits).assign(ref=[f"K{i}" for i in who])
    assert TableCleaner().fit(X).customer_id_ == "ref"
    assert TableCleaner().fit(X.to_numpy()).customer_id_ == 4
    assert TableCleaner().fit(X.rename(columns={"ref": "product"})).customer_id_ is None
    X[[0, 1]] = rng.normal(size=(600, 2))
    assert TableCleaner().fit(X).kinds_["ref"] == "category"


def test_blanks_and_stand_ins_are_not_one_customer():
    ids = [1, 1, *range(2, 40), None, None, *[0] * 30]
    X = pd.DataFrame({"customer_id": ids, "fee": np.arange(len(ids)) / 7})
    customers = TableCleaner().fit_read(X).customers
    assert customers[0] == customers[1]
    assert len(set(customers)) == len(ids) - 1


def test_the_surest_id_names_the_customers():
    X = with_ids("referrer_customer_id", 30, 4)
    assert TableCleaner().fit(X.assign(customer_id=np.arange(120))).customer_id_ is None
    X = with_ids("bank_customer_id", 30, 4).assign(id=np.arange(120))
    assert TableCleaner().fit(X).customer_id_ == "bank_customer_id"
    assert (
        TableCleaner(kinds={"who": "identifier"}).fit(with_ids("who", 9, 9)).customer_id_ == "who"
    )


@pytest.mark.parametrize("write", [lambda i: f"C{i}", lambda i: 500 + i])
def test_an_id_of_any_name_is_known_by_appearing_once_in_each_snapshot(write):
    X = panel()[0].assign(abonent=with_ids("x", 80, 4, write).x)
    assert TableCleaner().fit(X).customer_id_ == "abonent"


@pytest.mark.parametrize(
    ("name", "n_months"),
    [("anything", 1), ("snapshot_date", 4), ("AsOfDate", 4), ("report_month", 4), ("period", 4)],
)
@pytest.mark.parametrize("style", [None, "%Y-%m-%d", "%d/%m/%Y"])
def test_dates_are_measured_from_a_plain_snapshot(name, n_months, style):
    def export(X):
        X = X.rename(columns={"snapshot": name})
        return X.apply(lambda c: c.dt.strftime(style) if style and c.dtype.kind == "M" else c)

    X, idle = panel(n_months)
    encoder = TableEncoder().fit(export(X))
    assert encoder.cleaner_.kinds_ == {name: "as_of", "last_login": "date", "fee": "number"}
    assert_array_equal(encoder.cleaner_.transform(export(X))[:, 0], idle)
    later = X.apply(lambda c: c + pd.Timedelta(days=100) if c.dtype.kind == "M" else c)
    assert_array_equal(encoder.transform(export(later)), encoder.transform(export(X)))
    with pytest.raises(ValueError, match=f"Missing: '{name}'"):
        encoder.transform(export(X).drop(columns=name))


def test_a_month_written_as_a_number():
    X, idle = panel()
    X["snapshot"] = X.snapshot.dt.strftime("%Y%m").astype(int)
    assert_array_equal(TableCleaner().fit_transform(X)[:, 0], idle)


@pytest.mark.parametrize("name", ["signup_month", "last_report_date", "renewal", "end_date"])
def test_other_columns_of_a_few_dates_are_snapshots_only_if_named_in_as_of(name):
    X, idle = panel()
    X = X.rename(columns={"snapshot": name})
    assert TableCleaner().fit(X).as_of_ is None
    assert_array_equal(TableEncoder(as_of=name).fit(X).cleaner_.transform(X)[:, 0], idle)


def test_the_snapshot_among_other_constant_dates():
    X = panel(1)[0].rename(columns={"snapshot": "stand"})
    X = X.assign(valid_to="9999-12-31", start_of_offer="2023-06-30", founded="1995-05-05")
    assert TableCleaner().fit(X).as_of_ == "stand"
    assert TableCleaner().fit(X.drop(columns="stand")).as_of_ is None
    assert TableCleaner().fit(X.rename(columns={"stand": "created"})).as_of_ == "created"
    assert TableCleaner().fit(panel()[0].assign(export_date="2024-09-09")).as_of_ == "snapshot"
    assert TableCleaner(kinds={"snapshot": "date"}).fit(panel()[0]).as_of_ is None


def test_a_snapshot_outranks_a_month_and_may_run_over_some_minutes():
    X = panel(1)[0]
    assert TableCleaner().fit(X.assign(month=["2020-01", "2021-05"] * 40)).as_of_ == "snapshot"
    X["stamp"] = X.pop("snapshot") + pd.to_timedelta(np.arange(80), "s")
    assert TableCleaner().fit(X).as_of_ == "stamp"
    assert TableCleaner().fit(X.drop(columns="last_login")).kinds_["stamp"] == "date"


def test_a_bad_as_of_is_named():
    X = panel()[0]
    with pytest.raises(ValueError, match=r"as_of must name the column.*assign"):
        TableEncoder(as_of="2024-01-01").fit(X)
    with pytest.raises(ValueError, match="'fee' cannot be read as dates"):
        TableEncoder(as_of="fee").fit(X)
    with pytest.warns(DataWarning, match="'snapshot', from which other dates are measured"):
        TableEncoder().fit(X).transform(X[:1].assign(snapshot=None))


@pytest.mark.parametrize("gap", [1, "45D", pd.DateOffset(months=2)])
@pytest.mark.parametrize(
    "convert",
    [lambda X: X, lambda X: X.astype(str), lambda X: X.astype("category"), pl.from_pandas],
)
def test_periods_are_held_out_in_turn_after_a_gap(gap, convert):
    X = panel(6)[0].sample(frac=0.8, random_state=0)
    month = X.snapshot.dt.month.to_numpy()
    splits = list(PeriodSplit("snapshot", 2, gap=gap).split(convert(X)))
    assert len(splits) == 2
    for (train, test), held_out in zip(splits, [5, 6], strict=True):
        assert_array_equal(train, np.flatnonzero(month <= held_out - 2))
        assert_array_equal(test, np.flatnonzero(month == held_out))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Chicago", "Asia/Tokyo"])
@pytest.mark.parametrize("convert", [lambda X: X, lambda X: X.astype(str), pl.from_pandas])
def test_periods_in_a_time_zone_follow_its_calendar(zone, convert):
    X = panel(6)[0][["snapshot"]]
    zoned = convert(X.apply(lambda c: c.dt.tz_localize(zone)))
    for options in ({"gap": pd.DateOffset(months=1)}, {"freq": "Q", "n_splits": 1}):
        split = PeriodSplit("snapshot", **options).split
        assert [len(train) for train, _ in split(zoned)] == [len(train) for train, _ in split(X)]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_many_times_in_a_zone_are_read_sooner_than_they_can_be_listed(convert):
    times = pd.date_range("2024-03-01", periods=50_000, freq="min", tz="Europe/Berlin")
    X = convert(pd.DataFrame({"time": times}))
    start = time.process_time()
    ranks = PeriodSplit("time").rank_rows(X)
    read = time.process_time()
    days = [stamp.timetuple().tm_yday for stamp in times]
    assert read - start < time.process_time() - read
    assert_array_equal(ranks, np.subtract(days, days[0]))


def test_times_in_several_zones_keep_their_own_calendars():
    texts = ["2024-01-31 23:30-06:00", "2024-02-01 00:30+09:00", "2024-01-31 01:00+01:00"]
    for cells in (texts, [*map(datetime.datetime.fromisoformat, texts)]):
        assert PeriodSplit("time").rank_rows(pd.DataFrame({"time": cells})).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "gap",
    [
        1,
        "45D",
        pd.Timedelta(days=45),
        datetime.timedelta(45),
        pd.DateOffset(months=2),
        pd.offsets.MonthBegin(2),
    ],
)
def test_skops_stores_any_gap(gap):
    data = skops.io.dumps(PeriodSplit("snapshot", gap=gap))
    assert skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data)).gap == gap


def test_periods_from_numbers_and_from_days():
    [(train, test)] = PeriodSplit(0, 1).split([[10], [9], [2], [10]])
    assert (train.tolist(), test.tolist()) == ([1, 2], [0, 3])
    days = pd.DataFrame({"day": ["2024-02-20", "2024-01-31", "2024-02-01"]})
    [(train, test)] = PeriodSplit("day", 1, freq="M").split(days)
    assert (train.tolist(), test.tolist()) == ([1], [0, 2])


def test_other_dates_show_the_order_of_day_and_month_in_the_periods():
    X = panel()[0][["snapshot", "last_login"]].apply(lambda c: c.dt.strftime("%d/%m/%Y"))
    [(train, test)] = PeriodSplit("snapshot", 1, gap="45D").split(X)
    assert (len(train), test[0]) == (160, 240)
    with pytest.raises(ValueError, match="not in one way only"):
        list(PeriodSplit("snapshot").split(X[["snapshot"]]))


def test_the_splitter_works_in_scikit_learn():
    X, idle = panel()
    model = make_pipeline(TableEncoder(), LogisticRegression())
    assert (cross_val_score(model, X, idle > 450, cv=PeriodSplit("snapshot")) > 0.9).sum() == 3


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (PeriodSplit("month"), "period must name a column"),
        (PeriodSplit("snapshot", 3, gap=1), "4 period.*n_splits=3 and gap=1"),
        (PeriodSplit("snapshot", 9), "4 period"),
        (PeriodSplit("snapshot", gap="3m"), "gap must be"),
        (PeriodSplit("snapshot", gap=-1), "gap"),
        (PeriodSplit("gappy"), "blank"),
    ],
)
def test_a_bad_split_is_named(splitter, message):
    X = panel()[0]
    with pytest.raises(ValueError, match=message):
        list(splitter.split(X.assign(gappy=X.snapshot.shift())))
