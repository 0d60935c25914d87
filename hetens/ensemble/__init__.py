"""The ensemble, which wires a pool, its calibrators and a selector together."""

from hetens._utils.public import publish
from hetens.ensemble._blend import FittedBlend
from hetens.ensemble._classifier import HeterogeneousEnsembleClassifier
from hetens.ensemble._held_out import HeldOut as HeldOut
from hetens.ensemble._settings import preset_of as preset_of
from hetens.ensemble._settings import resolve_churn as resolve_churn

__all__ = ["FittedBlend", "HeterogeneousEnsembleClassifier"]

publish(__name__)
# The path that pickles hold. It is set here since hetens loads lazily, and may never look it up.
HeterogeneousEnsembleClassifier.__module__ = "hetens"
