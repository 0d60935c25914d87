"""Member by member: which fit runs next, and who is left out when time runs short."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

from hetens._utils.workers import Workers
from hetens.pool._scheduling.jobs import Fold, Jobs, Result, Step
from hetens.preprocessing import CleanTable


@dataclass
class Progress:
    """How far one member is. It reads the folds after ``view``, or raw if that is None."""

    member: Step
    view: Step | None
    waiting: list[int]
    done: dict[int, Result] = field(default_factory=dict)
    error: str | None = None
    is_late: bool = False


class Schedule:
    """Runs the members in order. A member's folds end before its refit, which is the last fold.

    After ``deadline``, or when it clearly cannot make that, a member is left out and the next one
    gets its chance. With ``needs_one``, the first member that does not fail has no deadline.
    """

    def __init__(
        self,
        members: list[tuple[Step, Step | None]],
        folds: list[Fold],
        jobs: Jobs,
        workers: Workers,
        deadline: float | None,
        needs_one: bool,
        table: CleanTable | None,
    ) -> None:
        self.members = {m.name: Progress(m, view, [*range(len(folds))]) for m, view in members}
        self.folds, self.jobs, self.workers = folds, jobs, workers
        self.deadline, self.needs_one, self.table = deadline, needs_one, table
        self.views: dict[str, list[Fold]] = {}
        self._lock = Lock()  # joblib asks for jobs from threads of its own

    def run(self) -> Iterator[Result]:
        """Fit the members, and yield each job's result as it ends."""
        while unfinished := self._unfinished():
            self._prepare(unfinished[0])
            for result in self.workers.run(self.jobs.fit, iter(self._next_job, None)):
                with self._lock:
                    self._record(result)
                yield result

    def is_complete(self, progress: Progress) -> bool:
        return len(progress.done) == len(self.folds)

    def keeps(self, fold: Fold) -> bool:
        """Tell a fold whose models are the ones that will predict."""
        return fold.split is None or self.folds[-1].split is not None

    def _unfinished(self) -> list[Progress]:
        return [
            progress
            for progress in self.members.values()
            if not (progress.error or self.is_complete(progress))
            and not (progress.is_late and self._deadline(progress))
        ]

    def _deadline(self, progress: Progress) -> float | None:
        first = next(other for other in self.members.values() if not other.error)
        return None if self.needs_one and progress is first else self.deadline

    def _folds_of(self, progress: Progress) -> list[Fold] | None:
        return self.folds if progress.view is None else self.views.get(progress.view.name)

    def _prepare(self, progress: Progress) -> None:
        """Fit a member's view in every fold, once for all the members that share it."""
        if progress.view is None or progress.view.name in self.views:
            return
        folds = self.folds if self.table is None else [replace(f, X=self.table) for f in self.folds]
        arguments = [(fold, progress.view, self._deadline(progress)) for fold in folds]
        # The fit on all rows needs the most memory, so it runs while the least is held.
        ready = {f.stage: f for f in self.workers.run(self.jobs.prepare, arguments[::-1]) if f}
        if len(ready) == len(self.folds):
            self.views[progress.view.name] = [ready[fold.stage] for fold in self.folds]
        else:
            progress.is_late = True

    def _next_job(self) -> tuple[Any, ...] | None:
        """Return the arguments of the first job that can start, or None if all must wait."""
        with self._lock:
            for progress in self._unfinished()[: self.workers.n_jobs + 1]:
                folds = self._folds_of(progress)
                if folds is None:
                    break
                if not progress.waiting:
                    continue
                fold = folds[progress.waiting[0]]
                if fold.split is not None or len(progress.done) == len(folds) - 1:
                    number, deadline = progress.waiting.pop(0), self._deadline(progress)
                    sent = replace(fold, preprocessor=None)
                    return progress.member, sent, number, self.keeps(fold), deadline
        return None

    def _record(self, result: Result) -> None:
        progress = self.members[result.member]
        if result.error:
            progress.error = progress.error or result.error
        elif result.output is None:
            progress.waiting.insert(0, result.fold)
            progress.is_late = True
        else:
            progress.done[result.fold] = result
            progress.is_late |= self._would_be_late(progress)

    def _would_be_late(self, progress: Progress) -> bool:
        """Forecast the jobs that have not started from the member's best pace so far."""
        if self.deadline is None or not progress.waiting:
            return False
        sizes = [len(fold.rows.codes) for fold in self.folds]
        # A first fit also pays for imports, and says little until a second has confirmed it.
        paces = [result.seconds / sizes[number] for number, result in progress.done.items()]
        left = [min(paces) * sizes[number] for number in progress.waiting]
        seconds = left[0] if len(paces) == 1 else max(sum(left) / self.workers.n_jobs, *left)
        return time.time() + seconds > self.deadline
