"""Leave the warning filters as they were, also when several threads are at work."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock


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
