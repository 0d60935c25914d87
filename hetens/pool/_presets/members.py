"""The members of "fast", "default" and "best", in the order in which a time budget takes them."""

from functools import partial

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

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
    boosting = Boosting(5, learning_rate=0.18, max_samples=2000, max_features=0.3)
    network = Network((32, 32), learning_rate=0.02, n_pieces=6, max_rounds=200)
    return [
        ("logistic", _logistic()),
        ("network", network),
        ("boosting", viewing(boosting, arithmetic=_arithmetic(), crosses=_crosses(max_crossed=9))),
    ]


def default() -> Members:
    deep, smooth = Boosting(6, learning_rate=0.07), Network(n_pieces=4)
    return [
        ("logistic", _logistic()),
        ("shallow_boosting", Boosting(4, learning_rate=0.13)),
        ("kernel", Kernel(n_directions=4)),
        ("deep_boosting", viewing(deep, arithmetic=_nested(), crosses=_crosses(max_extended=6))),
        ("smooth_network", viewing(smooth, arithmetic=_nested(), crosses=_crosses(max_extended=6))),
        ("extra_trees", ExtraTreesClassifier(60, min_samples_leaf=0.0003)),
        ("additive", Boosting(1, learning_rate=0.3, max_samples=1500, max_rounds=600)),
    ]


def best() -> Members:
    LIGHTGBM.load()
    wide = Network((96, 64), n_pieces=16, learning_rate=0.008, weight_decay=0.4)
    members = dict(default()) | {
        "extra_trees": ExtraTreesClassifier(100, min_samples_leaf=0.0003, max_features=0.3),
        "wide_network": viewing(wide, arithmetic=_arithmetic()),
        "lightgbm": viewing(LightGBM(), arithmetic=_arithmetic(), crosses=_crosses()),
        "view_kernel": viewing(Kernel(), arithmetic=_arithmetic(), crosses=_crosses()),
        "arithmetic_boosting": viewing(Boosting(4, learning_rate=0.12), arithmetic=_nested()),
        "pair_boosting": Boosting(2, learning_rate=0.2),
    }
    return list(members.items())


def _logistic() -> LogisticRegression:
    return LogisticRegression(solver="lbfgs", max_iter=2000, **logistic_penalty(3.0))
