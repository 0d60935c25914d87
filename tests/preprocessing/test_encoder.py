import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens.datasets import make_churn
from hetens.preprocessing import TableEncoder


@parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


def towns(n_rows=3000, n_towns=300, n_classes=2):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": [f"town {i}" for i in rng.integers(n_towns, size=n_rows)]})
    return X, rng.integers(n_classes, size=n_rows)


@pytest.mark.filterwarnings("error")
def test_output_is_finite_and_keeps_the_order_of_extreme_numbers():
    values = np.array([-1e300, -5, 0, 0, 0, 1, 2, 3, 1e9, 2e9, np.nan])
    encoded = TableEncoder().fit_transform(values[:, None]).astype(np.float32)
    assert np.abs(encoded).max() < 100
    assert_array_equal(rankdata(encoded[:-1, 0]), rankdata(values[:-1]))
    assert_array_equal(encoded[:, 1], np.isnan(values))


def test_normal_numbers_are_about_standardised():
    z = np.random.default_rng(0).normal(size=(5000, 1))
    encoded = TableEncoder().fit_transform(1e6 + 40 * z)
    assert_allclose(encoded[abs(z) < 1], z[abs(z) < 1], atol=0.06)


def test_few_categories_are_one_hot_and_new_ones_match_none():
    encoder = TableEncoder().fit([["a"], ["b"], ["c"], ["a"]])
    assert_array_equal(encoder.transform([["C"], ["new"], [None]]), [[0, 0, 1], [0] * 3, [0] * 3])


def test_many_categories_get_the_rates_that_scikit_learn_gives():
    X, y = towns()
    rare = y == np.bincount(y).argmin()
    rate = rare.mean()
    expected = (TargetEncoder(smooth=20).fit(X, rare).transform(X) - rate) / (rate * (1 - rate))
    encoder = TableEncoder().fit(X, y)
    assert_allclose(encoder.transform(X), expected)
    assert encoder.transform(pd.DataFrame({"town": ["new"]})).item() == 0


def test_training_rows_do_not_see_their_own_labels():
    X, y = towns()
    encoder = TableEncoder()
    assert abs(roc_auc_score(y, encoder.fit_transform(X, y)) - 0.5) < 0.04
    assert abs(roc_auc_score(y, encoder.transform(X)) - 0.5) > 0.15


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_names_do_not_matter(n_classes):
    X, y = towns(n_classes=n_classes)
    encoded = TableEncoder().fit_transform(X, y)
    assert encoded.shape[1] == n_classes - 1
    assert_array_equal(TableEncoder().fit_transform(X, np.array(["z", "m", "a"])[y]), encoded)


def test_without_labels_the_commonest_categories_are_kept():
    X = pd.DataFrame({"x": list("aabbbcdddd")})
    assert TableEncoder(max_categories=2).fit(X).get_feature_names_out().tolist() == ["x_b", "x_d"]


def test_weight_of_two_is_a_repeated_row():
    X, y, _ = make_churn(600, random_state=0)
    X["town"] = towns(600, 25)[0]
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = TableEncoder().fit(X, y, sample_weight=weights).transform(X)
    assert_allclose(weighted, TableEncoder().fit(X.iloc[rows], y[rows]).transform(X), atol=1e-12)


def test_data_frame_output_has_distinct_names_that_boosters_take():
    X = pd.DataFrame({"fee [<5]": [1, 2, None, 4], "a": list("xyzx"), "a_x": [3, 1, 2, 2]})
    with config_context(transform_output="pandas"):
        encoded = TableEncoder().fit_transform(X)
    assert list(encoded) == ["fee___5_", "fee___5__blank", "a_x", "a_y", "a_z", "a_x_"]


def test_pickle_names_no_private_module():
    X, y, _ = make_churn(100, random_state=0)
    encoder = TableEncoder().fit(X.astype(str), y)
    saved = pickle.dumps(encoder)
    assert b"preprocessing._" not in saved
    assert_array_equal(pickle.loads(saved).transform(X), encoder.transform(X))


def test_a_rate_never_comes_from_the_rows_own_group():
    customer = np.arange(1200) // 6
    churned = np.random.default_rng(0).integers(2, size=200)[customer]
    X = pd.DataFrame({"street": [f"street {i}" for i in customer]})
    assert abs(np.corrcoef(TableEncoder().fit_transform(X, churned)[:, 0], churned)[0, 1]) > 0.9
    assert not TableEncoder().fit_transform(X, churned, groups=customer).any()


def test_dates_give_their_season_weekday_and_gaps():
    rng = np.random.default_rng(0)
    joined = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, 400), "D"))
    seen = pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 10, 400), "D"))
    X = pd.DataFrame({"joined": joined, "seen": seen})
    output = TableEncoder().set_output(transform="pandas").fit(X).transform(X)
    expected = {
        "joined_season": joined.dt.day_of_year,
        "joined_weekday": joined.dt.day_of_week,
        "joined_to_seen": (seen - joined).dt.days,
    }
    assert list(output) == ["joined", "seen", *expected]
    for name, values in expected.items():
        assert output[name].corr(values, method="spearman") > 0.97
