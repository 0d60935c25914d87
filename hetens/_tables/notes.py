"""Tell the user of a table's faults, unless its rows were made up in order to inspect a model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hetens._utils.filters import warn
from hetens.exceptions import DataWarning

# Unlike the filters of `warnings`, this belongs to one thread.
IS_CHECKED: ContextVar[bool] = ContextVar("is_checked", default=True)


@contextmanager
def unchecked() -> Iterator[None]:
    """Let any reader or ensemble, however deep in a model, take rows without a complaint."""
    token = IS_CHECKED.set(False)
    try:
        yield
    finally:
        IS_CHECKED.reset(token)


def warn_of(notes: Iterable[str]) -> None:
    for note in notes if IS_CHECKED.get() else ():
        warn(note, DataWarning)
