import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import (
    check_sample_weight_equivalence_on_dense_data,
    parametrize_with_checks,
)

from hetens import HeterogeneousEnsembleClassifier


def own_members():
    return [("lr", LogisticRegression(tol=1e-10)), ("tree", DecisionTreeClassifier(max_depth=2))]


def weak_members(kind=LogisticRegression):
    """Members that cannot separate the 15 rows of the checks of weight equivalence.

    Those checks have 30 columns, and the same rows in every fold. Members that learn the rows by
    heart leave no single best blend, so rounding would decide the result.
    """
    few_columns = make_column_transformer(("passthrough", slice(4)))
    logistic = make_pipeline(few_columns, kind(solver="newton-cholesky", tol=1e-12))
    return [("lr", logistic), ("tree", DecisionTreeClassifier(max_depth=1))]


class SlightlyMisweighted(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, None if sample_weight is None else sample_weight + 0.001)


def expected_failures(estimator):
    if estimator.estimators != "fast":
        return {}
    # scikit-learn expects the same failures of HistGradientBoostingClassifier itself.
    reason = "a boosted member's bins and leaf sizes count rows, not weights"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [
        HeterogeneousEnsembleClassifier(own_members(), cv=2),
        HeterogeneousEnsembleClassifier(own_members(), cv=2, selector="greedy", refit=False),
        HeterogeneousEnsembleClassifier("fast", cv=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    if "weight_equivalence" in check.func.__name__ and estimator.estimators != "fast":
        estimator = clone(estimator).set_params(estimators=weak_members())
    check(estimator)


@pytest.mark.parametrize("settings", [{}, {"selector": "greedy", "refit": False}], ids=str)
def test_the_check_of_weights_notices_a_misweighted_logistic_regression(settings):
    model = HeterogeneousEnsembleClassifier(weak_members(SlightlyMisweighted), **settings)
    with pytest.raises(AssertionError, match="not equivalent"):
        check_sample_weight_equivalence_on_dense_data("ensemble", model)
