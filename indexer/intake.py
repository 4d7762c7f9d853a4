"""Take new and changed files into a store, computing each distinct content once."""

import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.job import Advanced, Computed, Event, Failed, Job, Setup
from gtpsearch.indexer.ray_pool import RayPool, jobs_in_flight
from gtpsearch.indexer.report import IndexProgress, IndexReport, Skipped
from gtpsearch.indexer.scan import SourceFile, unreadable
from gtpsearch.indexer.writer import StoreWriter

_log = logging.getLogger(__name__)


@dataclass
class _Running:
    """The file that a job reads, then any copies of it."""

    sources: list[SourceFile]
    share: float = 0.0


class Intake:
    def __init__(
        self, writer: StoreWriter, device: str, on_progress: Callable[[IndexProgress], None]
    ) -> None:
        self.report = IndexReport()
        self._writer = writer
        self._head = writer.store.head_path()
        self._head_id = fingerprint(self._head)
        self._device = device
        self._on_progress = on_progress
        self._running: dict[str, _Running] = {}

    def skip(self, path: Path, reason: str) -> None:
        _log.warning("Skipped %s: %s", path, reason)
        self.report.skipped.append(Skipped(path, reason))

    def take(self, sources: Sequence[SourceFile]) -> None:
        pool = None
        with ExitStack() as stack:
            for taken, source in enumerate(sources, 1):
                if job := self._job_for(source):
                    pool = pool or stack.enter_context(self._start_pool())
                    pool.submit(job)
                self._tell_progress(taken, len(sources))
                most = jobs_in_flight() - 1 if taken < len(sources) else 0
                while pool and len(self._running) > most:
                    self._handle(pool.next_event())
                    self._tell_progress(taken, len(sources))

    def _start_pool(self) -> RayPool:
        return RayPool(Setup(backbone_files(), self._head, self._device))

    def _job_for(self, source: SourceFile) -> Job | None:
        """None if the file needs no computing."""
        try:
            video_id = fingerprint(source.path)
        except OSError as error:
            self.skip(source.path, unreadable(error))
            return None
        if not source.size_bytes:
            self._reject(source, "the file is empty")
        elif video := self._writer.store.video_with_id(video_id):
            self._writer.link(video, source)
            self.report.indexed += 1
        elif video_id in self._running:
            self._running[video_id].sources.append(source)
        else:
            self._running[video_id] = _Running([source])
            return Job(video_id, source.path, self._writer.staging / video_id)
        return None

    def _handle(self, event: Event) -> None:
        if isinstance(event, Advanced):
            self._running[event.job.video_id].share = event.share
            return
        sources = self._running.pop(event.job.video_id).sources
        if isinstance(event, Failed):
            for source in sources:
                self._reject(source, event.reason)
        elif _has_changed(sources[0]):
            for source in sources:
                self.skip(source.path, "changed while it was read; left for the next run")
        else:
            self._add(event, sources)
        shutil.rmtree(event.job.folder, ignore_errors=True)

    def _add(self, computed: Computed, sources: Sequence[SourceFile]) -> None:
        self._writer.add(computed, self._head_id, sources)
        self.report.indexed += len(sources)
        if computed.damaged:
            _log.warning(
                "%s is damaged. The %.0f s that play are indexed.",
                computed.job.source,
                computed.duration_seconds,
            )

    def _reject(self, source: SourceFile, reason: str) -> None:
        """Whatever video this path held before, it holds none now."""
        self._writer.unlink(source.path)
        self.skip(source.path, reason)

    def _tell_progress(self, taken: int, total: int) -> None:
        left = sum(len(job.sources) * (1 - job.share) for job in self._running.values())
        self._on_progress(IndexProgress(taken - left, total))


def _has_changed(source: SourceFile) -> bool:
    try:
        return SourceFile.at(source.path) != source
    except OSError:
        return True
