"""The members of an ensemble: presets, and the fitting of a pool."""

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.native import NativeBooster
from hetens._utils.public import publish
from hetens.pool._fitted import FittedPool
from hetens.pool._names import Members as Members
from hetens.pool._names import check_members as check_members
from hetens.pool._names import is_dropped as is_dropped
from hetens.pool._names import is_preset as is_preset
from hetens.pool._names import name_members as name_members
from hetens.pool._presets.averaged_mlp import AveragedMLPClassifier
from hetens.pool._presets.bounded_svc import BoundedSVC
from hetens.pool._presets.pools import extra_members as extra_members
from hetens.pool._presets.pools import make_pool, make_preprocessor
from hetens.pool._presets.staged_lightgbm import StagedLightGBMClassifier
from hetens.pool._scheduling.fit import PoolFitter as PoolFitter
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

publish(__name__)
