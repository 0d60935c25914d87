"""A name only nominates a column. Its values decide whether it is the customer or the snapshot."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hetens._tables.survey import find_customers
from hetens.preprocessing import TableCleaner, TableEncoder

pytestmark = pytest.mark.filterwarnings("error")

ID_NAMES = ["customer_id", "user_num", "account_no", "phone", "id", "member", "email", "order_id"]
SNAPSHOT_NAMES = ["snapshot", "as_of", "report_month", "month", "period", "date", "start_month"]
DAY = pd.Timestamp("2024-07-01")
FEATURES = {
    "seats": lambda rng, n: np.ceil(rng.lognormal(2, 1, n)),
    "calls": lambda rng, n: rng.poisson(3, n),
    "age": lambda rng, n: rng.normal(45, 12, n).round(),
    "months": lambda rng, n: rng.integers(0, 72, n),
    "minutes": lambda rng, n: rng.gamma(2, 200, n).round(),
    "income": lambda rng, n: rng.lognormal(9, 0.8, n).round(),
    "balance": lambda rng, n: (rng.random(n) < 0.4) * rng.lognormal(5, 1, n).round(),
    "fee": lambda rng, n: rng.normal(60, 15, n).round(2),
    "fee as text": lambda rng, n: [f"${fee:.2f}" for fee in rng.normal(60, 15, n)],
    "flag": lambda rng, n: rng.choice(["yes", "no"], n),
    "plan": lambda rng, n: rng.choice(["p1", "p2", "p3", "p4"], n),
    "handset": lambda rng, n: [f"galaxy s{min(i, 60)}" for i in rng.zipf(1.3, n)],
    "device": lambda rng, n: [f"A{2100 + 7 * i}" for i in rng.integers(12, size=n)],
    "town": lambda rng, n: rng.choice([f"{a}{b}ton" for a in "bdhlms" for b in "aeiou"], n),
    "first month": lambda rng, n: rng.choice(pd.date_range("2020", periods=48, freq="MS"), n),
    "first day": lambda rng, n: DAY - pd.to_timedelta(rng.integers(200, 1500, n), "D"),
}


def others(rng, n):
    X = pd.DataFrame({"spend": rng.normal(50, 10, n), "region": rng.choice([*"NSEW"], n)})
    return X.assign(visits=rng.poisson(2, n))


@pytest.mark.parametrize("n_rows", [600, 4000])
@pytest.mark.parametrize("feature", FEATURES)
def test_a_real_feature_is_not_lost_to_its_name(feature, n_rows):
    rng = np.random.default_rng(n_rows)
    X, cells = others(rng, n_rows), FEATURES[feature](rng, n_rows)
    logins = X.assign(last_login=DAY - pd.to_timedelta(rng.integers(0, 90, n_rows), "D"))
    for table in (X, logins):
        expected = TableCleaner().fit_transform(table.assign(x=cells))
        for name in ID_NAMES + SNAPSHOT_NAMES:
            cleaner = TableCleaner()
            assert_array_equal(cleaner.fit_transform(table.assign(**{name: cells})), expected, name)
            assert (cleaner.id_column_, cleaner.as_of_) == (None, None)


WRITERS = {
    "counter": lambda i: i,
    "long": lambda i: 7_000_000 + 37 * i + i % 5,
    "code": lambda i: f"A-{i:05}",
    "blocks": lambda i: 1000 + i + 50_000 * (i > 300),
    "address": lambda i: f"someone{i}@example.org",
}
REPEATS = {
    "once": lambda rng: np.arange(400),
    "a few twice": lambda rng: np.r_[np.arange(400), 3, 7],
    "thrice": lambda rng: np.arange(400).repeat(3),
    "unevenly": lambda rng: np.arange(400).repeat(rng.geometric(0.2, 400)),
    "one of four": lambda rng: np.array([1, 1, 2, 3]),
}


@pytest.mark.parametrize("name", ["customer_id", "account_no", "user_num"])
@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("write", WRITERS)
def test_an_id_is_the_customer_as_a_column_or_an_index(write, repeats, name):
    rng = np.random.default_rng(0)
    who = rng.permutation(REPEATS[repeats](rng))
    X = others(rng, len(who)).assign(**{name: [*map(WRITERS[write], who)]})
    for table in (X, X.set_index(name), pl.from_pandas(X), X.to_dict("records")):
        found = find_customers(table)
        assert (found.name, found.ids.tolist()) == (name, X[name].tolist())
        assert_array_equal(pd.factorize(found.numbers)[0], pd.factorize(who)[0])


def test_numbers_that_repeat_by_chance_are_customers_if_their_rows_agree():
    rng = np.random.default_rng(0)
    who = rng.integers(80, size=1500)
    assert find_customers(others(rng, 1500).assign(user_num=who)) is None
    assert find_customers(others(rng, 80).iloc[who].assign(user_num=who)).name == "user_num"


def test_what_follows_from_a_feature_does_not_make_it_a_customer():
    rng = np.random.default_rng(0)
    seats, model = FEATURES["seats"](rng, 1500), rng.integers(30, size=1500)
    X = others(rng, 1500).assign(user_num=seats, fee=12 * seats, storage=5 * seats)
    X = X.assign(phone=[f"A{2100 + i}" for i in model], price=rng.random(30)[model], size=model % 7)
    assert {*TableCleaner().fit(X).kinds_.values()} == {"number", "category"}


@pytest.mark.parametrize("n_again", [0, 30])
def test_thinly_and_unevenly_spread_ids(n_again):
    rng = np.random.default_rng(0)
    ids = np.unique(rng.lognormal(12, 1.5, 1000).astype(int))
    ids = np.r_[ids, ids[:n_again]]
    assert find_customers(others(rng, len(ids)).assign(account_no=ids)).name == "account_no"


@pytest.mark.parametrize(
    ("own", "shared"),
    [("customer_id", "household_id"), ("account_id", "owner_user_id"), ("id", "employer_id")],
)
def test_what_customers_share_does_not_beat_their_own_id(own, shared):
    X = others(np.random.default_rng(0), 600)
    assert find_customers(X.assign(**{shared: X.index // 2, own: X.index + 100})).name == own


def test_bestsellers_tell_a_product_from_a_customer():
    rng = np.random.default_rng(0)
    item = rng.zipf(1.3, 1000) % 2000
    assert find_customers(others(rng, 2000).iloc[item].assign(garment_id=item)) is None


def test_a_row_number_is_left_out_and_is_nobody():
    X = others(np.random.default_rng(0), 200).reset_index()
    assert TableCleaner().fit(X).kinds_["index"] == "identifier"
    assert find_customers(X) is None
    assert find_customers(X.assign(ref=[f"K{i}" for i in X.index])).name == "ref"
    assert find_customers(X.assign(postcode=[f"K{i % 195}" for i in X.index])) is None


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["c1", "C1 ", "c2", None, "unknown"], [0, 0, 1, 2, 3]),
        (["a1B2", "a1b2Z", "a1B2z", "a1B2 ", "c3D4"], [0, 1, 2, 0, 3]),
    ],
)
def test_case_tells_ids_apart_only_where_they_mix_it(ids, expected):
    found = find_customers(pd.DataFrame({"customer_id": ids}))
    assert pd.factorize(found.numbers)[0].tolist() == expected


def test_what_a_model_has_decided_holds_for_any_few_rows():
    rng = np.random.default_rng(0)
    X = others(rng, 600).assign(user_num=FEATURES["seats"](rng, 600), who=np.arange(600) // 2)
    encoder = TableEncoder(kinds={"who": "identifier"})
    model = make_pipeline(encoder, LogisticRegression()).fit(X, X.visits > 2)
    few = X.drop_duplicates("user_num")[:8]
    assert find_customers(few).name == "user_num"
    assert find_customers(few, model).name == "who"
    assert find_customers(few.set_index("who"), model).name == "who"
    assert find_customers(few.drop(columns="who"), model) is None


@pytest.mark.parametrize("name", ["snapshot", "report_month", "month_start"])
def test_months_are_snapshots_if_customers_recur_or_events_lead_up_to_them(name):
    rng = np.random.default_rng(0)
    months = pd.date_range("2024", periods=6, freq="MS").repeat(100)
    X = others(rng, 600).assign(**{name: months})
    past = months - pd.to_timedelta(rng.integers(0, 900, 600), "D")
    assert TableCleaner().fit(X.assign(customer_id=np.arange(600) % 100)).as_of_ == name
    assert TableCleaner().fit(X.assign(signup=past)).as_of_ == name
    within = months + pd.to_timedelta(rng.integers(0, 28, 600), "D")
    assert TableCleaner().fit(X.assign(last_login=within)).as_of_ == name
    assert TableCleaner().fit(X).as_of_ is None
    assert TableCleaner().fit(X.assign(contract_end=months + pd.Timedelta(days=365))).as_of_ is None


COUNTS = {
    "spreadsheet": lambda days: days + 25_569,
    "seconds": lambda days: 86_400 * days,
    "milliseconds": lambda days: 86_400_000 * days,
    "nanoseconds": lambda days: 86_400 * 10**9 * days,
    "text": lambda days: (days + 25_569).astype(str),
}


@pytest.mark.parametrize("write", COUNTS.values(), ids=COUNTS)
def test_numbers_under_a_dates_name_are_dates(write):
    idle = np.random.default_rng(0).integers(0, 90, 200)

    def export(day):
        return pd.DataFrame({"snapshot": write(0 * idle + day), "last_payment": write(day - idle)})

    cleaner = TableCleaner().fit(export(19_800))
    assert_allclose(cleaner.transform(export(19_900)).ravel(), idle)
    typed = pd.DataFrame({"snapshot": [DAY], "last_payment": [DAY - pd.Timedelta(days=3)]})
    assert cleaner.transform(typed).item() == 3


@pytest.mark.parametrize(
    "name", ["salary", "spend_to_date", "last_payment", "income_at_signup", "snapshot_balance"]
)
def test_amounts_of_the_same_size_are_no_dates(name):
    X = pd.DataFrame({name: np.random.default_rng(0).normal(42_000, 5000, 200).round()})
    assert TableCleaner().fit(X).kinds_[name] == "number"
