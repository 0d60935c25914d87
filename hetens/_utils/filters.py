"""Show each warning once, at the user's line, and leave the filters as they were."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from inspect import currentframe
from itertools import takewhile
from os.path import dirname, sep
from threading import Lock, current_thread, main_thread
from traceback import walk_stack
from warnings import WarningMessage

import joblib
import sklearn

import hetens

_LIBRARIES = tuple(dirname(module.__file__ or "") + sep for module in (hetens, joblib, sklearn))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, however many pipelines and calls of ours lie in between."""
    files = (frame.f_code.co_filename for frame, _ in walk_stack(currentframe()))
    inside = takewhile(lambda file: file.startswith(_LIBRARIES), files)
    warnings.warn(message, category, stacklevel=1 + len(list(inside)))


def recording() -> AbstractContextManager[list[WarningMessage]]:
    """Collect warnings. All threads share the record, so only the main one may start it."""
    is_main = current_thread() is main_thread()
    return warnings.catch_warnings(record=True) if is_main else nullcontext([])


class DistinctWarnings:
    """Shows the warnings that it has not shown before. They have passed the filters already."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, type[Warning]]] = set()

    def show(self, caught: list[WarningMessage]) -> None:
        for warning in caught:
            if (key := (str(warning.message), warning.category)) not in self._seen:
                self._seen.add(key)
                warnings.showwarning(
                    warning.message, warning.category, warning.filename, warning.lineno
                )

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """Show a block's warnings as it ends, also if it fails."""
        caught: list[WarningMessage] = []
        try:
            with recording() as caught:
                yield
        finally:
            self.show(caught)


class _FilterGuard:
    """Put the warning filters back once the last of several threads is done.

    scikit-learn's ``check_array`` sets a filter in ``catch_warnings``, which is not thread-safe:
    calls that overlap restore each other's filters. So would a ``catch_warnings`` for each thread.
    """

    def __init__(self) -> None:
        self._lock, self._saved, self._n_inside = Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._n_inside:
                self._saved.enter_context(warnings.catch_warnings())
            self._n_inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_inside -= 1
                if not self._n_inside:
                    self._saved.close()


keeping_filters = _FilterGuard()
