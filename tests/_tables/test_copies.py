"""Copies that oversampling made are found, and natural duplicates are left alone."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from hetens._rows.labelled import LabelledRows
from hetens._tables.copies import with_structure
from hetens._tables.survey import survey_table


def customers(n=800, levels=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4)) if levels is None else rng.integers(levels, size=(n, 4)) * 1.0
    return X, (rng.random(n) < 0.1 + 0.3 * (X[:, 0] > X[:, 0].mean())).astype(np.intp)


def structure(X, y, **metadata):
    return with_structure(LabelledRows(np.unique(y), y, None, metadata), X, survey_table(X), 5)


def groups_of(X, y):
    return structure(X, y).metadata.get("groups")


@pytest.mark.parametrize("n_copies", [6, 40, 400, 4000])
@pytest.mark.parametrize(
    "convert", [np.asarray, pd.DataFrame, sparse.csr_array, lambda X: [str(row) for row in X]]
)
def test_copies_of_one_class_are_grouped_in_any_order(n_copies, convert):
    X, y = customers()
    rng = np.random.default_rng(1)
    source = rng.permutation([*range(len(y)), *rng.choice(np.flatnonzero(y), n_copies)])
    assert (
        pd.factorize(groups_of(convert(X[source]), y[source]))[0] == pd.factorize(source)[0]
    ).all()


def test_copies_among_some_natural_duplicates_and_of_every_class():
    X, y = customers(levels=8)
    source = np.r_[np.arange(800), np.repeat(np.flatnonzero(y), 2)]
    groups = groups_of(X[source], y[source])
    assert (groups[800:] == groups[source[800:]]).all()
    assert len(set(groups[:800][y == 0])) == np.count_nonzero(y == 0)
    X, y = customers()
    source = np.random.default_rng(0).integers(800, size=800)
    assert len(set(groups_of(X[source], y[source]))) == len(set(source))


@pytest.mark.parametrize("levels", [None, 2, 3, 4, 6, 10])
@pytest.mark.parametrize("n", [100, 5000])
def test_natural_duplicates_are_left_alone(levels, n):
    X, y = customers(n, levels)
    assert groups_of(X, y) is None
    X[np.flatnonzero(y)[::2]] = 0  # half of the churners never used the service
    assert groups_of(X, y) is None


@pytest.mark.parametrize("copied", [slice(None), slice(0, 800, 80)], ids=["all", "ten"])
def test_copies_of_whole_numbers_are_grouped(copied):
    X, y = customers(levels=60)
    source = np.r_[np.arange(800), np.arange(800)[copied]]
    assert (pd.factorize(groups_of(X[source], y[source]))[0] == source).all()


@pytest.mark.parametrize("rate", [0.01, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_repeats_of_related_columns_are_natural_however_rare_churn_is(rate, seed):
    rng = np.random.default_rng(seed)
    use = rng.exponential(2, 4000)
    X = np.column_stack([rng.poisson(use * scale) for scale in (0.5, 1, 1, 2, 3)] + [use // 1])
    assert groups_of(X, (rng.random(4000) < rate).astype(np.intp)) is None


def test_repeats_that_sometimes_disagree_on_the_label_are_no_copies():
    X, y = customers()
    again = np.where(np.arange(200) % 10, y[:200], 1 - y[:200])
    assert groups_of(np.vstack([X, X[:200]]), np.r_[y, again]) is None


@pytest.mark.parametrize("code", [0, 1])
def test_the_copies_of_each_class_are_counted(code):
    X, y = customers()
    source = np.r_[np.arange(800), np.repeat(np.flatnonzero(y == code), 2)]
    X, y = pd.DataFrame(X[source]), y[source]
    expected = np.where(np.arange(2) == code, 3, 1).tolist()
    assert structure(X, y).copies.tolist() == expected
    assert structure(X.assign(customer_id=source), y).copies.tolist() == expected
    assert structure(X, y, groups=np.arange(len(y))).copies is None


@pytest.mark.parametrize("has_ids", [True, False])
def test_copies_in_a_coarse_table(has_ids):
    X, y = customers(3000, levels=8)
    source = np.r_[np.arange(3000), np.repeat(np.flatnonzero(y), 3)]
    X = pd.DataFrame(X).assign(customer_id=np.arange(3000) if has_ids else None).iloc[source]
    copies = structure(X, y[source]).copies
    assert copies[1] / copies[0] == pytest.approx(4, rel=0 if has_ids else 0.2)


def test_iranians_duplicates_are_natural(load_set):
    X, y, _ = load_set("iranian")
    assert groups_of(X, y.to_numpy()) is None


@pytest.mark.parametrize("name", ["maternal", "heloc", "amazon", "job_change", "marketing"])
def test_published_duplicates_are_natural(shared, name):
    X = pd.read_csv(shared / "arena" / f"{name}.csv.gz").drop(columns="is_test")
    y = X.pop(json.loads((shared / "arena" / "sets.json").read_text())[name]["target"])
    assert groups_of(X, pd.factorize(y)[0]) is None


def test_interpolated_rows_are_refused_and_sorted_ones_are_not():
    X, y = customers()
    rng, churners = np.random.default_rng(1), X[y == 1]
    neighbours = NearestNeighbors(n_neighbors=5).fit(churners).kneighbors()[1]
    start = rng.integers(len(churners), size=400)
    end = neighbours[start, rng.integers(5, size=400)]
    made = churners[start] + rng.random((400, 1)) * (churners[end] - churners[start])
    labels = np.r_[y, np.ones(400, dtype=np.intp)]
    with pytest.raises(ValueError, match="oversampling with SMOTE"):
        groups_of(np.vstack([X, made]), labels)
    with pytest.raises(ValueError, match="oversampling"):
        groups_of(np.vstack([X, churners[start] + rng.normal(0, 0.05, (400, 4))]), labels)
    assert groups_of(np.vstack([X, rng.normal(0, 0.1, (400, 4))]), labels) is None
    assert groups_of(np.vstack([X, rng.normal(size=(400, 4))]), labels) is None
