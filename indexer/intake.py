"""Take new and changed files into a store, computing each distinct content once."""

import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.assets import backbone_files, cache_folder
from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.changes import Changes
from gtpsearch.indexer.job import Advanced, Computed, Event, Failed, Job, Setup
from gtpsearch.indexer.ray_pool import RayPool, jobs_in_flight
from gtpsearch.indexer.report import IndexProgress, IndexReport, Skipped
from gtpsearch.indexer.sources import Failure, SourceFile
from gtpsearch.indexer.writer import StoreWriter

_CHANGED = "changed while it was read; left for the next run"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Read:
    """A file as it was before it was read. No program can set `changed_ns` back."""

    source: SourceFile
    changed_ns: int

    @classmethod
    def now(cls, source: SourceFile) -> "_Read":
        return cls(SourceFile.at(source.path, source.root), source.path.stat().st_ctime_ns)

    def has_changed(self) -> bool:
        try:
            return self.now(self.source) != self
        except OSError:
            return True


@dataclass
class _Running:
    """The file that a job reads, then any copies of it."""

    reads: list[_Read]
    share: float = 0.0


class Intake:
    def __init__(
        self,
        writer: StoreWriter,
        device: str,
        exact: bool,
        stall_seconds: float,
        on_progress: Callable[[IndexProgress], None],
    ) -> None:
        self.report = IndexReport()
        self._head = writer.store.head_path()
        self.head_id = fingerprint(self._head)
        self._writer = writer
        self._device, self._exact, self._stall_seconds = device, exact, stall_seconds
        self._on_progress = on_progress
        self._running: dict[str, _Running] = {}

    def skip(self, path: Path, reason: str) -> None:
        _log.warning("Skipped %s: %s", path, reason)
        self.report.skipped.append(Skipped(path, reason))

    def take(self, changes: Changes) -> None:
        self.report.unchanged = changes.unchanged
        for failed in changes.failed:
            self.skip(failed.path, f"{failed.reason} (as before; --retry-failed tries it again)")
        sources, pool = changes.changed, None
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
        models = (backbone_files(), cache_folder(), self._head)
        return RayPool(Setup(*models, self._device, self._exact, self._stall_seconds))

    def _job_for(self, scanned: SourceFile) -> Job | None:
        """None if the file needs no computing."""
        try:
            read = _Read.now(scanned)  # The scan may have been hours ago.
            video_id = fingerprint(scanned.path)
        except OSError as error:
            self._fail(scanned, str(UnreadableError(error)), lasting=False)
            return None
        source = read.source
        if read.has_changed():
            self.skip(source.path, _CHANGED)
        elif not source.size_bytes:
            self._fail(source, "the file is empty", lasting=True)
        elif video := self._writer.store.video_with_id(video_id):
            self._writer.link(video, source)
            self.report.indexed += 1
        elif video_id in self._running:
            self._running[video_id].reads.append(read)
        else:
            self._running[video_id] = _Running([read])
            return Job(video_id, source.path, self._writer.staging / video_id, self._exact)
        return None

    def _handle(self, event: Event) -> None:
        if isinstance(event, Advanced):
            self._running[event.job.video_id].share = event.share
            return
        reads = self._running.pop(event.job.video_id).reads
        sources = [read.source for read in reads]
        if reads[0].has_changed():
            for source in sources:
                self.skip(source.path, _CHANGED)
        elif isinstance(event, Failed):
            for source in sources:
                self._fail(source, event.reason, lasting=event.lasting)
        else:
            self._add(event, sources)
        shutil.rmtree(event.job.folder, ignore_errors=True)

    def _add(self, computed: Computed, sources: Sequence[SourceFile]) -> None:
        self._writer.add(computed, self.head_id, sources)
        self.report.indexed += len(sources)
        if computed.damaged:
            _log.warning(
                "%s is truncated or damaged. The %.0f s that play are indexed.",
                computed.job.source,
                computed.duration_seconds,
            )

    def _fail(self, source: SourceFile, reason: str, *, lasting: bool) -> None:
        reason = reason.encode(errors="backslashreplace").decode()  # It may quote a file's name.
        size, time = (source.size_bytes, source.modified_ns) if lasting else (None, None)
        self._writer.fail(source.path, Failure(size, time, reason))
        self.skip(source.path, reason)

    def _tell_progress(self, taken: int, total: int) -> None:
        left = sum(len(job.reads) * (1 - job.share) for job in self._running.values())
        self._on_progress(IndexProgress(taken - left, total))
