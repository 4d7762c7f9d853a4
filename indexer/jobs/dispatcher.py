"""Keep Ray busy with jobs, the most urgent first. Ray starts with the first job."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.speech import speech_folder
from gtpsearch.indexer.jobs.messages import Advanced, Analysed, Job, News, Outcome, Setup
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.jobs.pool import RayPool
from gtpsearch.indexer.jobs.tally import Footage, Tally
from gtpsearch.indexer.report import OnProgress, Stage
from gtpsearch.indexer.store.blobs import Blobs

QUICK_RANK = 0

OnEnd = Callable[[Outcome], None]


@dataclass(frozen=True)
class Errand:
    """The work on one file. `start` may submit a job, and that job's end may submit another."""

    footage: Footage
    start: Callable[[], None]


@dataclass(eq=False)
class _Batch:
    rank: int
    errands: Iterator[Errand]
    waiting: int
    then: Callable[[], None]
    running: int = 0


@dataclass(frozen=True)
class _Running:
    batch: _Batch
    footage: Footage
    on_end: OnEnd


class Dispatcher:
    def __init__(self, options: Options, head: Path, blobs: Blobs, on_progress: OnProgress) -> None:
        self._blobs = blobs if blobs.is_shared else None
        self._options, self._head, self._on_progress = options, head, on_progress
        self._batches: list[_Batch] = []
        self._tallies: dict[int, Tally] = {}
        self._running: dict[Path, _Running] = {}
        self._submitted: list[tuple[Job, OnEnd]] = []
        self._stack = ExitStack()
        self._pool: RayPool | None = None

    def add(
        self,
        rank: int,
        stage: Stage,
        errands: list[Errand],
        then: Callable[[], None],
        order: Iterable[Errand] | None = None,
    ) -> None:
        """A lower `rank` goes first, and of equal ones the newer. `then` is called at their end.

        `order` gives the same errands, and is asked for each only when it can start.
        """
        batch = _Batch(rank, iter(order or errands), len(errands), then)
        self._batches = sorted([batch, *self._batches], key=lambda one: one.rank)
        if errands:
            if rank not in self._tallies or self._tallies[rank].is_done:
                self._tallies[rank] = Tally(stage, quick=rank == QUICK_RANK)
            self._tallies[rank].expect(errand.footage for errand in errands)

    def run(self, between: Callable[[], None] = lambda: None) -> None:
        """Until all has ended. `between` is called every second or so, and may add more."""
        while self._batches:
            if ended := next((b for b in self._batches if not (b.waiting or b.running)), None):
                self._batches.remove(ended)
                ended.then()
            elif (batch := next((b for b in self._batches if b.waiting), None)) and self._fits(
                batch
            ):
                batch.waiting, errand = batch.waiting - 1, next(batch.errands)
                errand.start()
                self._carry_on(batch, errand.footage)
            else:
                assert self._pool is not None
                self._handle(self._pool.next_news())
            between()

    def submit(self, job: Job, on_end: OnEnd) -> None:
        self._submitted.append((job, on_end))

    def close(self) -> None:
        """Any further work starts a new pool."""
        self._pool = None
        self._stack.close()

    def _fits(self, batch: _Batch) -> bool:
        """A file that has just arrived does not wait for the full pass of long videos."""
        if self._pool is None or len(self._running) < self._pool.slots:
            return True
        is_urgent = batch.rank == QUICK_RANK and not batch.running
        return is_urgent and len(self._running) < 2 * self._pool.slots

    def _carry_on(self, batch: _Batch, footage: Footage) -> None:
        """Start the job that an errand has submitted, or else count it as done."""
        if self._submitted:
            job, on_end = self._submitted.pop()
            self._pool = self._pool or self._stack.enter_context(self._start_pool())
            self._running[job.folder] = _Running(batch, footage, on_end)
            batch.running += 1
            self._pool.submit(job)
        else:
            self._tallies[batch.rank].end(footage)
        self._tell(batch)

    def _start_pool(self) -> RayPool:
        setup = Setup(**vars(self._options), head=self._head.read_bytes(), blobs=self._blobs)
        if setup.ray_address is None:  # Our own Ray has a private home, with no caches in it.
            setup = replace(setup, backbone=backbone_files())
            if setup.speech_model is not None:
                setup = replace(setup, speech_folder=speech_folder(setup.speech_model))
        return RayPool(setup)

    def _handle(self, news: News) -> None:
        running, event = self._running[news.folder], news.event
        batch, tally = running.batch, self._tallies[running.batch.rank]
        if isinstance(event, Advanced):
            tally.advance(running.footage, event.share, event.seconds)
            self._tell(batch)
            return
        if isinstance(event, Analysed):
            tally.advance(running.footage, 1, event.seconds)
        del self._running[news.folder]
        batch.running -= 1
        running.on_end(event)
        shutil.rmtree(news.folder, ignore_errors=True)
        if isinstance(event, Analysed) and event.upload:
            event.upload.discard()
        self._carry_on(batch, running.footage)

    def _tell(self, batch: _Batch) -> None:
        """Only of the most urgent pass that is under way."""
        if all(tally.is_done for rank, tally in self._tallies.items() if rank < batch.rank):
            self._on_progress(self._tallies[batch.rank].progress())
