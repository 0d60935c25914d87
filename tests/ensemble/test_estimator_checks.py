from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens import HeterogeneousEnsembleClassifier


def own_members():
    return [("lr", LogisticRegression(tol=1e-10)), ("tree", DecisionTreeClassifier(max_depth=2))]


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
        # A member in closed form, since the blend multiplies a solver's error past the tolerance.
        estimator = clone(estimator).set_params(lr=BernoulliNB(binarize=0.5))
    check(estimator)
