"""States carry a version, and older ones are migrated. ``nox -s released`` opens real ones."""

import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hetens
from hetens._stored.migrations import MIGRATIONS
from hetens._stored.state import STATE_VERSION, Versioned
from hetens.exceptions import DataWarning
from hetens.preprocessing import TableCleaner
from hetens.selectors import ShrunkLikelihoodSelector

PUBLIC = {
    name: getattr(module, name)
    for module in (importlib.import_module(f"hetens.{p}") for p in hetens.__all__ if p.islower())
    for name in module.__all__
}


def load(kind, state):
    stored = kind.__new__(kind)
    stored.__setstate__(state)
    return stored


def unversioned(model, *absent):
    state = pickle.loads(pickle.dumps(model.__getstate__()))
    return {name: value for name, value in state.items() if name not in ("_state_version", *absent)}


def test_every_estimator_and_all_that_is_migrated_stores_a_version():
    estimators = {
        n for n, item in PUBLIC.items() if isinstance(item, type) and hasattr(item, "fit")
    }
    names = estimators | {migration.owner for migration in MIGRATIONS}
    assert [name for name in names if not issubclass(PUBLIC[name], Versioned)] == []


def test_migrations_are_in_order():
    # The last one runs today's code, and so waits for all the others.
    versions = [migration.version for migration in MIGRATIONS[:-1]]
    assert versions == sorted(versions)


def test_only_the_later_migrations_run_and_a_newer_state_is_refused():
    kind = ShrunkLikelihoodSelector
    state = unversioned(kind(), "min_share")
    assert load(kind, state).min_share == 0
    assert not hasattr(load(kind, state | {"_state_version": 3}), "min_share")
    with pytest.raises(ValueError, match="later release of hetens"):
        load(kind, state | {"_state_version": STATE_VERSION + 1})


def test_a_cleaner_of_the_first_release_keeps_its_reading_until_it_is_fitted_again():
    X = pd.DataFrame(
        {"n": [1, 2] * 3, "day": ["2024-01-05", "2024-01-06"] * 3, "plan": ["a b", "c"] * 3}
    )
    absent = "as_of", "as_of_", "customer_id_", "id_column_"
    old = load(TableCleaner, unversioned(TableCleaner().fit(X), *absent))
    later = pd.DataFrame({"n": ["5+"], "day": ["2024-01-05 12:00 UTC+2"], "plan": ["a-b"]})
    for cleaner in (old, pickle.loads(pickle.dumps(old))):
        with pytest.warns(DataWarning, match=r"'5\+"):
            assert_allclose(cleaner.transform(later), [[np.nan, 19_727 + 14 / 24, np.nan]])
    assert_allclose(old.fit(X).transform(later), [[5.5, 19_727 + 10 / 24, 0]])


@pytest.mark.parametrize(
    "cells",
    [
        [b"tv", "caf\u00e9".encode()],
        [("tv",), ()],
        [b"3.0", b"N/A"],
        [{"tv"}, set()],
        [np.array(["tv", "home net"], dtype=object), np.array(["tv"], dtype=object)],
        [np.array([1, 20]), np.array([1.0, 2.5])],
    ],
)
def test_categories_that_were_spelt_as_python_prints_them_are_still_known(cells):
    printed = pd.DataFrame({"x": [*map(str, cells)] * 3})
    cleaner = TableCleaner(kinds={"x": "category"}).fit(printed)
    old = load(TableCleaner, unversioned(cleaner, "id_column_"))
    assert_array_equal(old.transform(pd.DataFrame({"x": cells * 3})), cleaner.transform(printed))


@pytest.mark.parametrize(
    ("cells", "stray", "later"),
    [
        (["10", "20", "30", "over 40"], "rs 30", "Rs 31"),
        (["2024-01-05", "2024-02-01", "20240301"], "45300", 45301),
    ],
)
def test_cells_that_were_unreadable_stay_blank(cells, stray, later):
    cleaner = TableCleaner().fit([[cell] for cell in cells])
    state = unversioned(cleaner, "id_column_")
    state["_columns"][0]["strays"] = {stray}
    old, rows = load(TableCleaner, state), [[cell] for cell in (*cells, stray, later)]
    with pytest.warns(DataWarning, match="^[^,]*, but also '[^']*1[^']*'. Those"):
        assert_array_equal(
            old.transform(rows)[:, 0], [*cleaner.transform(rows)[:-2, 0], np.nan, np.nan]
        )
