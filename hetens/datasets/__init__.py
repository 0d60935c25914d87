"""Synthetic customers and their logs, for examples and tests."""

from hetens._utils.public import publish as _publish
from hetens.datasets._churn import make_churn
from hetens.datasets._events import make_events

__all__ = ["make_churn", "make_events"]

_publish(__name__)
