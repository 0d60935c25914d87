"""The members with which "best" goes on, while a time budget lasts."""

from functools import partial

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import Pipeline

from hetens._members.libraries import CATBOOST
from hetens._members.listing import Members
from hetens._members.views import viewing
from hetens.classifiers import GatedNetworkClassifier, SymmetricBoostingClassifier
from hetens.preprocessing import ArithmeticEncoder, CategoryFrameEncoder, CrossEncoder


def extra_members() -> Members:
    """Return larger and slower learners, and views that search further and draw other samples."""
    formulas = partial(ArithmeticEncoder, max_features=48, nested=True, with_table=False)
    crosses = partial(
        CrossEncoder, max_features=96, max_crossed=20, max_extended=12, with_table=False
    )
    networks = GatedNetworkClassifier(n_pieces=6, n_networks=4)
    boosting = SymmetricBoostingClassifier(6, learning_rate=0.04, max_rounds=3000)
    trees = partial(ExtraTreesClassifier, min_samples_leaf=0.0001)
    catboost = CATBOOST.make(n_estimators=400, learning_rate=0.05)
    return [
        ("networks", viewing(networks, arithmetic=formulas(), crosses=crosses())),
        ("arithmetic_trees", viewing(trees(150), arithmetic=formulas())),
        ("slow_boosting", viewing(boosting, arithmetic=formulas(), crosses=crosses())),
        ("plain_network", GatedNetworkClassifier(n_pieces=1, n_networks=2)),
        ("forest", trees(200, criterion="entropy", max_features=0.5)),
        ("catboost", Pipeline([("table", CategoryFrameEncoder()), ("model", catboost)])),
    ]
