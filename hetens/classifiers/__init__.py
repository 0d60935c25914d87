"""Base classifiers that scikit-learn lacks."""

from hetens._utils.public import publish as _publish
from hetens.classifiers._alternating_tree import AlternatingDecisionTreeClassifier
from hetens.classifiers._balanced_forest import ImprovedBalancedForestClassifier
from hetens.classifiers._bayesian_network._estimator import BayesianNetworkClassifier
from hetens.classifiers._csboost import CSBoostClassifier
from hetens.classifiers._logit_leaf import LogitLeafClassifier
from hetens.classifiers._model_tree import LogisticModelTreeClassifier
from hetens.classifiers._rotation_forest import RotationForestClassifier
from hetens.classifiers._rule_ensemble import RuleEnsembleClassifier
from hetens.classifiers._staged.boosting import SymmetricBoostingClassifier
from hetens.classifiers._staged.kernel import LearnedKernelClassifier
from hetens.classifiers._staged.network import GatedNetworkClassifier
from hetens.classifiers._uniform_subsampled import UniformSubsampledClassifier

__all__ = [
    "AlternatingDecisionTreeClassifier",
    "BayesianNetworkClassifier",
    "CSBoostClassifier",
    "GatedNetworkClassifier",
    "ImprovedBalancedForestClassifier",
    "LearnedKernelClassifier",
    "LogisticModelTreeClassifier",
    "LogitLeafClassifier",
    "RotationForestClassifier",
    "RuleEnsembleClassifier",
    "SymmetricBoostingClassifier",
    "UniformSubsampledClassifier",
]

_publish(__name__)
