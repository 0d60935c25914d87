"""A time limit that a fit keeps by itself, by looking at the clock between its steps."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# No `fit` has a parameter for it, and it must reach models at any depth of pipeline or search.
DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(BaseException):
    """Like Ctrl-C it is no ``Exception``, which a search would take for one failed candidate."""


@contextmanager
def until(deadline: float | None) -> Iterator[None]:
    """Make ``check_deadline`` raise in this thread by the time ``time.time()`` is ``deadline``."""
    token = DEADLINE.set(min(filter(None, (deadline, DEADLINE.get())), default=None))
    try:
        check_deadline()
        yield
    finally:
        DEADLINE.reset(token)


def check_deadline() -> None:
    """Give the fit up if its time is over. Call this between rounds, trees and folds."""
    if seconds_left() <= 0:
        raise OutOfTime


def seconds_left() -> float:
    deadline = DEADLINE.get()
    return math.inf if deadline is None else deadline - time.time()
