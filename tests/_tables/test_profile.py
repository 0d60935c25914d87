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
        *[(name, lambda c: None) for name in ("plan", "fee", "signup")],
        ("fee", lambda c: c.where(c.index % 50 == 0)),
        *[(name, lambda c: 100 * c) for name in ("price", "fee", "spend", "balance", "active")],
        *[(name, lambda c: c / 100) for name in ("price", "fee", "balance", "tenure")],
        ("tenure", lambda c: 30 * c),
        ("tenure", lambda c: c / 12),
        ("fee", lambda c: (c / 12).round(2)),
        ("fee", lambda c: 7.45 * c),
    ],
)
def test_a_broken_column_is_named_and_no_other(column, change, n_rows):
    X = LATER[:n_rows]
    assert flagged(X.assign(**{column: change(X[column])})) == {column: "broken"}
    assert "broken" not in flagged(X.assign(**{column: change(X[column])})[:20]).values()


@pytest.mark.parametrize("n_rows", [1, 20, 6000])
@pytest.mark.parametrize("name", ["last_login", "zuletzt_gesehen"])
def test_dates_of_last_activity_that_have_moved_on_are_broken_in_any_number(name, n_rows):
    train, later = (X.rename(columns={"last_login": name}) for X in (TRAIN, LATER[:n_rows]))
    later[name] += pd.Timedelta(days=150)
    assert flagged(later, TableProfile(train)) == {name: "broken"}


def test_stand_ins_neither_hide_moved_dates_nor_pass_for_them():
    def export(X, days):
        dates = (X.last_login + pd.Timedelta(days=days)).dt.strftime("%Y-%m-%d")
        return X.assign(last_login=dates.where(X.index % 10 > 0, "9999-12-31"))

    profile = TableProfile(export(TRAIN, 0))
    assert flagged(export(LATER, 90), profile) == {"last_login": "broken"}
    assert flagged(export(LATER, 0), profile) == flagged(export(LATER, 0)[:1], profile) == {}


def test_the_new_contracts_of_a_growing_business_are_not_broken():
    ages = np.sort(np.random.default_rng(0).exponential(300, 3000).round())
    X = pd.DataFrame({"contract_date": pd.Timestamp("2024") - pd.to_timedelta(ages, "D")})
    assert flagged(X[:1000], TableProfile(X[1000:])) == {"contract_date": "suspect"}


def test_a_whole_table_of_fractions_is_no_tail_of_percentages():
    X = pd.DataFrame({"share": np.random.default_rng(0).uniform(0, 100, 2000)})
    assert flagged(X[1000:] / 100, TableProfile(X[:1000])) == {"share": "broken"}


def test_columns_that_break_together_do_not_vouch_for_each_other():
    X = LATER.assign(fee=100 * LATER.fee, spend=100 * LATER.spend, plan=None, price=None)
    assert flagged(X) == dict.fromkeys(["plan", "price", "fee", "spend"], "broken")


def test_a_column_is_found_broken_within_a_segment_too():
    X = LATER[LATER.school == "college"]
    assert flagged(X.assign(plan=X.plan.replace("Basic", "Lite"))) == {"plan": "broken"}
    assert flagged(X.assign(tenure=30 * X.tenure)) == {"tenure": "broken"}


def test_a_segment_may_be_made_of_the_few_rows_that_were_blank():
    def export(X):
        return X.assign(billed=X.billed.fillna(500).where((X.tenure > 0) | (X.plan != "Plus")))

    profile, later = TableProfile(export(TRAIN)), export(customers(20_000, 2))
    assert flagged(later[later.billed.isna()], profile) == {"billed": "suspect"}
    assert flagged(later.assign(billed=None), profile) == {"billed": "broken"}


def test_blanks_that_gave_the_label_away_must_not_take_over():
    profile = TableProfile(TRAIN, telling=["refund"])
    assert flagged(LATER.assign(refund=None), profile) == {"refund": "broken"}
    assert flagged(LATER, profile) == {}


@pytest.mark.parametrize(
    "change",
    [
        *[lambda X, n=n: X[:n] for n in (1, 30, 100, 6000)],
        lambda X: X[X.plan == "Pro"],
        lambda X: X[X.plan == "Pro"].assign(spend=lambda X: X.spend / 4),
        lambda X: X.nlargest(300, "spend"),
        lambda X: X.nsmallest(600, "fee"),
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
        ("plan", lambda c: "Family"),
        ("plan", lambda c: pd.factorize(c)[0]),
        ("town", lambda c: "city " + c.str[5:]),
        ("fee", lambda c: c.where(c.index % 5 < 2)),
        *[(name, lambda c: None) for name in ("field", "rating", "refund")],
        ("fee", lambda c: -c),
        ("billed", lambda c: 0),
        ("active", lambda c: c + 1),
        ("signup", lambda c: c + pd.Timedelta(days=900)),
    ],
)
def test_any_other_shift_is_only_suspect(column, change):
    assert flagged(LATER.assign(**{column: change(LATER[column])})) == {column: "suspect"}


SHAPES = {
    "uniform": lambda rng, n: rng.uniform(0, 2000, n),
    "normal": lambda rng, n: rng.normal(100, 30, n),
    "exponential": lambda rng, n: rng.exponential(50, n),
    "lognormal": lambda rng, n: rng.lognormal(4, 2, n),
    "pareto": lambda rng, n: 10 * (1 + rng.pareto(1, n)),
    "loguniform": lambda rng, n: 10 ** rng.uniform(0, 6, n),
    "mostly zero": lambda rng, n: rng.lognormal(3, 1.5, n) * (rng.random(n) < 0.3),
}


@pytest.mark.parametrize("places", [0, 2, 12])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_tail_or_sorted_fold_is_taken_for_another_unit(shape, places):
    rng = np.random.default_rng(0)
    for n_rows in (3000, 20_000):
        X = pd.DataFrame({"x": np.sort(SHAPES[shape](rng, n_rows).round(places))})
        rows, whole = np.arange(n_rows), TableProfile(X)
        for part in (
            *np.array_split(rows, 3),
            *np.array_split(rows, 2),
            *rows.reshape(100, -1)[::99],
        ):
            others = X.drop(part).assign(z=lambda X: X.index % 2)
            assert "broken" not in flagged(X.iloc[part], whole).values()
            assert (
                "broken"
                not in flagged(X.iloc[part].assign(z=part % 2), TableProfile(others)).values()
            )
    assert flagged(1000 * X.sample(500, random_state=0), whole).keys() == {"x"}


@pytest.mark.parametrize("factor", [100, 0.01])
def test_amounts_of_both_signs_in_another_unit(factor):
    X = pd.DataFrame({"change": np.random.default_rng(0).normal(0, 30, 2000).round(2)})
    assert flagged(factor * X[1000:], TableProfile(X[:1000])) == {"change": "broken"}


def test_a_segment_of_larger_customers_is_no_other_unit():
    business = LATER.assign(plan="Business", fee=10 * LATER.fee)
    assert flagged(business) == {"plan": "suspect", "fee": "suspect"}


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


def test_a_profile_knows_its_own_table_and_no_other():
    X = customers(300, 0).assign(town=[f"town {i % 7 or i}" for i in range(300)])
    profile = pickle.loads(pickle.dumps(TableProfile(X)))
    assert profile.is_of(X)
    assert profile.is_of(X.iloc[::-1, ::-1].reset_index(drop=True))
    assert profile.is_of(X.to_dict("records"))
    assert not profile.is_of(customers(300, 1).assign(town=X.town))
    assert not profile.is_of(X.assign(fee=X.fee + (X.index == 77)))
    assert not profile.is_of(X.assign(fee=X.fee.to_numpy()[::-1]))
    del profile._digest  # as in a stored one
    assert not profile.is_of(X)


def test_tables_that_are_alike_by_chance_are_not_taken_for_the_same():
    flags = pd.DataFrame({"active": [0, 1, 1] * 50})
    assert TableProfile(flags).is_of(flags)
    assert not TableProfile(flags).is_of(flags[::-1])
    notes = pd.DataFrame({"note": [f"call number {i} was long" for i in range(300)]})
    assert not TableProfile(notes[:150]).is_of(notes[150:])
