"""Stop a fit that has run out of time."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from traceback import walk_stack
from types import FrameType
from typing import TypeVar

from hetens._members.libraries import BOOSTERS

T = TypeVar("T")

DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)
_POLL_SECONDS, _RETRY_SECONDS = 0.005, 0.2


class OutOfTime(BaseException):
    """Like Ctrl-C it is no ``Exception``, which a search would take for one failed candidate."""


def check_deadline(deadline: float | None) -> None:
    if deadline is not None and time.time() >= deadline:
        raise OutOfTime


def run_until(deadline: float | None, job: Callable[[], T]) -> T:
    """Return the job's result, or raise ``OutOfTime`` soon after ``time.time()`` is ``deadline``.

    Nothing tells how long a model will take, and few have a time limit. So this interrupts it as
    Ctrl-C does, when it next runs Python: after a tree, an epoch or a round of boosting. A signal
    would do that only in the main thread, and not on Windows.
    """
    if deadline is None:
        return job()
    check_deadline(deadline)
    thread = threading.get_ident()
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    ended, fired = threading.Event(), threading.Event()
    running = [True]

    def watch() -> None:
        wait = min(deadline - time.time(), threading.TIMEOUT_MAX)
        while not ended.wait(wait) and running[0]:
            wait = _POLL_SECONDS
            if _can_interrupt(sys._current_frames()[thread]):
                fired.set()
                raise_in(ctypes.c_ulong(thread), ctypes.py_object(OutOfTime))
                wait = _RETRY_SECONDS  # a callback from compiled code may swallow it

    watcher = threading.Thread(target=watch, daemon=True)
    token = DEADLINE.set(deadline)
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
        DEADLINE.reset(token)
        # Whatever became of the interruption, the result cannot be trusted.
        if fired.is_set():
            raise OutOfTime from None


def _can_interrupt(innermost: FrameType) -> bool:
    """Tell whether the job is outside all that an exception would leave half done.

    That is an import, a destructor, and a booster's library between its rounds: LightGBM would free
    its model twice, and XGBoost would read half a table. Either crashes the interpreter.
    """
    for frame, _ in walk_stack(innermost):
        if frame.f_code is run_until.__code__:
            break
        library = BOOSTERS.get(str(frame.f_globals.get("__name__")).partition(".")[0])
        if library:
            return frame is innermost and frame.f_code.co_name == library.round_function
        if frame.f_code.co_name in ("__del__", "_find_and_load"):
            return False
    return True
