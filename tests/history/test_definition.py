"""Rows, labels and features equal a plain definition, and owe nothing to the future."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from hetens.history import History

pytestmark = pytest.mark.filterwarnings("ignore::hetens.exceptions.DataWarning")

START, DAY = pd.Timestamp("2024-01-01"), pd.Timedelta(days=1)


def draw_log(rng, n, first=0, last=90):
    # Half of the events are at midnight, where before and after meet.
    days = rng.integers(first, last, n) + rng.random(n) * rng.integers(0, 2, n)
    return pd.DataFrame(
        {
            "who": rng.geometric(0.15, n),
            "when": START + pd.to_timedelta(days, "D").floor("s"),
            "paid": np.where(rng.random(n) < 0.1, np.nan, rng.normal(20, 20, n).round(2)),
            "kind": np.where((days > 30) & (rng.random(n) < 0.2), "new", rng.choice([*"ab"], n)),
            "item": [f"thing {i}" for i in rng.integers(0, 40, n)],
        }
    )


def make(log, other, **options):
    history = History(log, customer="who", time="when", horizon="9D", value="paid", **options)
    return history.join(other, name="calls", time="when")


def plain_row(log, other, who, at):
    def past(lines):
        lines = lines[(lines.who == who) & (lines.when < at)]
        return lines.assign(age=(at - lines.when.dt.floor("D")).dt.days)

    def mean(values):
        return np.mean(values) if len(values) else np.nan

    lines, calls = past(log), past(other)
    ages = sorted({*lines.age})
    gaps, paid = np.diff(ages), lines[lines.age <= 36].dropna()
    row = {
        "who": who,
        "snapshot": at,
        "days_since_last_visit": ages[0],
        "days_between_last_two_visits": mean(gaps[:1]),
        "mean_days_between_visits": mean(gaps),
        "spread_of_days_between_visits": np.std(gaps) if len(gaps) > 1 else np.nan,
        "overdue_ratio": ages[0] / mean(gaps),
        "paid_per_visit": mean(paid.groupby("age").paid.sum()),
        "calls_days_since_last": calls.age[calls.age <= 18].min(),
        "calls_paid_last_9_days": calls.paid[calls.age <= 9].sum(),
        "calls_mean_paid": calls.paid[calls.age <= 36].mean(),
    }
    for events, found in [("visits", ages), ("calls", [*calls.age])]:
        row |= {f"{events}_last_{n}_days": sum(age <= n for age in found) for n in (9, 36)}
        for n in (3, 9, 27):
            row[f"recent_{events}_{n}_day_half_life"] = sum(0.5 ** (age / n) for age in found)
    for prefix, own in [("", lines), ("calls_", calls)]:
        kinds = [*own.kind[own.age <= 18]]
        for name, kind in [("a", "a"), ("b", "b"), ("other", "new")]:
            row[f"{prefix}kind_{name}_share"] = kinds.count(kind) / max(len(kinds), 1)
        row[f"{prefix}distinct_item_last_9_days"] = len({*own.item[own.age <= 9]})
    return row | {f"paid_last_{n}_days": lines.paid[lines.age <= n].sum() for n in (3, 9, 36)}


@pytest.mark.parametrize("seed", range(2))
def test_features_and_labels_equal_the_definition(seed):
    rng = np.random.default_rng(seed)
    log, other, dates = draw_log(rng, 250), draw_log(rng, 150), [START + n * DAY for n in (5, 70)]
    X, y = make(log, other).training_table(dates[::-1])

    def seen(since, before):
        return {*log.who[log.when.between(since, before, inclusive="left")]}

    rows = [(who, at) for at in dates for who in sorted(seen(at - 18 * DAY, at))]
    expected = pd.DataFrame([plain_row(log, other, *row) for row in rows])
    assert_frame_equal(X, expected, check_dtype=False, check_like=True, atol=1e-6)
    assert y.tolist() == [int(who not in seen(at, at + 9 * DAY)) for who, at in rows]
    assert isinstance(X.index, pd.RangeIndex)
    assert y.index.equals(X.index)


@pytest.mark.parametrize("seed", range(8))
def test_no_event_from_the_snapshot_on_changes_its_features_or_values(seed):
    rng = np.random.default_rng(seed)
    logs, day = [draw_log(rng, 900), draw_log(rng, 200)], int(rng.integers(20, 80))
    at = START + day * DAY

    def with_another_future(log):
        kept = log[(log.when < at) | (rng.random(len(log)) < seed % 2 / 2)]
        added = draw_log(rng, 300, day, day + 2 + seed**2).assign(kind="later")
        added = added.assign(who=added.who * 3, paid=added.paid * 1e6)
        return (pd.concat([kept, added]) if seed > 1 else kept).sample(frac=1, random_state=seed)

    history, changed = make(*logs), make(*map(with_another_future, logs))
    assert_frame_equal(changed.table(at), history.table(at), check_exact=True)
    assert_series_equal(changed.value(at), history.value(at), check_exact=True)


def test_a_training_date_has_the_features_of_its_table():
    rng = np.random.default_rng(0)
    history = make(draw_log(rng, 300), draw_log(rng, 100))
    for at, rows in [*history.training_table()[0].groupby("snapshot")][::5]:
        assert_frame_equal(rows.reset_index(drop=True), history.table(at), check_exact=True)


def test_contracts_equal_the_definition():
    log, at = draw_log(np.random.default_rng(0), 300), START + 50 * DAY
    # Every day around the snapshot and the horizon's end, a running contract, and absent ones.
    ended = pd.Series([at + n * DAY for n in range(-2, 12)] + [pd.NaT], index=range(1, 16))
    X, y = make(log, log, ended=ended).training_table([at])
    started = sorted({*log.who[log.when < at]})
    assert X.who.tolist() == [who for who in started if not ended.get(who, pd.NaT) < at]
    assert y.tolist() == [int(ended.get(who, pd.NaT) < at + 9 * DAY) for who in X.who]
    assert X.days_since_last_visit.max() > 18


def test_a_log_of_several_slices_equals_its_sums():
    rng, n = np.random.default_rng(0), 450_000
    when = START + pd.to_timedelta(rng.integers(0, 60, n), "D")
    log = pd.DataFrame({"who": rng.integers(0, 9000, n), "when": when, "paid": 1.0})
    X = History(log, customer="who", time="when", horizon="15D", value="paid").table()
    assert X.paid_last_60_days.tolist() == log.groupby("who").size().tolist()
    assert X.visits_last_60_days.tolist() == log.groupby("who").when.nunique().tolist()
