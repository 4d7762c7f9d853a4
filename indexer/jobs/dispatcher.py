"""Keep Ray busy with jobs, and tell how far they are. Ray starts with the first job."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.speech import speech_folder
from gtpsearch.indexer.jobs.messages import Advanced, Job, News, Outcome, Setup
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.jobs.pool import RayPool
from gtpsearch.indexer.report import IndexProgress, Stage

Item = TypeVar("Item")


@dataclass
class Running:
    """The job stands for so many `files` of the progress."""

    on_end: Callable[[Outcome], None]
    files: int = 1
    share: float = 0.0


class Dispatcher:
    def __init__(
        self, options: Options, head: Path, on_progress: Callable[[IndexProgress], None]
    ) -> None:
        self._options, self._head, self._on_progress = options, head, on_progress
        self._running: dict[Path, Running] = {}
        self._stack = ExitStack()
        self._pool: RayPool | None = None

    def run_all(self, stage: Stage, items: Sequence[Item], start: Callable[[Item], None]) -> None:
        """`start` may submit a job for its item. Returns when all jobs have ended."""

        def tell(taken: int) -> None:
            left = sum(job.files * (1 - job.share) for job in self._running.values())
            self._on_progress(IndexProgress(taken - left, len(items), stage))

        for taken, item in enumerate(items, 1):
            start(item)
            tell(taken)
            is_last = taken == len(items)
            while self._pool and len(self._running) >= (1 if is_last else self._pool.slots):
                self._handle(self._pool.next_news())
                tell(taken)

    def submit(self, job: Job, on_end: Callable[[Outcome], None]) -> Running:
        self._pool = self._pool or self._stack.enter_context(self._start_pool())
        self._running[job.folder] = Running(on_end)
        self._pool.submit(job)
        return self._running[job.folder]

    def close(self) -> None:
        self._stack.close()

    def _start_pool(self) -> RayPool:
        setup = Setup(**vars(self._options), head=self._head.read_bytes())
        if setup.ray_address is None:  # Our own Ray has a private home, with no caches in it.
            setup = replace(setup, backbone=backbone_files())
            if setup.speech_model is not None:
                setup = replace(setup, speech_folder=speech_folder(setup.speech_model))
        return RayPool(setup)

    def _handle(self, news: News) -> None:
        if isinstance(news.event, Advanced):
            self._running[news.folder].share = news.event.share
        else:
            self._running.pop(news.folder).on_end(news.event)
            shutil.rmtree(news.folder, ignore_errors=True)
