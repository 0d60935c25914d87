"""The members of "fast", "default" and "best", in the order in which a time budget takes them."""

from collections.abc import Callable

from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline

from hetens._members.libraries import CATBOOST, LIGHTGBM
from hetens._members.listing import Members
from hetens._utils.versions import logistic_penalty
from hetens.classifiers import GatedNetworkClassifier as Network
from hetens.classifiers import LearnedKernelClassifier as Kernel
from hetens.classifiers import SymmetricBoostingClassifier as Boosting
from hetens.pool._presets.staged_lightgbm import StagedLightGBMClassifier as LightGBM
from hetens.preprocessing import ArithmeticEncoder, CategoryFrameEncoder, CrossEncoder

_NESTED = {"max_features": 24, "nested": True}


def fast() -> Members:
    boosting = Boosting(5, learning_rate=0.18, max_samples=2000, max_features=0.3)
    network = Network((32, 32), learning_rate=0.02, n_pieces=6, max_rounds=200)
    return [
        ("logistic", _logistic()),
        ("network", network),
        ("boosting", _viewing(boosting, arithmetic={}, crosses={"max_crossed": 9})),
    ]


def default() -> Members:
    views = {"arithmetic": _NESTED, "crosses": {"max_extended": 6}}
    return [
        ("logistic", _logistic()),
        ("shallow_boosting", Boosting(4, learning_rate=0.13)),
        ("kernel", Kernel(n_directions=4)),
        ("deep_boosting", _viewing(Boosting(6, learning_rate=0.07), **views)),
        ("smooth_network", _viewing(Network(n_pieces=4), **views)),
        ("extra_trees", ExtraTreesClassifier(60, min_samples_leaf=0.0003)),
        ("additive", Boosting(1, learning_rate=0.3, max_samples=1500, max_rounds=600)),
    ]


def best() -> Members:
    LIGHTGBM.load()
    wide = Network((96, 64), n_pieces=16, learning_rate=0.008, weight_decay=0.4)
    members = dict(default()) | {
        "extra_trees": ExtraTreesClassifier(100, min_samples_leaf=0.0003, max_features=0.3),
        "wide_network": _viewing(wide, arithmetic={}),
        "lightgbm": _viewing(LightGBM(), arithmetic={}, crosses={}),
        "view_kernel": _viewing(Kernel(), arithmetic={}, crosses={}),
        "arithmetic_boosting": _viewing(Boosting(4, learning_rate=0.12), arithmetic=_NESTED),
        "pair_boosting": Boosting(2, learning_rate=0.2),
    }
    return list(members.items())


def extras() -> Members:
    """Larger and slower learners, and views that search further and draw other samples."""
    views = {
        "arithmetic": {"max_features": 48, "nested": True},
        "crosses": {"max_features": 96, "max_crossed": 20, "max_extended": 12},
    }
    trees = ExtraTreesClassifier(150, min_samples_leaf=0.0001)
    forest = ExtraTreesClassifier(
        200, criterion="entropy", min_samples_leaf=0.0001, max_features=0.5
    )
    catboost = CATBOOST.make(n_estimators=400, learning_rate=0.05)
    return [
        ("networks", _viewing(Network(n_pieces=6, n_networks=4), **views)),
        ("arithmetic_trees", _viewing(trees, arithmetic=views["arithmetic"])),
        ("slow_boosting", _viewing(Boosting(6, learning_rate=0.04, max_rounds=3000), **views)),
        ("plain_network", Network(n_pieces=1, n_networks=2)),
        ("forest", forest),
        ("catboost", Pipeline([("table", CategoryFrameEncoder()), ("model", catboost)])),
    ]


def _logistic() -> LogisticRegression:
    return LogisticRegression(solver="lbfgs", max_iter=2000, **logistic_penalty(3.0))


_VIEWS: dict[str, Callable[..., BaseEstimator]] = {
    "arithmetic": ArithmeticEncoder,
    "crosses": CrossEncoder,
}


def _viewing(model: BaseEstimator, **settings: dict[str, int]) -> Pipeline:
    """Put the named views, with their settings, beside the encoded table."""
    views = [(name, _VIEWS[name](with_table=False, **given)) for name, given in settings.items()]
    return Pipeline([("views", FeatureUnion([("table", "passthrough"), *views])), ("model", model)])
