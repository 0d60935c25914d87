"""Member by member: which fit runs next, and who is left out when time runs short."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from threading import Lock

from sklearn.base import BaseEstimator

from hetens._scheduling.jobs import Fold, Inputs, Jobs, Output, Result, Step
from hetens._utils.workers import Workers
from hetens.preprocessing import CleanTable


@dataclass
class Progress:
    """How far one member is. It reads the output of its ``inputs``, where None stands for ``X``."""

    member: Step
    inputs: list[Step | None]
    waiting: list[int]
    done: dict[int, Output] = field(default_factory=dict)
    paces: list[float] = field(default_factory=list)  # in seconds a training row
    error: str | None = None
    is_late: bool = False


class Schedule:
    """Runs the members in order. A member's folds end before its refit, which is the last fold.

    After ``deadline``, or when it clearly cannot make that, a member is left out and the next one
    gets its chance. With ``needs_one``, the first member that does not fail has no deadline.
    """

    def __init__(
        self,
        members: list[tuple[Step, list[Step | None]]],
        folds: list[Fold],
        jobs: Jobs,
        workers: Workers,
        deadline: float | None,
        needs_one: bool,
        table: CleanTable | None,
    ) -> None:
        self.members = {m.name: Progress(m, steps, [*range(len(folds))]) for m, steps in members}
        self.folds, self.jobs, self.workers = folds, jobs, workers
        self.deadline, self.needs_one, self.table = deadline, needs_one, table
        self.prepared: dict[Step | None, list[Fold]] = {None: folds}
        self._lock = Lock()  # joblib asks for jobs from threads of its own

    def run(self) -> Iterator[Result]:
        """Fit the members, and yield each fold's result as it ends."""
        while unfinished := self._unfinished():
            # Without a deadline all views will be needed, and then no member waits for another's.
            for progress in unfinished if self.deadline is None else unfinished[:1]:
                self._prepare_inputs(progress)
            for results in self.workers.run(self.jobs.fit, iter(self._next_job, None)):
                with self._lock:
                    for result in results:
                        self._record(result)
                yield from results

    def transformers(self, step: Step) -> list[BaseEstimator]:
        """Return a prepared step's fitted copies, one for each model that will predict."""
        return [fold.transformer for fold in self.prepared[step] if self.keeps(fold)]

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

    def _prepare_inputs(self, progress: Progress) -> None:
        for step in progress.inputs:
            if step and not self._prepare(step.source, progress):
                return
            try:
                if not self._prepare(step, progress):
                    return
            except Exception as error:
                if step and step.name == "preprocessor":
                    raise
                progress.error = self.jobs.failure(progress.member, "in a view", error)
                return

    def _prepare(self, step: Step | None, progress: Progress) -> bool:
        """Fit a transformer in every fold, once for all who share it. Tell if there was time."""
        if step is None or step in self.prepared:
            return True
        folds = [replace(fold, transformer=None) for fold in self.prepared[step.source]]
        if step.reads_table:
            folds = [replace(fold, X=self.table, tables=None) for fold in folds]
        arguments = [(fold, step, self._deadline(progress)) for fold in folds]
        # The fit on all rows needs the most memory, so it runs while the least is held.
        ready = {f.stage: f for f in self.workers.run(self.jobs.prepare, arguments[::-1]) if f}
        if len(ready) == len(self.folds):
            self.prepared[step] = [ready[fold.stage] for fold in self.folds]
        else:
            progress.is_late = True
        return step in self.prepared

    def _next_job(self) -> tuple[Step, dict[int, Inputs], bool, float | None] | None:
        """Return the arguments of the first job that can start, or None if all must wait."""
        with self._lock:
            for progress in self._unfinished()[: self.workers.n_jobs + 1]:
                if not all(step in self.prepared for step in progress.inputs):
                    break
                member = progress.member
                numbers = [n for n in progress.waiting if self.folds[n].split is not None]
                if not member.learns_rounds:
                    numbers = numbers[:1]
                if not numbers and progress.waiting and len(progress.done) == len(self.folds) - 1:
                    numbers = progress.waiting
                    if member.learns_rounds:
                        member = member.with_rounds(progress.done[0].n_rounds)
                if numbers:
                    progress.waiting = [n for n in progress.waiting if n not in numbers]
                    folds = {number: self._inputs(progress, number) for number in numbers}
                    keep = self.keeps(self.folds[numbers[0]])
                    return member, folds, keep, self._deadline(progress)
        return None

    def _inputs(self, progress: Progress, number: int) -> Inputs:
        return [replace(self.prepared[step][number], transformer=None) for step in progress.inputs]

    def _record(self, result: Result) -> None:
        progress = self.members[result.member]
        if result.error:
            progress.error = progress.error or result.error
        elif result.output is None:
            progress.waiting = sorted([*progress.waiting, result.fold])
            progress.is_late = True
        else:
            progress.done[result.fold] = result.output
            progress.paces.append(result.seconds / len(self.folds[result.fold].rows.codes))
            progress.is_late |= self._would_be_late(progress)

    def _would_be_late(self, progress: Progress) -> bool:
        """Forecast the jobs that have not started from the member's best pace so far."""
        if self.deadline is None or not progress.waiting:
            return False
        left = [min(progress.paces) * len(self.folds[n].rows.codes) for n in progress.waiting]
        # A first fit also pays for imports, and says little until a second has confirmed it.
        seconds = (
            left[0] if len(progress.paces) == 1 else max(sum(left) / self.workers.n_jobs, *left)
        )
        return time.time() + seconds > self.deadline
