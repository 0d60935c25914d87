"""Which changes to a table count as broken, and which are honest."""

import pickle

import numpy as np
import pandas as pd
import pytest

from hetens.preprocessing import TableProfile

pytestmark = pytest.mark.filterwarnings("error")


def customers(n, seed):
    rng = np.random.default_rng(seed)
    school = rng.choice(["primary", "college", "university"], n, p=[0.1, 0.5, 0.4])
    tenure = rng.integers(0, 72, n)
    return pd.DataFrame(
        {
            "plan": rng.choice(["Basic", "Plus", "Pro", "None"], n, p=[0.5, 0.3, 0.1, 0.1]),
            "price": rng.choice([10.0, 20.0, 30.0], n, p=[0.1, 0.2, 0.7]),
            "fee": rng.normal(60, 20, n),
            "spend": rng.lognormal(3, 2, n),
            "balance": np.where(rng.random(n) < 0.7, 0, rng.normal(900, 200, n)),
            "active": rng.random(n).round() * (rng.random(n) < 0.5),
            "school": school,
            "field": np.where(school == "primary", None, rng.choice(["arts", "law"], n)),
            "tenure": tenure,
            "billed": np.where(tenure == 0, np.nan, rng.normal(500, 50, n)),
            "rating": np.where(rng.random(n) < 0.3, np.nan, rng.integers(1, 6, n)),
            "refund": np.where(rng.random(n) < 0.9, np.nan, rng.normal(20, 2, n)),
            "town": [f"town {i}" for i in rng.zipf(1.5, n)],
            "last_login": pd.Timestamp("2024") - pd.to_timedelta(rng.exponential(30, n) // 1, "D"),
            "signup": pd.Timestamp("2024") - pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )


TRAIN, LATER = customers(3000, 0), customers(6000, 1)
PROFILE = TableProfile(TRAIN)


def flagged(X, profile=PROFILE):
    return profile.compare(X).query("status != 'ok'").status.to_dict()


@pytest.mark.parametrize("n_rows", [300, 6000])
@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("plan", lambda c: c.replace("Plus", "Premium")),
        ("plan", lambda c: c.replace("None", None)),
        ("plan", lambda c: pd.factorize(c)[0]),
        ("town", lambda c: "city " + c.str[5:]),
        ("town", lambda c: "unknown"),
        *[
            (name, lambda c: None)
            for name in ("plan", "fee", "field", "rating", "refund", "signup")
        ],
        ("fee", lambda c: c.where(c.index % 5 < 2)),
        ("rating", lambda c: c.where(c.index % 9 == 0)),
        *[(name, lambda c: 100 * c) for name in ("price", "fee", "spend", "balance")],
        *[(name, lambda c: c / 100) for name in ("price", "fee", "balance", "tenure")],
        ("fee", lambda c: -c),
        ("billed", lambda c: 0),
        ("active", lambda c: c + 1),
        ("last_login", lambda c: c + pd.Timedelta(days=60)),
        ("signup", lambda c: pd.Timestamp(0)),
    ],
)
def test_a_broken_column_is_named_and_no_other(column, change, n_rows):
    X = LATER[:n_rows]
    assert flagged(X.assign(**{column: change(X[column])})) == {column: "broken"}
    assert "broken" not in flagged(X.assign(**{column: change(X[column])})[:20]).values()


def test_columns_that_are_emptied_together_do_not_vouch_for_each_other():
    X = TRAIN.assign(stars=TRAIN.rating)
    found = flagged(X.assign(rating=None, stars=None), TableProfile(X))
    assert found == {"rating": "broken", "stars": "broken"}


def test_a_column_is_found_broken_within_a_segment_too():
    X = LATER[LATER.school == "college"]
    assert flagged(X.assign(field=None)) == {"field": "broken"}
    assert flagged(X.assign(plan=X.plan.replace("Basic", "Lite"))) == {"plan": "broken"}


@pytest.mark.parametrize(
    "change",
    [
        *[lambda X, n=n: X[:n] for n in (1, 30, 100, 6000)],
        lambda X: X[X.school == "primary"],
        lambda X: X[X.tenure == 0],
        lambda X: X[X.plan == "Pro"],
        lambda X: X.nlargest(300, "spend"),
        lambda X: X.nsmallest(60, "fee"),
        lambda X: X.assign(price=1.1 * X.price, fee=1.1 * X.fee, billed=1.1 * X.billed),
        lambda X: X.assign(school=X.school.to_numpy()[::-1]),
        lambda X: X.assign(fee=TRAIN.fee.max(), plan="Pro"),
        lambda X: X.assign(plan=X.plan.str.upper()),
    ],
)
def test_honest_tables_pass_in_silence(change):
    assert flagged(change(LATER)) == {}


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("plan", lambda c: c.where(c.index % 8 > 0, "Family")),
        ("fee", lambda c: c.where(c.index % 4 > 0)),
        ("town", lambda c: "town new"),
        ("signup", lambda c: c + pd.Timedelta(days=900)),
        ("last_login", lambda c: c + pd.Timedelta(days=10)),
    ],
)
def test_milder_shifts_are_only_suspect(column, change):
    assert flagged(LATER.assign(**{column: change(LATER[column])})) == {column: "suspect"}


def test_one_customer_under_many_offers_is_no_table():
    X = LATER[LATER.rating.isna()].iloc[[0] * 200].assign(fee=np.linspace(20, 90, 200))
    assert "broken" not in flagged(X).values()


def test_the_riskiest_may_be_blank_where_blanks_are_risky():
    def risk(X):
        return 3 * X.rating.isna() + X.fee / 40

    riskiest = LATER.loc[risk(LATER).nlargest(600).index]
    profile = TableProfile(TRAIN, risk=risk(TRAIN))
    assert riskiest.rating.isna().all()
    assert flagged(riskiest, profile) == {}
    assert flagged(LATER.assign(rating=None), profile) == {"rating": "broken"}


def test_the_size_of_a_shift_is_the_largest_change_of_a_share():
    X = TRAIN.assign(plan="Pro", price=TRAIN.price.replace(30.0, 20.0))
    report = PROFILE.compare(X)
    assert report["shift"]["plan"] == pytest.approx((TRAIN.plan != "Pro").mean(), abs=1e-6)
    assert report["shift"]["price"] == pytest.approx((TRAIN.price == 30).mean(), abs=1e-6)
    assert report["shift"]["fee"] == 0
    assert report.change["plan"].startswith("'pro' is 100% of it")
    assert report.change["price"] == "its median is 20, against 30 in training"
    change = PROFILE.compare(TRAIN.assign(price=TRAIN.price.replace(10.0, 20.0))).change["price"]
    assert change == f"0% of it is at most 10, against {(TRAIN.price == 10).mean():.0%} in training"


def test_the_profile_holds_no_rows():
    X = customers(30_000, 2).drop(columns="town")
    X["customer_id"] = [f"C{i}" for i in range(len(X))]
    X["surname"] = ["Smith"] * (len(X) - 1) + ["Zwicky"]
    stored = pickle.dumps(TableProfile(X))
    assert len(stored) < 12_000
    assert not any(word in stored.lower() for word in (b"c299", b"zwicky", b"preprocessing._"))
