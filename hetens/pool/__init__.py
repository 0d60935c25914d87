"""The members of an ensemble: presets, and the fitting of a pool."""

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.native import NativeBooster
from hetens._utils.public import publish as _publish
from hetens.pool._fitted import FittedPool
from hetens.pool._presets.averaged_mlp import AveragedMLPClassifier
from hetens.pool._presets.bounded_svc import BoundedSVC
from hetens.pool._presets.pools import make_pool, make_preprocessor
from hetens.pool._presets.staged_lightgbm import StagedLightGBMClassifier
from hetens.pool._tuning.tuned import TunedClassifier

__all__ = [
    "AveragedMLPClassifier",
    "BoundedSVC",
    "FittedPool",
    "LabelEncodedClassifier",
    "NativeBooster",
    "StagedLightGBMClassifier",
    "TunedClassifier",
    "make_pool",
    "make_preprocessor",
]

_publish(__name__)
