"""Stop a fit that has run out of time."""

import ctypes
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_WATCHED: ContextVar[bool] = ContextVar("watched", default=False)
_RETRY_SECONDS = 0.2


class OutOfTime(BaseException):
    """Like Ctrl-C it is no ``Exception``, which a search would take for one failed candidate."""


def has_deadline() -> bool:
    return _WATCHED.get()


def run_until(deadline: float | None, job: Callable[[], T]) -> T:
    """Return the job's result, or raise ``OutOfTime`` soon after ``time.time()`` is ``deadline``.

    Nothing tells how long a model will take, and few have a time limit. So this interrupts it as
    Ctrl-C does, when it next runs Python: after a tree, an epoch or a round of boosting. A signal
    would do that only in the main thread, and not on Windows.
    """
    if deadline is None:
        return job()
    if time.time() >= deadline:
        raise OutOfTime
    thread = ctypes.c_ulong(threading.get_ident())
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    ended, fired = threading.Event(), threading.Event()
    running = [True]

    def watch() -> None:
        wait = min(deadline - time.time(), threading.TIMEOUT_MAX)
        while not ended.wait(wait) and running[0]:
            fired.set()
            raise_in(thread, ctypes.py_object(OutOfTime))
            wait = _RETRY_SECONDS  # a callback from compiled code may swallow it

    watcher = threading.Thread(target=watch, daemon=True)
    token = _WATCHED.set(True)
    try:
        try:
            watcher.start()
            return job()
        finally:
            running[0] = False
            ended.set()
            watcher.join()
    finally:
        ended.set()
        _WATCHED.reset(token)
        # Whatever became of the interruption, the result cannot be trusted.
        if fired.is_set():
            raise OutOfTime from None
