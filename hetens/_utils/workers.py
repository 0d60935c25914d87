"""Run jobs in parallel, with no more threads than cores, and show each of their warnings once."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any, TypeVar

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_info, threadpool_limits

T = TypeVar("T")


class Workers:
    """A share of the machine: how many jobs run at once, and how many threads each may use."""

    def __init__(self, n_jobs: int | None) -> None:
        # Dask answers with the size of its cluster, whatever it is asked for.
        available = effective_n_jobs(n_jobs)
        self.n_jobs = min(available, n_jobs) if n_jobs and n_jobs > 0 else available
        self.threads: int | None = None
        backend = get_active_backend()[0]
        self.streams = backend.supports_return_generator
        if backend.nesting_level and getattr(backend, "uses_threads", False):
            # Inside another parallel job, whose share joblib has put in the thread pools' limits.
            cores = min((pool["num_threads"] for pool in threadpool_info()), default=1)
            self.n_jobs = min(self.n_jobs, cores)
            self.threads = cores // self.n_jobs
        elif self.n_jobs > 1:
            self.threads = max(1, cpu_count() // self.n_jobs)

    def run(self, job: Callable[..., T], arguments: Iterable[Iterable[Any]]) -> Iterator[T]:
        """Yield results as they come. ``arguments`` is read as workers fall idle, in any thread."""
        if self.n_jobs == 1:
            yield from (job(*args) for args in arguments)
            return
        parallel = Parallel(
            self.n_jobs,
            return_as="generator_unordered" if self.streams else "list",
            pre_dispatch=self.n_jobs,
            batch_size=1,  # in a batch, a finished job would wait for the others
        )
        jobs = (delayed(_work)(self.threads, job, *args) for args in arguments)
        # In threads, scikit-learn's own uses of catch_warnings overlap and can leave filters set.
        with warnings.catch_warnings(), threadpool_limits(self.threads, user_api="blas"):
            results = parallel(jobs)
            with closing(results) if self.streams else nullcontext():
                try:
                    for result, caught in results:
                        for warning in caught:
                            warnings.showwarning(*warning)
                        yield result
                finally:
                    warnings.filterwarnings("ignore", ".*input task iterator")  # on an early exit


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Show a warning that comes up again, as it does in each fold, only the first time."""
    show, seen = warnings.showwarning, set()

    def show_once(message: Any, category: type[Warning], *place: Any) -> None:
        if (str(message), category) not in seen:
            seen.add((str(message), category))
            show(message, category, *place)

    with _showing_with(show_once):
        yield


@contextmanager
def _showing_with(show: Callable[..., None]) -> Iterator[None]:
    # All threads share the hook, so only the main one may swap it.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _work(threads: int, job: Callable[..., T], *args: Any) -> tuple[T, list[Any]]:
    """Return the job's result, and the warnings that another process would only have printed."""
    caught: list[Any] = []

    def keep(message: Any, category: type[Warning], filename: str, line: int, *_: Any) -> None:
        caught.append((str(message), category, filename, line))

    # OpenMP's limit belongs to the calling thread, where that of BLAS belongs to the process.
    with _showing_with(keep), threadpool_limits(threads, user_api="openmp"):
        return job(*args), caught
