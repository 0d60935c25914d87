"""The members of an ensemble: presets, and the fitting of a pool."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.native import NativeBooster
from hetens._stored.retired import retired_from as _retired_from
from hetens._utils.public import publish as _publish
from hetens.pool._fitted import FittedPool
from hetens.pool._presets.bounded_svc import BoundedSVC
from hetens.pool._presets.pools import make_pool, make_preprocessor
from hetens.pool._presets.staged_lightgbm import StagedLightGBMClassifier
from hetens.pool._tuned import TunedClassifier

__all__ = [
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

if not _TYPE_CHECKING:  # a type checker would accept any misspelt name
    __getattr__ = _retired_from(__name__)
