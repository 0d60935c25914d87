"""Joined logs, tables of customers, and their IDs."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from hetens.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error::hetens.exceptions.HetensWarning")


def numbered(table):
    return table.assign(customer_id=table.customer_id.str[1:].astype(int))


def test_a_join_adds_columns_to_a_new_history(history_of, orders, tickets, customers):
    history = history_of(orders)
    X, y = history.join(tickets, time="opened").join(customers[100:]).training_table()
    alone, labels = history.training_table()
    assert_frame_equal(X.iloc[:, : alone.shape[1]], alone)
    assert y.equals(labels)
    assert "opened_last_90_days" in X
    assert "date_amount_last_30_days" in history.join(orders, time="date", value="amount").table()
    expected = alone[["customer_id"]].merge(customers[100:], how="left")
    assert_frame_equal(X[list(customers)], expected.astype(X.dtypes[list(customers)]))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.astype({"customer_id": str}),
        lambda table: table.astype({"customer_id": float}),
        lambda table: table.set_index("customer_id"),
        lambda table: pd.concat([table, table[:9], table[:3].assign(customer_id=np.nan)])[::-1],
        lambda table: table.assign(signup_date=table.signup_date.dt.strftime("%d/%m/%Y")),
        lambda table: table.assign(signup_date=table.signup_date.dt.strftime("%Y%m%d").astype(int)),
    ],
)
def test_a_table_of_customers_as_exported(history_of, orders, customers, change):
    history, customers = history_of(numbered(orders)), numbered(customers)
    assert_frame_equal(history.join(change(customers)).table(), history.join(customers).table())


@pytest.mark.parametrize("time", [None, "signup_date"])
@pytest.mark.parametrize(
    ("spell", "cause"),
    [("{:03}", "leading zeros"), ("C{}", "such as 'C1'.*the log's"), ("9{:05}", "do not match")],
)
def test_ids_that_do_not_match(history_of, orders, customers, spell, cause, time):
    customers["customer_id"] = numbered(customers).customer_id.map(spell.format)
    with pytest.raises(ValueError, match=cause):
        history_of(numbered(orders)).join(customers, time=time)


def test_ids_that_match_in_part(history_of, orders, customers):
    history, ids = history_of(orders), customers.customer_id
    history.join(customers[:20])
    history.join(pd.concat([customers.assign(customer_id=ids + end) for end in ("", "a", "b")]))
    customers.loc[100:, "customer_id"] += "x"
    with pytest.warns(DataWarning, match="Most IDs of the joined table are not in the log"):
        history.join(customers)


def test_dates_that_follow_snapshots_are_left_out_of_every_table(history_of, orders, customers):
    last = customers.customer_id.map(orders.groupby("customer_id").date.max())
    customers["last_order"] = last.dt.strftime("%Y-%m-%d")
    customers["cancelled"] = last.where(last.between("2024-08-01", "2024-09-01"))
    customers["exported"] = "2025-01-01"
    history = history_of(orders).join(customers)
    with pytest.warns(DataWarning, match="'cancelled', 'exported', 'last_order' are left out"):
        X, now = history.training_table()[0], history.table()
    assert list(X) == list(now)
    assert list(X)[-3:] == ["signup_date", "region", "plan"]


@pytest.mark.parametrize(
    ("date", "none"),
    [("2024-12-01", none) for none in (None, "never", "9999-12-31", "1900-01-01")]
    + [(20241201, 0)],
)
def test_a_few_cancellations_are_left_out(history_of, orders, customers, date, none):
    customers["cancel_date"] = np.where(customers.index % 50 == 49, date, none)
    with pytest.warns(DataWarning, match="'cancel_date' are left out"):
        assert "cancel_date" not in history_of(orders).join(customers).table()


def test_one_cancellation_among_many_customers_is_left_out(history_of):
    people = pd.DataFrame({"customer_id": range(20_000), "cancelled": None})
    people.loc[7, "cancelled"] = "2024-12-01"
    days = pd.date_range("2024-01-01", periods=400).repeat(50)
    history = history_of(people[["customer_id"]].assign(date=days, amount=1)).join(people)
    with pytest.warns(DataWarning, match="'cancelled' are left out"):
        assert "cancelled" not in history.table()


def test_a_few_late_dates_are_kept_and_never_blanked(history_of, orders, customers):
    customers.loc[::50, "signup_date"] = pd.Timestamp("2024-12-01")
    X = history_of(orders).join(customers).training_table()[0]
    assert X.signup_date.notna().all()
    assert (X.signup_date > X.snapshot).any()


def test_dates_are_judged_on_early_snapshots_too(history_of, orders, customers):
    history = history_of(orders).join(customers.assign(migrated=pd.Timestamp("2023-04-01")))
    assert "migrated" in history.training_table()[0]
    with pytest.warns(DataWarning, match="'migrated' are left out"):
        assert "migrated" not in history.training_table("2023-03-01")[0]


def test_a_log_needs_its_time(history_of, orders, tickets):
    with pytest.raises(ValueError, match=r"several rows in the joined table.*time="):
        history_of(orders).join(tickets)


def test_names_that_clash(history_of, orders, customers):
    history = history_of(orders).join(customers)
    with pytest.raises(ValueError, match="several columns named 'signup_date'"):
        history.join(customers).table()
    other = customers.rename(columns={"customer_id": "id"})
    assert "crm_plan" in history.join(other, name="crm", customer="id").table()


def test_a_stale_log_is_warned_of(history_of, orders):
    with pytest.warns(DataWarning, match="collapses at the end of the log 'logins'"):
        history_of(orders).join(orders[orders.date < "2024-12-01"], name="logins", time="date")


def test_a_repeated_row_is_no_conflict_whatever_the_columns_are_called(
    history_of, orders, customers
):
    history, facts = history_of(orders), customers.assign(_=1, index=2, level_0=3)
    assert_frame_equal(history.join(pd.concat([facts, facts])).table(), history.join(facts).table())


def test_a_value_needs_a_time(history_of, orders, customers):
    with pytest.raises(ValueError, match="Also give its time"):
        history_of(orders).join(customers, value="amount")
