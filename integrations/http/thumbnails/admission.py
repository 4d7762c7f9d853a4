"""Batches of work with deadlines. Only what can finish in time is started."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from gtpsearch.gtp.batching import Batcher

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MARGIN = 1.5
_BATCH_SECONDS = 0.2
_MOST_JOBS = 128


@dataclass(frozen=True)
class Job(Generic[Item]):
    """`deadline` is by `time.monotonic`. A lower `rank` goes first."""

    item: Item
    deadline: float
    rank: int = 0
    asked: float = field(default_factory=lambda: time.monotonic())

    def is_young(self, now: float) -> bool:
        return now - self.asked < self.deadline - now


class Admission(Batcher[Job[Item], Answer]):
    """A job that cannot finish in time gets TimeoutError, and costs nothing.

    It is refused only once that is certain. Refused at the door, clients that never pause would
    come straight back, and their plain searches would take the cores from the models.

    `work` gives the size of some items in any unit, whose time is learned.
    """

    def __init__(
        self,
        run: Callable[[Sequence[Item]], Sequence[Answer]],
        work: Callable[[Sequence[Item]], float],
    ) -> None:
        super().__init__(self._timed, most=_MOST_JOBS)
        self._run_items, self._work_of = run, work
        self._unit_seconds = 0.0

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def _timed(self, jobs: Sequence[Job[Item]]) -> Sequence[Answer]:
        items, started = [job.item for job in jobs], time.monotonic()
        answers = self._run_items(items)
        taken = (time.monotonic() - started) / self._work_of(items)
        self._unit_seconds += (taken - self._unit_seconds) / (3 if self._unit_seconds else 1)
        return answers

    def _take(self) -> list[tuple[Job[Item], "Future[Answer]"]]:
        now = time.monotonic()
        waiting = [pair for pair in self._waiting if not pair[1].cancelled()]
        waiting.sort(key=lambda pair: (pair[0].rank, pair[0].deadline))
        viable = [pair for pair in waiting if self._ends_in_time([pair[0]], now)]
        if not viable and (young := [pair for pair in waiting if pair[0].is_young(now)]):
            # Only a try can show that the machine has become quicker again.
            viable = [min(young, key=lambda pair: (pair[0].rank, -pair[0].deadline))]
        if refused := {future for _, future in waiting} - {future for _, future in viable}:
            # Some will go without anyway, so prefer those that have the time for a full batch.
            full = now + _MARGIN * _BATCH_SECONDS
            viable.sort(key=lambda pair: (pair[0].rank, pair[0].deadline < full))
        for future in refused:
            if future.set_running_or_notify_cancel():
                future.set_exception(TimeoutError())

        count = 1
        while count < min(self._most, len(viable)):
            jobs = [job for job, _ in viable[: count + 1]]
            if self._seconds(jobs) > _BATCH_SECONDS or not self._ends_in_time(jobs, now):
                break
            count += 1
        self._waiting = deque(viable[count:])
        return viable[:count]

    def _seconds(self, jobs: Sequence[Job[Item]]) -> float:
        return self._unit_seconds * self._work_of([job.item for job in jobs])

    def _ends_in_time(self, jobs: Sequence[Job[Item]], now: float) -> bool:
        return now + _MARGIN * self._seconds(jobs) < min(job.deadline for job in jobs)
