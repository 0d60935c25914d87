"""Columns that give the label away are named, and strong honest ones are not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from hetens._rows.labelled import LabelledRows
from hetens._tables.copies import with_structure
from hetens._tables.leaks import find_leaks
from hetens._tables.survey import survey_table

N = 2000
rng = np.random.default_rng(0)
FEE, SOME, DAYS = rng.normal(size=N), rng.random(N), rng.integers(1, 90, N)
LEFT = rng.random(N) < expit(FEE - 1.5)
SNAPSHOT = pd.date_range("2024", periods=4, freq="MS").repeat(N // 4)


def leaks(X, y, pos_label=1):
    classes, codes = np.unique(y, return_inverse=True)
    return find_leaks(X, survey_table(X), LabelledRows(classes, codes, pos_label))


def dates(days):
    return (SNAPSHOT + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")


def table(cells):
    return pd.DataFrame({"snapshot": SNAPSHOT, "last_call": dates(-DAYS), "fee": FEE, "x": cells})


LEAKS = {
    "far-off date": np.where(LEFT, dates(DAYS), "9999-12-31"),
    "early date": np.where(LEFT & (SOME < 0.5), dates(-DAYS), "1900-01-01"),
    "two stand-ins": np.where(
        LEFT & (SOME < 0.7), dates(-DAYS), np.where(DAYS < 45, "9999-12-31", "2099-12-31")
    ),
    "debt": np.where(LEFT & (SOME < 0.3), -1, 1) * DAYS / 3,
    "refund": np.where(LEFT & (SOME < 0.1), DAYS / 3, 0),
    "stand-in amount": np.where(LEFT & (SOME < 0.7), DAYS, -1),
    "flag": LEFT & (SOME < 0.1),
    "stayers' orders": dates(np.where(~LEFT & (SOME < 0.2), DAYS, -DAYS)),
    "churners' calls": dates(np.where(LEFT & (SOME < 0.2), DAYS, -DAYS)),
    "status": np.where(LEFT & (SOME < 0.15), "closed", np.where(DAYS < 30, "new", "active")),
    "score": SOME + LEFT,
    "score as text": [f"${value:.2f}" for value in 9 * (SOME + LEFT)],
    "stayers' amount": np.where(~LEFT & (SOME < 0.6), DAYS, np.nan),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_whatever_the_classes_are_called(name):
    X = table(LEAKS[name])
    assert [*leaks(X, LEFT * 1)] == ["x"]
    assert [*leaks(X, np.where(LEFT, "churn", "stay"), None)] == ["x"]


@pytest.mark.parametrize(
    "cells",
    [
        SOME + 0.8 * LEFT,  # pure at both ends, with an AUC of 0.98
        np.where(np.where(LEFT, 0.6, 0.02) > SOME, DAYS, 0),
        np.where(np.where(LEFT, 0.6, 0.02) > SOME, DAYS, np.nan),
        np.where(LEFT & (SOME < 0.03), "d", np.array([*"abc"])[DAYS % 3]),
        np.where(~LEFT & (SOME < 0.1), "d", np.array([*"abc"])[DAYS % 3]),
        dates(DAYS - 30),
    ],
)
def test_a_strong_honest_column_is_no_leak(cells):
    assert leaks(table(cells), LEFT * 1) == {}


@pytest.mark.parametrize("n_rows", [20, 200, 2000])
def test_noise_is_no_leak(n_rows):
    rng = np.random.default_rng(n_rows)
    X = rng.poisson(rng.exponential(0.3, 200), (n_rows, 200)).astype(float)
    X[rng.random(X.shape) < 0.02] = np.nan
    assert leaks(X, np.arange(n_rows) % 5 // 4) == {}


def leaks_among_copies(cells, groups):
    rng = np.random.default_rng(1)
    rows = np.r_[np.arange(N), np.flatnonzero(LEFT).repeat(rng.integers(0, 16, LEFT.sum()))]
    X, given = table(cells).iloc[rows], {} if groups is None else {"groups": groups[rows]}
    read = survey_table(X)
    found = with_structure(LabelledRows(np.arange(2), LEFT[rows] * 1, 1, given), X, read, 5)
    assert found.copies is not None
    return find_leaks(X, read, found)


GROUPS = {"none": None, "regions": np.array([*"nesw"])[DAYS % 4], "customers": np.arange(N) % 500}


@pytest.mark.parametrize("groups", GROUPS)
def test_the_most_copied_row_is_no_leak(groups):
    assert leaks_among_copies(SOME, GROUPS[groups]) == {}


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("name", ["refund", "status", "score"])
def test_a_leak_is_named_among_copies_however_coarse_the_groups(name, groups):
    assert [*leaks_among_copies(LEAKS[name], GROUPS[groups])] == ["x"]


@pytest.mark.parametrize("name", ["telco", "mlc", "bank", "iranian", "creditcard"])
def test_published_churn_tables_have_none(load_set, name):
    X, y, pos_label = load_set(name)
    assert leaks(X, y, pos_label) == {}
