"""The ensemble, which wires a pool, its calibrators and a selector together."""

from hetens._blending.blend import FittedBlend
from hetens._utils.public import publish as _publish
from hetens.ensemble._classifier import HeterogeneousEnsembleClassifier

__all__ = ["FittedBlend", "HeterogeneousEnsembleClassifier"]

_publish(__name__)
# The path that pickles hold. It is set here since hetens loads lazily, and may never look it up.
HeterogeneousEnsembleClassifier.__module__ = "hetens"
