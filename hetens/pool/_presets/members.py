"""The members of "fast", "default" and "best", in the order in which a time budget takes them."""

from collections.abc import Callable

from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline

from hetens._members.libraries import CATBOOST, LIGHTGBM
from hetens._utils.versions import logistic_penalty
from hetens.classifiers import GatedNetworkClassifier as Network
from hetens.classifiers import SymmetricBoostingClassifier as Boosting
from hetens.pool._names import Members
from hetens.pool._presets.staged_lightgbm import StagedLightGBMClassifier as LightGBM
from hetens.preprocessing import (
    ArithmeticEncoder,
    CategoryFrameEncoder,
    CrossEncoder,
    PiecewiseLinearEncoder,
)


def fast() -> Members:
    boosting = Boosting(5, learning_rate=0.18, max_samples=2000, max_features=0.3)
    network = Network((32, 32), learning_rate=0.02, n_pieces=6, max_rounds=200)
    return [
        ("logistic", _logistic()),
        ("network", network),
        ("boosting", _viewing(boosting, arithmetic={}, crosses={"max_crossed": 9})),
    ]


def default() -> Members:
    return [
        ("logistic", _logistic()),
        ("shallow_boosting", Boosting(4)),
        ("network", Network()),
        ("deep_boosting", _viewing(Boosting(6, learning_rate=0.07), arithmetic={}, crosses={})),
        ("smooth_network", _viewing(Network(n_pieces=1), arithmetic={}, crosses={})),
        ("additive", Pipeline([("pieces", PiecewiseLinearEncoder(10)), ("model", _logistic())])),
        ("extra_trees", ExtraTreesClassifier(30, min_samples_leaf=0.001, max_features=0.3)),
        ("arithmetic_boosting", _viewing(Boosting(5), arithmetic={})),
    ]


def best() -> Members:
    LIGHTGBM.load()
    wide = Network((128, 128), n_pieces=16, dropout=0.3, learning_rate=0.006, weight_decay=0.4)
    members = dict(default()) | {
        "extra_trees": ExtraTreesClassifier(80, min_samples_leaf=0.0003, max_features=0.3),
        "lightgbm": _viewing(LightGBM(), arithmetic={}, crosses={}),
        "plain_network": Network(n_pieces=1, n_networks=2),
        "random_lightgbm": _viewing(
            LightGBM(64, learning_rate=0.06, extra_trees=True, max_features=0.7), arithmetic={}
        ),
        "cross_boosting": _viewing(Boosting(7, learning_rate=0.08), crosses={"max_crossed": 16}),
        "wide_network": _viewing(wide, arithmetic={}),
        "stumpy_boosting": _viewing(Boosting(3, learning_rate=0.12), arithmetic={}),
    }
    return list(members.items())


def extras() -> Members:
    """Slower learners, and views that search further and draw other samples."""
    more: dict[str, dict[str, int]] = {
        "arithmetic": {"max_features": 40},
        "crosses": {"max_features": 96, "max_crossed": 20},
    }
    catboost = CATBOOST.make(n_estimators=400, learning_rate=0.05)
    return [
        ("slow_boosting", _viewing(Boosting(6, learning_rate=0.04, max_rounds=3000), **more)),
        ("networks", Network(n_networks=6)),
        ("catboost", Pipeline([("table", CategoryFrameEncoder()), ("model", catboost)])),
        ("plain_lightgbm", LightGBM(31, learning_rate=0.02, max_rounds=1500)),
        ("smooth_networks", _viewing(Network(n_pieces=1, n_networks=6), **more)),
        ("slow_plain_boosting", Boosting(5, learning_rate=0.04, max_rounds=3000)),
        ("cross_trees", _viewing(ExtraTreesClassifier(200, min_samples_leaf=0.0005), **more)),
        ("cross_networks", _viewing(Network((128, 128), n_networks=4, dropout=0.3), **more)),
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
