"""The twenty members of Bogaert and Delaere (2023), with the grids of their Tables 2 and 3."""

from functools import partial

from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from hetens import classifiers
from hetens._members.libraries import CATBOOST, LIGHTGBM, XGBOOST
from hetens._members.listing import Members
from hetens._utils.parameters import check_count
from hetens._utils.types import Params, Scoring
from hetens._utils.versions import lasso_solver, logistic_penalty
from hetens.metrics import get_scorer
from hetens.pool._presets.bounded_svc import BoundedSVC
from hetens.pool._tuned import TunedClassifier

N_CANDIDATES = 6
_SVM_MAX_ROWS = 20_000
_SVM_MAX_ITER = 100_000


def paper_pool(n_candidates: int | None = N_CANDIDATES, scoring: Scoring = None) -> Members:
    """Return the members in the order of the paper's Table 6, each at its central setting."""
    if n_candidates is not None:
        check_count(n_candidates, "n_candidates")
    if scoring is not None:
        get_scorer(scoring)
    tuned = partial(TunedClassifier, n_candidates=n_candidates, scoring=scoring)
    staged = partial(tuned, staged_param="n_estimators")
    boosted = {
        name: staged(model, {"n_estimators": [50, 100, 250, 500], "max_depth": [4, 6, 8]})
        for name, model in _gradient_boosters().items()
    }
    # Bagging and AdaBoost name their usual trees, between which a time budget can then stop them.
    members = {
        "LR": tuned(*_lasso()),
        "DT": tuned(*_tree()),
        "SVM": tuned(*_svm(), max_rows=_SVM_MAX_ROWS),
        "NB": _scaled(GaussianNB()),
        "ANN": tuned(*_network()),
        "LLM": classifiers.LogitLeafClassifier(min_samples_leaf=100, confidence=0.25),
        "BAG": staged(
            BaggingClassifier(DecisionTreeClassifier(), n_estimators=50),
            {"n_estimators": [*range(10, 101, 10)]},
        ),
        "USE": tuned(classifiers.UniformSubsampledClassifier(10), {"n_estimators": [10, 15]}),
        "RF": RandomForestClassifier(500, max_features="sqrt"),
        "IBRF": classifiers.ImprovedBalancedForestClassifier(
            50, interval_center=0.5, interval_width=0.1
        ),
        "ADA": staged(
            AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=100),
            {"n_estimators": [10, 50, 100, 250, 500, 1000]},
        ),
        **boosted,
        "LMT": classifiers.LogisticModelTreeClassifier(max_iter=200),
        "RSM": BaggingClassifier(
            DecisionTreeClassifier(), n_estimators=100, max_features=0.5, bootstrap=False
        ),
        "ROTFOR": classifiers.RotationForestClassifier(100, group_size=3),
        "ADT": staged(
            classifiers.AlternatingDecisionTreeClassifier(30),
            {"n_estimators": [10, 20, 30, 40, 50]},
        ),
        "PRE": classifiers.RuleEnsembleClassifier(),
    }
    return list(members.items())


def _scaled(model: BaseEstimator) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def _lasso() -> tuple[BaseEstimator, Params]:
    model = LogisticRegression(l1_ratio=1, max_iter=1000, **lasso_solver(), **logistic_penalty(1))
    penalties = [logistic_penalty(2.0**power) for power in range(-14, 15, 2)]
    (name,) = penalties[0]
    return _scaled(model), {f"model__{name}": [penalty[name] for penalty in penalties]}


def _tree() -> tuple[BaseEstimator, Params]:
    grid = {"min_samples_leaf": [0.01, 0.025, 0.05, 0.1, 0.25, 0.5], "ccp_alpha": [0.0, 0.01]}
    return DecisionTreeClassifier(min_samples_leaf=0.025), grid


def _svm() -> tuple[BaseEstimator, Params]:
    svm = BoundedSVC(C=2.0**3, gamma=2.0**-7, max_iter=_SVM_MAX_ITER)
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    grid = {
        "model__estimator__C": [2.0**power for power in (-5, -1, 3, 7, 11, 15)],
        "model__estimator__gamma": [2.0**power for power in (-15, -11, -7, -3, 1, 3)],
    }
    return _scaled(CalibratedClassifierCV(svm, cv=folds, ensemble=False)), grid


def _network() -> tuple[BaseEstimator, Params]:
    # scikit-learn's penalty is half of alpha times the squared weights, so alpha is twice a decay.
    model = MLPClassifier((5,), "logistic", solver="lbfgs", alpha=0.2, max_iter=5000, tol=1e-3)
    grid = {
        "model__alpha": [2 * decay for decay in (0.001, 0.01, 0.1)],
        "model__hidden_layer_sizes": [(size,) for size in range(2, 21)],
    }
    return _scaled(model), grid


def _gradient_boosters() -> dict[str, BaseEstimator]:
    central: Params = {"n_estimators": 100, "max_depth": 4, "learning_rate": 0.1}
    return {
        "XGB": XGBOOST.make(**central),
        # Left unset, the steps per leaf would depend on n_estimators, and fits could not be shared.
        "CATB": CATBOOST.make(**central, leaf_estimation_iterations=10),
        "LGBM": LIGHTGBM.make(**central),
        "SGB": GradientBoostingClassifier(**central, subsample=0.5, min_samples_leaf=10),
    }
