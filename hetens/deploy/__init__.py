"""One small model that has learnt a blend, and its exports to ONNX and SQL."""

from hetens._utils.public import publish as _publish
from hetens.deploy._distill import distill
from hetens.deploy._distilled import DistilledClassifier
from hetens.deploy._skops import trusted_types

__all__ = ["DistilledClassifier", "distill", "trusted_types"]

_publish(__name__)
