"""Run jobs in parallel, with no more threads than cores, and show each of their warnings once."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from typing import TypeVar
from warnings import WarningMessage

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_info, threadpool_limits

from hetens._utils.filters import DistinctWarnings, recording

T = TypeVar("T")


class Workers:
    """A share of the machine: how many jobs run at once, and how many threads each may use."""

    def __init__(self, n_jobs: int | None, shown: DistinctWarnings | None = None) -> None:
        # Dask answers with the size of its cluster, whatever it is asked for.
        available = effective_n_jobs(n_jobs)
        self.n_jobs = min(available, n_jobs) if n_jobs and n_jobs > 0 else available
        self.threads: int | None = None
        self._warnings = shown or DistinctWarnings()
        backend = get_active_backend()[0]
        self.streams = backend.supports_return_generator
        self._uses_threads = getattr(backend, "uses_threads", False)
        if backend.nesting_level and self._uses_threads:
            # Inside another parallel job, whose share joblib has put in the thread pools' limits.
            cores = min((pool["num_threads"] for pool in threadpool_info()), default=1)
            self.n_jobs = min(self.n_jobs, cores)
            self.threads = cores // self.n_jobs
        elif self.n_jobs > 1:
            self.threads = max(1, cpu_count() // self.n_jobs)

    def run(self, job: Callable[..., T], arguments: Iterable[Iterable[object]]) -> Iterator[T]:
        """Yield results as they come. ``arguments`` is read as workers fall idle, in any thread."""
        if self.n_jobs == 1:
            for args in arguments:
                with self._warnings.held_back():
                    result = job(*args)
                yield result
            return
        parallel = Parallel(
            self.n_jobs,
            return_as="generator_unordered" if self.streams else "list",
            pre_dispatch=self.n_jobs,
            batch_size=1,  # in a batch, a finished job would wait for the others
        )
        jobs = (delayed(_work)(self.threads, job, *args) for args in arguments)
        # Threads cannot record their own warnings, and in them scikit-learn's uses of
        # catch_warnings overlap and can leave filters set.
        guard = self._warnings.held_back() if self._uses_threads else warnings.catch_warnings()
        with guard, threadpool_limits(self.threads, user_api="blas"):
            results = parallel(jobs)
            with closing(results) if self.streams else nullcontext():
                try:
                    for result, caught in results:
                        self._warnings.show(caught)
                        yield result
                finally:
                    warnings.filterwarnings("ignore", ".*input task iterator")  # on an early exit


def _work(threads: int, job: Callable[..., T], *args: object) -> tuple[T, list[WarningMessage]]:
    """Return the job's result, and the warnings that another process would only have printed."""
    # OpenMP's limit belongs to the calling thread, where that of BLAS belongs to the process.
    with recording() as caught, threadpool_limits(threads, user_api="openmp"):
        result = job(*args)
    # As text, since a warning may hold what cannot be pickled.
    return result, [
        WarningMessage(str(w.message), w.category, w.filename, w.lineno) for w in caught
    ]
