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


@pytest.mark.parametrize("horizon", [14, 30, 90])
@pytest.mark.parametrize("at", ["2024-03-02", "2024-03-20", "2024-08-01"])
def test_a_contract_is_worth_the_same_on_any_day_of_its_cycle(history_of, horizon, at):
    months = pd.date_range("2023-01-01", periods=24, freq="MS")
    lines = [(who, month, 20) for who in range(240) for month in months[who % 24 :]]
    bills = pd.DataFrame(lines, columns=["customer_id", "date", "amount"])
    history = history_of(bills, horizon=f"{horizon}D", ended=pd.Series([], dtype=object))
    np.testing.assert_allclose(history.value(at), 20 * horizon / 30.4, rtol=0.06)


def test_a_yearly_contract_is_worth_its_own_fee(history_of):
    start = pd.Timestamp("2020-01-01")
    days = [(who, start + pd.Timedelta(days=who + 365 * n)) for who in range(365) for n in range(4)]
    bills = pd.DataFrame(days, columns=["customer_id", "date"])
    bills["amount"] = np.where(bills.customer_id % 2, 3650, 365)
    value = history_of(bills, horizon="30D", ended=pd.Series([], dtype=object)).value()
    assert value.mean() == pytest.approx(165, rel=0.01)
    assert value[1::2].min() > 2 * value[::2].max()


def test_a_contract_without_a_rhythm_is_worth_its_rate(history_of):
    rng, n = np.random.default_rng(0), 300 * 4 * 8
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 720, n), "D")
    log = pd.DataFrame({"customer_id": rng.integers(0, 300, n), "date": days, "amount": 1})
    value = history_of(log, ended=pd.Series([], dtype=object)).value()
    assert value.mean() == pytest.approx(4, rel=0.05)


def test_one_line_is_enough(history_of, orders):
    assert 5 <= history_of(orders[:1].assign(amount=5)).value().item() < 10


def test_it_needs_amounts(history_of, orders):
    with pytest.raises(ValueError, match=r"History\(value=...\)"):
        history_of(orders, value=None).value()
