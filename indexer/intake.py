"""Take new and changed files into a store, computing each distinct content once."""

import logging
import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.speech import speech_folder
from gtpsearch.indexer.changes import Changes
from gtpsearch.indexer.job import (
    Advanced,
    Computed,
    Event,
    Failed,
    Identified,
    Job,
    Setup,
    Task,
    Transcribed,
)
from gtpsearch.indexer.locations import Location
from gtpsearch.indexer.options import Options
from gtpsearch.indexer.ray_pool import RayPool
from gtpsearch.indexer.report import IndexProgress, IndexReport, Skipped, Stage
from gtpsearch.indexer.sources import Failure, Sighting, SourceFile
from gtpsearch.indexer.tracks import Tracks
from gtpsearch.indexer.writer import StoreWriter

_CHANGED = "changed while it was read; left for the next run"

_log = logging.getLogger(__name__)


@dataclass
class _Running:
    """The file that a job reads, then any copies of it."""

    seen: list[Sighting]
    share: float = 0.0


class Intake:
    def __init__(
        self, writer: StoreWriter, options: Options, on_progress: Callable[[IndexProgress], None]
    ) -> None:
        self.report = IndexReport()
        self._head = writer.store.head_path()
        self.head_id = fingerprint(self._head)
        self._writer, self._options, self._on_progress = writer, options, on_progress
        self._running: dict[str, _Running] = {}
        self._stack = ExitStack()
        self._pool: RayPool | None = None

    def skip(self, path: Location, reason: str) -> None:
        _log.warning("Skipped %s: %s", path, reason)
        self.report.skipped.append(Skipped(path, reason))

    def take(self, changes: Changes) -> None:
        self.report.unchanged = changes.unchanged
        for failed in changes.failed:
            self.skip(failed.path, f"{failed.reason} (as before; --retry-failed tries it again)")
        self._run_all("indexing", changes.changed, self._identify)

    def transcribe(self, found: Sequence[SourceFile]) -> None:
        """Those of these files whose videos the speech model has yet to hear."""
        if self._options.speech_model is None:
            return
        store = self._writer.store
        wanted, held = Tracks(store).untranscribed(self._options.speech_model), store.source_files()
        sources = {held[source]: source for source in found if held.get(source) in wanted}

        def start(source: SourceFile) -> None:
            video = store.videos([held[source]])[held[source]]
            if not source.is_unchanged():
                self.skip(source.path, _CHANGED)
                return
            self._submit(video.id, Sighting.now(source), "transcribe", video.duration_seconds)

        self._run_all("transcribing", list(sources.values()), start)

    def close(self) -> None:
        self._stack.close()

    def _run_all(
        self, stage: Stage, sources: Sequence[SourceFile], start: Callable[[SourceFile], None]
    ) -> None:
        def tell(taken: int) -> None:
            left = sum(len(job.seen) * (1 - job.share) for job in self._running.values())
            self._on_progress(IndexProgress(taken - left, len(sources), stage))

        for taken, source in enumerate(sources, 1):
            start(source)
            tell(taken)
            is_last = taken == len(sources)
            while self._pool and len(self._running) >= (1 if is_last else self._pool.slots):
                self._handle(self._pool.next_event())
                tell(taken)

    def _identify(self, scanned: SourceFile) -> None:
        """A file at an address is read by a worker, so that it never passes through us."""
        try:
            seen = Sighting.now(scanned)  # The scan may have been hours ago.
            video_id = fingerprint(scanned.path) if isinstance(scanned.path, Path) else None
        except OSError as error:
            self._fail(scanned, str(UnreadableError(error)), lasting=False)
            return
        if video_id is None:
            self._submit(uuid.uuid4().hex, seen, "identify")
        else:
            self._place(seen, video_id)

    def _place(self, seen: Sighting, video_id: str) -> None:
        if seen.has_changed():
            self.skip(seen.source.path, _CHANGED)
        elif not seen.source.size_bytes:
            self._fail(seen.source, "the file is empty", lasting=True)
        elif video := self._writer.store.video_with_id(video_id):
            self._writer.link(video, seen.source)
            self.report.indexed += 1
        elif video_id in self._running:
            self._running[video_id].seen.append(seen)
        else:
            self._submit(video_id, seen)

    def _submit(self, key: str, seen: Sighting, task: Task = "compute", seconds: float = 0) -> None:
        self._pool = self._pool or self._stack.enter_context(self._start_pool())
        self._running[key] = _Running([seen])
        folder = self._writer.staging / key
        self._pool.submit(Job(key, seen.source.path, folder, self._options.exact, task, seconds))

    def _start_pool(self) -> RayPool:
        setup = Setup(**vars(self._options), head=self._head.read_bytes())
        if setup.ray_address is None:  # Our own Ray has a private home, with no caches in it.
            setup = replace(setup, backbone=backbone_files())
            if setup.speech_model is not None:
                setup = replace(setup, speech_folder=speech_folder(setup.speech_model))
        return RayPool(setup)

    def _handle(self, event: Event) -> None:
        if isinstance(event, Advanced):
            self._running[event.job.video_id].share = event.share
            return
        seen = self._running.pop(event.job.video_id).seen
        sources = [one.source for one in seen]
        if isinstance(event, Identified):
            self._place(seen[0], event.video_id)
        elif seen[0].has_changed():
            for source in sources:
                self.skip(source.path, _CHANGED)
        elif isinstance(event, Transcribed):
            self._add_transcript(event)
        elif isinstance(event, Failed) and event.job.task == "transcribe":  # Its pictures stay.
            self.skip(event.job.source, f"not transcribed: {event.reason}")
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

    def _add_transcript(self, event: Transcribed) -> None:
        store = self._writer.store
        if video := store.video_with_id(event.job.video_id):
            Tracks(store).set_transcript(video.number, str(self._options.speech_model), event.lines)
            self.report.transcribed += 1

    def _fail(self, source: SourceFile, reason: str, *, lasting: bool) -> None:
        reason = reason.encode(errors="backslashreplace").decode()  # It may quote a file's name.
        size, time = (source.size_bytes, source.modified_ns) if lasting else (None, None)
        self._writer.fail(source.path, Failure(size, time, reason))
        self.skip(source.path, reason)
