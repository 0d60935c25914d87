"""Member by member: which fit runs next, and who is left out when time runs short."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from threading import Lock

import numpy as np
from sklearn.base import BaseEstimator

from hetens._scheduling.jobs import Fold, Inputs, Jobs, Output, Result, Step
from hetens._utils.types import Split
from hetens._utils.workers import Workers
from hetens.preprocessing import CleanTable

_VIEWS_SHARE = 0.4  # of the time that is left when they start
_LEAST_OF_A_CLASS = 50  # held-out rows, however short the time


@dataclass
class Progress:
    """How far one member is. It reads the output of its ``inputs``, where None stands for ``X``.

    It is through when it is ``done`` with the folds that are ``wanted``. If ``refit`` then wants
    one more, it ``can_predict`` with or without that.
    """

    member: Step
    inputs: list[Step | None]
    wanted: list[int]
    started: set[int] = field(default_factory=set)
    done: dict[int, Output] = field(default_factory=dict)
    paces: list[float] = field(default_factory=list)  # in seconds a training row
    error: str | None = None
    is_late: bool = False
    has_fold_models: bool = False

    @property
    def waiting(self) -> list[int]:
        return [number for number in self.wanted if number not in self.started]

    @property
    def is_through(self) -> bool:
        return not self.error and all(number in self.done for number in self.wanted)

    @property
    def can_predict(self) -> bool:
        return self.is_through or (self.has_fold_models and not self.error)


class Schedule:
    """Runs the members in order. A member's folds end before its refit, which is the last fold.

    After ``deadline``, or when it clearly cannot make that, a member is left out and the next one
    gets its chance. With ``needs_one``, the first member that does not fail has no deadline.
    A member that ``can_spare_refit`` waits for it until ``refit`` is called, if ever. If all
    are such members, the later folds are dropped where their views would leave them no time.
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
        self.members = {
            member.name: Progress(member, inputs, [*range(len(folds) - member.can_spare_refit)])
            for member, inputs in members
        }
        self.folds, self.jobs, self.workers = folds, jobs, workers
        self.deadline, self.needs_one, self.table = deadline, needs_one, table
        self.prepared: dict[Step | None, dict[int, Fold]] = {None: dict(enumerate(folds))}
        self._queue = list(self.members.values())
        self._may_drop_folds = all(member.can_spare_refit for member, _ in members)
        self._lock = Lock()  # joblib asks for jobs from threads of its own

    def run(self) -> Iterator[Result]:
        """Fit the members, and yield each fold's result as it ends."""
        while unfinished := self._unfinished():
            # Without a deadline all views will be needed, and then no member waits for another's.
            for progress in unfinished if self.deadline is None else unfinished[:1]:
                if self.deadline and self._may_drop_folds and len(progress.inputs) > 1:
                    self._may_drop_folds = False
                    self._keep_folds(self._affordable_folds(progress, self.deadline))
                self._prepare_inputs(progress)
            for results in self.workers.run(self.jobs.fit, iter(self._next_job, None)):
                with self._lock:
                    for result in results:
                        self._record(result)
                yield from results

    def refit(self, names: Iterable[str]) -> Iterator[Result]:
        """Fit these members on all rows, as time allows. The slowest go first, to end together."""
        members = [self.members[name] for name in names]
        self._queue = sorted(members, key=lambda progress: -min(progress.paces))
        self.needs_one = False
        for progress in members:
            progress.wanted, progress.has_fold_models = [len(self.folds) - 1], True
            progress.is_late = self._would_be_late(progress)
        return self.run()

    @property
    def splits(self) -> list[Split]:
        return [fold.split for fold in self.folds if fold.split is not None]

    def kept(self, numbers: Iterable[int]) -> list[int]:
        """Return those of these folds whose models will predict: the refit, or else all."""
        folds = sorted(numbers)
        return folds[-1:] if folds and self.folds[folds[-1]].split is None else folds

    def transformers(self, step: Step, numbers: Iterable[int]) -> list[BaseEstimator]:
        """Return a prepared step's fitted copies, for the models of these folds that predict."""
        return [self.prepared[step][number].transformer for number in self.kept(numbers)]

    def _unfinished(self) -> list[Progress]:
        return [
            progress
            for progress in self._queue
            if not (progress.error or progress.is_through)
            and not (progress.is_late and self._deadline(progress))
        ]

    def _deadline(self, progress: Progress) -> float | None:
        first = next(other for other in self.members.values() if not other.error)
        return None if self.needs_one and progress is first else self.deadline

    def _affordable_folds(self, progress: Progress, deadline: float) -> int:
        """Time a member's views in the first fold, and tell how many folds that allows."""
        start = time.time()
        self._prepare_inputs(replace(progress, wanted=[0]))
        turns = _VIEWS_SHARE * (deadline - start) / max(time.time() - start, 1e-9)
        rows = [fold.held_out_rows for fold in self.folds[:-1]]
        counts = np.cumsum([np.bincount(r.codes, r.weights > 0, len(r.classes)) for r in rows], 0)
        least = 1 + np.count_nonzero(counts.min(axis=1) < _LEAST_OF_A_CLASS)
        return int(np.clip(1 + (turns - 1) * self.workers.n_jobs, least, len(rows)))

    def _keep_folds(self, n_folds: int) -> None:
        """Forget the later folds. Nothing has been done yet for the refit."""
        self.folds = [*self.folds[:n_folds], self.folds[-1]]
        for step, ready in self.prepared.items():
            self.prepared[step] = {n: fold for n, fold in ready.items() if n < n_folds}
        self.prepared[None] = dict(enumerate(self.folds))
        for progress in self.members.values():
            progress.wanted = progress.wanted[:n_folds]
            progress.done = {n: output for n, output in progress.done.items() if n < n_folds}
            progress.started = {*progress.done}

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
        """Fit a transformer in the folds, once for all who share it. Tell if there was time."""
        if step is None:
            return True
        ready = self.prepared.setdefault(step, {})
        numbers = range(len(self.folds)) if self.deadline is None else progress.wanted
        # The fit on all rows needs the most memory, so it runs while the least is held.
        missing = {self.folds[n].stage: n for n in reversed(numbers) if n not in ready}
        folds = [replace(self.prepared[step.source][n], transformer=None) for n in missing.values()]
        if step.reads_table:
            folds = [replace(fold, X=self.table, tables=None) for fold in folds]
        arguments = [(fold, step, self._deadline(progress)) for fold in folds]
        results = self.workers.run(self.jobs.prepare, arguments) if folds else ()
        ready |= {missing[fold.stage]: fold for fold in results if fold}
        is_ready = self._is_ready(step, progress)
        progress.is_late |= not is_ready
        return is_ready

    def _is_ready(self, step: Step | None, progress: Progress) -> bool:
        return {*progress.wanted} <= {*self.prepared.get(step, ())}

    def _next_job(self) -> tuple[Step, dict[int, Inputs], bool, float | None] | None:
        """Return the arguments of the first job that can start, or None if all must wait."""
        with self._lock:
            # Under a deadline, later members must not take the time that earlier ones need.
            in_turn = None if self.deadline is None else self.workers.n_jobs + 1
            for progress in self._unfinished()[:in_turn]:
                if not all(self._is_ready(step, progress) for step in progress.inputs):
                    break
                member = progress.member
                numbers = [n for n in progress.waiting if self.folds[n].split is not None]
                keep = member.can_spare_refit or self.folds[-1].split is not None
                if not member.learns_rounds:
                    numbers = numbers[:1]
                if not numbers and progress.waiting and len(progress.done) == len(self.folds) - 1:
                    numbers, keep = progress.waiting, True
                    if member.learns_rounds:
                        member = member.with_rounds(progress.done[0].n_rounds)
                if numbers:
                    progress.started |= {*numbers}
                    folds = {number: self._inputs(progress, number) for number in numbers}
                    return member, folds, keep, self._deadline(progress)
        return None

    def _inputs(self, progress: Progress, number: int) -> Inputs:
        return [replace(self.prepared[step][number], transformer=None) for step in progress.inputs]

    def _record(self, result: Result) -> None:
        progress = self.members[result.member]
        if result.error:
            progress.error = progress.error or result.error
        elif result.output is None:
            progress.started.remove(result.fold)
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
