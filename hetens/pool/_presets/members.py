"""The members of "fast", "default" and "best", in the order in which a time budget takes them."""

from functools import partial

from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from hetens._members.libraries import LIGHTGBM
from hetens._members.listing import Members
from hetens._members.views import viewing
from hetens._utils.versions import logistic_penalty
from hetens.classifiers import GatedNetworkClassifier as Network
from hetens.classifiers import LearnedKernelClassifier as Kernel
from hetens.classifiers import SymmetricBoostingClassifier as Boosting
from hetens.pool._presets.staged_lightgbm import StagedLightGBMClassifier as LightGBM
from hetens.preprocessing import ArithmeticEncoder, CrossEncoder

_arithmetic = partial(ArithmeticEncoder, with_table=False)
_nested = partial(_arithmetic, max_features=24, nested=True)
_crosses = partial(CrossEncoder, with_table=False)


def fast() -> Members:
    boosting = Boosting(5, learning_rate=0.18, max_samples=2000, max_features=0.3, max_rounds=1000)
    network = Network((32, 32), learning_rate=0.02, n_pieces=6, max_rounds=200)
    return [
        ("logistic", _logistic()),
        ("network", network),
        ("boosting", viewing(boosting, arithmetic=_arithmetic(), crosses=_crosses(max_crossed=9))),
    ]


def default() -> Members:
    # With the first two alone it is as good as "fast", so a short budget costs nothing.
    return [
        ("logistic", _logistic()),
        ("deep_boosting", _with_both_views(Boosting(6, learning_rate=0.07))),
        ("smooth_network", _with_both_views(Network(n_pieces=4))),
        ("shallow_boosting", Boosting(4, learning_rate=0.13)),
        ("kernel", Kernel(n_directions=4)),
        ("extra_trees", ExtraTreesClassifier(25, min_samples_leaf=0.0003)),
        ("additive", Boosting(1, learning_rate=0.3, max_samples=1500, max_rounds=600)),
    ]


def best() -> Members:
    LIGHTGBM.load()
    lightgbm = partial(
        LightGBM,
        200,
        max_depth=10,
        min_samples_leaf=1,
        l2_regularization=0.5,
        learning_rate=0.022,
        max_features=0.4,
    )
    network = partial(Network, n_pieces=16, max_rounds=4000)
    deep = network((128, 128, 128), learning_rate=0.004, weight_decay=1.0)
    wide = network((256, 128, 128), learning_rate=0.003, weight_decay=0.5, dropout=0.3)
    on_views = network((128, 128, 128), n_pieces=8, learning_rate=0.006, weight_decay=1.5)
    slow = viewing(
        Boosting(6, learning_rate=0.04, max_rounds=3000),
        arithmetic=_nested(max_features=48),
        crosses=_crosses(max_features=96, max_crossed=20, max_extended=12),
    )
    return [
        *default(),
        ("lightgbm", _with_both_views(lightgbm())),
        ("view_kernel", _with_both_views(Kernel())),
        ("arithmetic_boosting", viewing(Boosting(4, learning_rate=0.12), arithmetic=_nested())),
        ("deep_network", deep),
        ("slow_boosting", slow),
        ("plain_lightgbm", lightgbm()),
        ("view_network", _with_both_views(on_views)),
        ("wide_network", wide),
    ]


def _with_both_views(model: BaseEstimator) -> Pipeline:
    return viewing(model, arithmetic=_nested(), crosses=_crosses(max_extended=6))


def _logistic() -> LogisticRegression:
    return LogisticRegression(solver="lbfgs", max_iter=2000, **logistic_penalty(3.0))
