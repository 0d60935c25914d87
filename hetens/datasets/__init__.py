"""Synthetic churn data, for examples and tests."""

from hetens._utils.public import publish as _publish
from hetens.datasets._churn import make_churn

__all__ = ["make_churn"]

_publish(__name__)
