"""Logs as they are exported, in every container."""

import io

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from hetens.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error::hetens.exceptions.HetensWarning")

ENGINES = {
    "eager Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "Polars": lambda table: pl.from_pandas(table).lazy(),
    "DuckDB": lambda table: duckdb.from_arrow(pa.Table.from_pandas(table)),
    "Dask": lambda table: dd.from_pandas(table, npartitions=2),
}


def through_csv(log):
    return pd.read_csv(io.StringIO(log.to_csv(index=False)), dtype=str)


def zoned(log, zone):
    return log.assign(date=log.date.dt.floor("D").dt.tz_localize(zone))


EXPORTS = {
    "unsorted": lambda log: log.sample(frac=1, random_state=0),
    "two lines": lambda log: pd.concat([log.assign(amount=1), log.assign(amount=log.amount - 1)]),
    "all text": through_csv,
    "day first": lambda log: log.assign(date=log.date.dt.strftime("%d/%m/%Y %H:%M")),
    "unix time": lambda log: log.assign(date=log.date.astype("datetime64[s]").astype(int)),
    "date objects": lambda log: log.assign(date=log.date.dt.date),
    "zoned": lambda log: zoned(log, "Asia/Tokyo"),
    "offsets": lambda log: through_csv(zoned(log, "Europe/Berlin")),
    "money": lambda log: log.assign(amount=[f"€ {x:.2f}".replace(".", ",") for x in log.amount]),
    "categorical": lambda log: log.astype({"customer_id": "category", "channel": "category"}),
    "nullable": lambda log: log.convert_dtypes(),
    "indexed": lambda log: log.set_index(["customer_id", "date"]),
    "respelt": lambda log: log.assign(
        customer_id=log.customer_id.mask(log.index % 50 == 9, log.customer_id + " "),
        channel=log.channel.mask(log.index % 3 == 0, log.channel.str.upper()),
    ),
    "blank IDs": lambda log: pd.concat([log, *(log.assign(customer_id=x) for x in (None, " "))]),
    "other dates": lambda log: log.assign(shipped=log.date.dt.strftime("%Y-%m-%d"), note=None),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_the_clean_table(history_of, orders, export):
    assert_frame_equal(history_of(EXPORTS[export](orders)).table(), history_of(orders).table())


def test_no_later_text_changes_how_earlier_text_is_read(history_of, orders):
    cents = (100 * orders.amount).round()
    log = orders.assign(date=orders.date.astype(str) + "+09:00", amount=cents.map("{:,.0f}".format))
    later = log[-1:].assign(date="2024-12-30 10:00:00-05:00", amount="1,5")
    expected = history_of(orders.assign(amount=cents)).table("2024-07-01")
    assert_frame_equal(history_of(pd.concat([log, later])).table("2024-07-01"), expected)


@pytest.mark.parametrize("engine", ["eager Polars", "DuckDB"])
def test_clocks_and_lists_are_left_out_and_padded_numbers_are_codes(history_of, orders, engine):
    log = orders.assign(clock=orders.date.dt.time, hour=orders.date.dt.strftime("%H:%M"))
    log["tags"] = [[channel] for channel in log.channel]
    log["area"] = (log.index % 500).map("{:05}".format)
    expected = {*history_of(orders).table(), "distinct_area_last_90_days"}
    assert {*history_of(log).table()} == {*history_of(ENGINES[engine](log)).table()} == expected


def test_ids_that_differ_in_case_by_design_stay_apart_in_a_lazy_log(history_of, orders):
    log = orders[:90].assign(customer_id=["aB1", "aBc", "aBC", "aBC ", "aB1", "aBc"] * 15)
    assert_frame_equal(history_of(ENGINES["Polars"](log)).table(), history_of(log).table())


def test_the_order_of_lines_does_not_settle_who_is_who(history_of, orders):
    ids = [f"001A{a}{b}" for a in "abcdeABCDE" for b in "abABCDEFGH"]
    log = orders[:100].assign(customer_id=ids)
    assert len({repr(history_of(log.sample(frac=1, random_state=n))) for n in range(20)}) == 1


@pytest.mark.parametrize("form", ["typed", "text", "Polars"])
def test_other_zones_are_put_on_the_clock_of_the_log(history_of, orders, tickets, form):
    utc = tickets.opened.dt.tz_localize("Asia/Tokyo").dt.tz_convert("UTC")
    other = tickets.assign(opened=utc.dt.strftime("%Y-%m-%dT%H:%M:%SZ") if form == "text" else utc)
    other = ENGINES[form](other) if form in ENGINES else other
    found = history_of(zoned(orders, "Asia/Tokyo")).join(other, time="opened")
    expected = history_of(orders).join(tickets, time="opened").table("2024-07-01")
    assert_frame_equal(found.table(pd.Timestamp("2024-06-30 15:00", tz="UTC")), expected)


def test_duckdb_has_the_zone_of_its_connection(history_of, orders, tickets):
    connection = duckdb.connect()
    history, calls = (
        history_of(zoned(orders, "Asia/Tokyo")),
        tickets.rename(columns={"opened": "date"}),
    )
    connection.sql("SET TimeZone = 'UTC'")
    with pytest.raises(ValueError, match="SET TimeZone = 'Asia/Tokyo'"):
        history.join(connection.from_df(zoned(calls, "Asia/Tokyo")), time="date")
    connection.sql("SET TimeZone = 'Asia/Tokyo'")
    found = history_of(connection.from_df(zoned(orders, "Asia/Tokyo")))
    assert_frame_equal(found.table(), history.table())


def test_unreadable_cells_are_named(history_of, orders):
    log = through_csv(orders)
    log.loc[5, "date"], log.loc[6, "amount"] = "yesterday", "free"
    with pytest.warns(DataWarning) as caught:
        history_of(log)
    notes = " ".join(str(warning.message) for warning in caught)
    assert "'date' is blank or unreadable in 1 line(s)" in notes
    assert "'amount' has unreadable cells, which are read as blank: 'free'" in notes


def test_what_has_two_readings_is_refused(history_of, orders):
    early = orders[orders.date.dt.day <= 12]
    with pytest.raises(ValueError, match=r"day or the month comes first\. Convert the column"):
        history_of(early.assign(date=early.date.dt.strftime("%d/%m/%Y")))
    with pytest.raises(ValueError, match="mixes the currencies"):
        history_of(orders.assign(amount=np.where(orders.index % 2, "$5", "€5")))


def test_long_ids_stay_apart_unless_floats_have_merged_them(history_of, orders):
    orders["customer_id"] = orders.customer_id.str[1:].astype(int) + 10**18
    assert {*history_of(orders).table().customer_id} <= {*orders.customer_id}
    with pytest.raises(ValueError, match="lost the last digits"):
        history_of(orders.astype({"customer_id": float}))


def test_a_stand_in_for_all_guests_is_warned_of(history_of, orders):
    orders.loc[::4, "customer_id"] = "guest"
    with pytest.warns(DataWarning, match="'guest' has 25% of the lines"):
        history_of(orders)


def test_each_column_has_its_use(history_of, orders):
    rng, n = np.random.default_rng(0), len(orders)
    orders = orders.assign(
        order=np.arange(n) + 5000,
        InvoiceNo=rng.integers(0, 10**8, n),
        store_id=rng.integers(1, 3, n),
        cents=(100 * orders.amount).round(),
        quantity=1,
        gift=rng.random(n) < 0.2,
        reason=rng.choice(["Other", "late"], n),
    )
    X = history_of(orders).table()
    assert {"distinct_order_last_90_days", "distinct_InvoiceNo_last_90_days"} < {*X}
    assert {"store_id_2_share", "gift_yes_share", "cents_per_visit", "quantity_per_visit"} < {*X}
    np.testing.assert_allclose(X.reason_late_share + X.reason_other_share, 1)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_gives_the_same_table(history_of, orders, tickets, customers, engine):
    rows, convert = orders.index, ENGINES[engine]
    orders["customer_id"] = orders.customer_id.mask(rows % 40 == 1).mask(rows % 40 == 2, "N/A")
    orders["customer_id"] = orders.customer_id.mask(rows % 40 == 3, orders.customer_id.str.lower())
    orders["amount"] = orders.amount.mask(rows % 30 == 0).mask(rows % 30 == 1, np.inf)
    orders["order_id"] = rows // 2
    orders["wait"] = pd.to_timedelta(rows % 50, "min")
    orders["channel"] = orders.channel.mask(rows % 9 == 0).mask(rows % 9 == 1, " WEB")

    def make(log, calls, people):
        history = history_of(log).join(calls, time="opened").join(people)
        return *history.training_table("2024-06-01"), history.value()

    expected = make(orders, tickets, customers)
    # Dask takes long over each query, and a joined log has no other kind.
    calls = tickets if engine == "Dask" else convert(tickets)
    X, y, value = make(convert(orders), calls, convert(customers))
    assert_frame_equal(X, expected[0], check_exact=True)
    assert_series_equal(y, expected[1])
    assert_series_equal(value, expected[2])


@pytest.mark.parametrize("engine", ["Polars", "DuckDB", "Dask"])
@pytest.mark.parametrize("column", ["date", "amount"])
def test_a_lazy_log_of_text_is_given_a_cast_that_works(history_of, orders, engine, column):
    names = {"log": ENGINES[engine](orders.iloc[:, :3].astype({column: str})), "pl": pl, "dd": dd}
    with pytest.raises(ValueError, match=f"'{column}' is String") as caught:
        history_of(names["log"])
    casts = dict(line.split(": ") for line in str(caught.value).splitlines()[1:])
    exec(casts[engine], names)
    assert history_of(names["log"]).end == history_of(orders).end


def test_a_lazy_source_that_has_changed_is_refused(history_of, orders, tmp_path):
    orders.to_parquet(tmp_path / "log.parquet")
    history = history_of(duckdb.read_parquet(str(tmp_path / "log.parquet")))
    assert history.table("2023-01-20").shape[0] > 0
    orders.assign(customer_id="new").to_parquet(tmp_path / "log.parquet")
    with pytest.raises(ValueError, match="has changed"):
        history.table()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_span_without_lines_counts_nothing(history_of, orders, tickets, engine):
    late = tickets[tickets.opened > "2024-06-01"].assign(ticket_id=lambda log: log.index)
    history = history_of(orders).join(ENGINES[engine](late.reset_index(drop=True)), time="opened")
    assert history.table("2024-01-01").filter(like="opened").sum().sum() == 0


def test_a_path_is_no_log(history_of):
    with pytest.raises(TypeError, match="not the path"):
        history_of("orders.csv")


def test_a_log_without_lines_is_refused(history_of, orders):
    for log in (orders.assign(customer_id=None), ENGINES["Polars"](orders[:0])):
        with pytest.raises(ValueError, match="No line of the log has both"):
            history_of(log)
