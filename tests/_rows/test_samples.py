import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

from hetens._rows.folds import make_folds
from hetens._rows.labelled import read_rows
from hetens._rows.samples import draw_by_class, hold_out_fifth, thin


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rows_of(sizes, **metadata):
    return read_rows(np.repeat(np.arange(len(sizes)), sizes), sum(sizes), **metadata)


def test_classes_are_numbered_by_weight_and_then_by_first_row():
    rows = read_rows(list("ccbaa"), 5, sample_weight=[1, 1, 3, 1, 1]).by_size()
    assert rows.classes.tolist() == ["b", "c", "a"]
    assert rows.y.tolist() == list("ccbaa")


def test_a_fifth_of_each_class_is_held_out_and_a_lone_row_stays(rng):
    rows = rows_of([100, 15, 1])
    train, test = hold_out_fifth(rows, rng)
    assert np.bincount(rows.codes[test], minlength=3).tolist() == [20, 3, 0]
    assert sorted([*train, *test]) == list(range(116))
    assert hold_out_fifth(rows_of([2, 2]), rng) is None


def test_a_group_is_held_out_whole_and_counts_for_its_rarest_class(rng):
    rows = rows_of([190, 10], groups=np.arange(200) % 50)
    train, test = hold_out_fifth(rows, rng)
    assert not set(rows.groups[train]) & set(rows.groups[test])
    assert np.bincount(rows.codes[test]).tolist() == [38, 2]


def test_a_rare_class_keeps_its_rows_and_leaves_the_rest_to_the_others(rng):
    rows = rows_of([9000, 3000, 50], sample_weight=np.arange(12_050) >= 1000)
    drawn, chances = draw_by_class(rows, 2050, rng)
    assert drawn.min() >= 1000
    assert_allclose(np.bincount(rows.codes[drawn]), [1000, 1000, 50], rtol=0.06)
    assert_array_equal(chances[-50:], 1)


@pytest.mark.parametrize("balance", [0.7, 1])
def test_a_thinned_sample_keeps_the_weight_of_each_class(rng, balance):
    rows = rows_of([20_000, 2000, 1], sample_weight=rng.lognormal(size=22_001))
    sample = thin(rows, 3000, rng, balance)
    assert 3000 <= len(sample.codes) <= 3003
    totals = [np.bincount(part.codes, part.weights) for part in (sample, rows)]
    assert_allclose(*totals, rtol=0.06)


@pytest.mark.filterwarnings("error")
def test_groups_reach_a_users_splitter_and_not_one_that_would_warn_of_them():
    class ByParity(KFold):
        def split(self, X, y, groups):
            yield groups % 2 == 0, groups % 2 == 1

    rows = read_rows(np.arange(40) % 2, 40, groups=np.arange(40) // 2)
    ((_, test),) = make_folds(ByParity(), rows.codes, rows, 0)
    assert_array_equal(rows.groups[test] % 2, 1)
    assert len(make_folds(KFold(4), rows.codes, rows, 0)) == 4
