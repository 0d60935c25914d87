"""A fitted ensemble's predictions."""

from collections.abc import Callable
from typing import Any

from hetens._tables.cleaner import TableCleaner
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Table


def remembering(ensemble: Any, X: Table) -> Any:
    """Return a copy in which each member scores ``X`` once, for it and all made from it."""
    return ensemble._remembering(X)


def sole_reader(ensemble: Any) -> tuple[TableCleaner, Callable[[CleanTable], Floats]] | None:
    """Return the cleaner through which the selected members see all, and what scores its table."""
    return (cleaner, ensemble._predict_read) if (cleaner := ensemble._sole_reader()) else None
