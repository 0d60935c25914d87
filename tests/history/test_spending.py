import numpy as np
import pandas as pd
import pytest


def test_the_value_foresees_what_stayers_spend(history_of, orders):
    history, at = history_of(orders), pd.Timestamp("2024-10-01")
    X, value = history.table(at), history.value(at)
    assert value.index.equals(X.index)
    coming = orders[orders.date.between(at, at + history.horizon)]
    real = X.customer_id.map(coming.groupby("customer_id").amount.sum()).dropna()
    assert value[real.index].mean() == pytest.approx(real.mean(), rel=0.15)
    last = X.amount_last_90_days
    assert value.corr(real, method="spearman") > last.corr(real, method="spearman")


def test_thin_histories_are_shrunk_and_refunds_leave_no_debt(history_of, orders):
    weeks = pd.date_range(end="2024-12-25", periods=50, freq="7D")
    lines = [("thick", week, 500) for week in weeks]
    lines += [("thin", weeks[-1], 500), ("refunded", weeks[-1], -9000)]
    history = history_of(pd.concat([orders, pd.DataFrame(lines, columns=orders.columns[:3])]))
    value = history.value().set_axis(history.table().customer_id)
    assert value["thick"] == pytest.approx(500 * 90 / 7, rel=0.3)
    assert value.median() < value["thin"] < value["thick"] / 4
    assert 0 <= value["refunded"] < value.median()


@pytest.mark.parametrize("has_contracts", [False, True])
def test_bills_are_worth_their_fee(history_of, has_contracts):
    months = pd.date_range("2023-01-01", periods=24, freq="30D")
    bills = pd.DataFrame({"customer_id": np.tile(range(200), 24), "date": months.repeat(200)})
    bills["amount"] = np.where(bills.index % 7, 20, np.nan)
    ended = pd.Series([], dtype=object) if has_contracts else None
    value = history_of(bills, horizon="30D", ended=ended).value()
    np.testing.assert_allclose(value, 20, rtol=0.01)


def test_one_line_is_enough(history_of, orders):
    assert history_of(orders[:1].assign(amount=5)).value().item() > 0


def test_it_needs_amounts(history_of, orders):
    with pytest.raises(ValueError, match=r"History\(value=...\)"):
        history_of(orders, value=None).value()
