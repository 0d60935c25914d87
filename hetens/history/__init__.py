"""From logs of events to a churn table, with nothing from the future."""

from hetens._utils.public import publish as _publish
from hetens.history._history import History

__all__ = ["History"]

_publish(__name__)
