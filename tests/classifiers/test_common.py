"""What every estimator in hetens.classifiers must do."""

import pickle
import pickletools
from inspect import isclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import roc_auc_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from hetens import classifiers

# Why a weight of 2 differs from a repeated row, as in scikit-learn's own forests and boosters.
WEIGHTS_ARE_NOT_REPEATS = {
    "GatedNetworkClassifier": "each step learns from a random batch",
    "ImprovedBalancedForestClassifier": "each tree is grown on a random bootstrap sample",
    "LearnedKernelClassifier": "landmarks are drawn at random from the rows",
    "LogisticModelTreeClassifier": "min_samples_leaf counts rows, not weights",
    "RotationForestClassifier": "each rotation comes from a random bootstrap sample",
    "RuleEnsembleClassifier": "each tree is grown on a random subsample",
    "SymmetricBoostingClassifier": "each tree is split on a random sample",
    "UniformSubsampledClassifier": "a repeated row is dealt into several random parts",
}


def small(cls):
    estimator = cls()
    wanted = {"n_estimators": 10, "max_rounds": 45, "random_state": 0}
    return estimator.set_params(**{k: v for k, v in wanted.items() if k in estimator.get_params()})


PUBLIC = [getattr(classifiers, name) for name in classifiers.__all__]
ESTIMATORS = [small(cls) for cls in PUBLIC if isclass(cls) and issubclass(cls, BaseEstimator)]
# These take dense numbers only, and share their input checks.
NUMERIC = [
    small(classifiers.AlternatingDecisionTreeClassifier),
    small(classifiers.ImprovedBalancedForestClassifier),
    small(classifiers.LogisticModelTreeClassifier),
    small(classifiers.LogitLeafClassifier),
    small(classifiers.RotationForestClassifier),
    small(classifiers.RuleEnsembleClassifier),
    small(classifiers.SymmetricBoostingClassifier),
    small(classifiers.UniformSubsampledClassifier),
]


def name_of(estimator):
    return type(estimator).__name__


def expected_failures(estimator):
    reason = WEIGHTS_ARE_NOT_REPEATS.get(name_of(estimator))
    return {"check_sample_weight_equivalence_on_dense_data": reason} if reason else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(name_of(estimator), estimator)


@pytest.fixture(params=NUMERIC, ids=name_of)
def model(request):
    return clone(request.param)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    return X, (2 * X[:, 0] + 3 * (X[:, 1] > 0.5) + rng.logistic(size=600) > 2).astype(int)


@pytest.mark.parametrize("balanced", [False, True])
def test_results_do_not_depend_on_which_class_sorts_first(model, data, balanced):
    X, y = data
    if balanced:
        keep = np.sort(np.r_[np.flatnonzero(y)[:150], np.flatnonzero(1 - y)[:150]])
        X, y = X[keep], y[keep]
    as_numbers = model.fit(X, y).predict_proba(X)
    as_text = model.fit(X, np.where(y, "churn", "stay")).predict_proba(X)
    assert_array_equal(as_text[:, ::-1], as_numbers)
    assert roc_auc_score(y, as_text[:, 0]) > 0.85


def test_results_do_not_depend_on_units(model, data):
    X, y = data
    rescaled = X * [1e-9, 10, 1e9, 1] + [0, 1.7e9, 0, 0]
    expected = model.fit(X, y).predict_proba(X)
    assert np.abs(model.fit(rescaled, y).predict_proba(rescaled) - expected).mean() < 0.005


def test_rows_without_weight_are_left_out(model, data):
    X, y = data
    expected = model.fit(X[:400], y[:400]).predict_proba(X)
    model.fit(X, y, sample_weight=np.arange(600) < 400)
    assert_allclose(model.predict_proba(X), expected)


def test_weights_decide_between_rows_that_disagree(model, data):
    X, y = data
    both = np.vstack([X, X]), np.r_[y, 1 - y]
    model.fit(*both, sample_weight=np.repeat([1, 0.02], 600))
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.85
    model.fit(*both, sample_weight=np.repeat([0.02, 1], 600))
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) < 0.15


def test_weights_that_sum_to_one_do_not_flatten_the_model(model, data):
    X, y = data
    expected = model.fit(X[:512], y[:512]).predict_proba(X)
    model.fit(X[:512], y[:512], sample_weight=np.full(512, 1 / 512))
    assert_allclose(model.predict_proba(X), expected)


def test_constant_columns_give_one_probability(model, data):
    X, y = np.full((600, 2), 0.1), data[1]
    p = model.fit(X, y).predict_proba(X)[:, 1]
    rate = 0.5 if hasattr(model, "minority_class_") else y.mean()
    assert_allclose(p, rate, atol=0.005)


def test_duplicate_columns_and_few_churners(model, data):
    X = np.column_stack([data[0], data[0][:, 0], np.ones(600)])
    y = np.isin(np.arange(600), X[:, 0].argsort()[-4:])
    assert roc_auc_score(y, model.fit(X, y).predict_proba(X)[:, 1]) > 0.9


def test_text_columns_are_refused_with_the_fix(model):
    with pytest.raises(ValueError, match=r"'France'.*OneHotEncoder"):
        model.fit(pd.DataFrame({"country": ["France", "Spain"] * 5}), [0, 1] * 5)


def test_tags_say_whether_three_classes_work(model, data):
    X = data[0]
    y = np.array(["c", "a", "b"])[np.digitize(X[:, 0], [-1, 0.3])]
    if get_tags(model).classifier_tags.multi_class:
        assert model.fit(X, y).score(X, y) > 0.9
    else:
        with pytest.raises(ValueError, match=r"Only binary.*OneVsRestClassifier"):
            model.fit(X, y)


def test_pickles_name_nothing_private(model, data):
    words = [arg for _, arg, _ in pickletools.genops(pickle.dumps(model.fit(*data)))]
    assert {word for word in words if "hetens" in str(word)} == {"hetens.classifiers"}


def test_an_unseeded_fit_leaves_global_random_state_alone(model, data):
    if "random_state" in model.get_params():
        model.set_params(random_state=None)
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    model.fit(*data).predict(data[0])
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("model", [m for m in NUMERIC if hasattr(m, "n_jobs")], ids=name_of)
def test_results_do_not_depend_on_n_jobs(model, data):
    one, two = (clone(model).set_params(n_jobs=n).fit(*data).predict_proba(data[0]) for n in (1, 2))
    assert_array_equal(one, two)


def test_every_bad_parameter_is_named(model, data):
    for name in model.get_params().keys() - {"n_jobs", "random_state"}:
        for value in (-1, np.nan):
            with pytest.raises((ValueError, TypeError), match=name):
                clone(model).set_params(**{name: value}).fit(*data)
