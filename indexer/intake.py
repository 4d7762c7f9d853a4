"""Take files into a store, and compute what its videos need. Each content is computed once."""

import logging
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.analyses.base import Reads
from gtpsearch.indexer.analyses.passes import Pass
from gtpsearch.indexer.jobs.dispatcher import Dispatcher, Running
from gtpsearch.indexer.jobs.messages import (
    Analysed,
    AnalysisJob,
    Event,
    Failed,
    Identified,
    IdentifyJob,
    Outcome,
)
from gtpsearch.indexer.jobs.work import LocalModels, analyse
from gtpsearch.indexer.outputs import CLIPS, FEATURES_FILE, Record
from gtpsearch.indexer.plan import AS_BEFORE, Need, record_of
from gtpsearch.indexer.report import Skipped, Stage
from gtpsearch.indexer.sources.changes import Changes
from gtpsearch.indexer.sources.files import Failure, Sighting, SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.side_files import read_side_file
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.writer import StoreWriter

_CHANGED = "changed while it was read; left for the next run"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _NewVideo:
    """The file that its job reads, then any copies of it."""

    seen: list[Sighting]
    job: Running


class Intake:
    """`computed` counts what was done for stored videos, by the kind that each need began with."""

    def __init__(
        self, writer: StoreWriter, dispatcher: Dispatcher, on_saved: Callable[[], None]
    ) -> None:
        self.indexed: set[Location] = set()
        self.skipped: list[Skipped] = []
        self.computed: Counter[str] = Counter()
        self._writer, self._dispatcher, self._on_saved = writer, dispatcher, on_saved
        self._models: Any = LocalModels(writer.store.head_path())  # Only a part of `Models`.
        self._new: dict[str, _NewVideo] = {}

    def skip(self, path: Location, reason: str) -> None:
        _log.warning("Skipped %s: %s", path, reason)
        self.skipped.append(Skipped(path, reason))

    def take(self, changes: Changes, first: Pass) -> None:
        """A file that holds a new video is stored with the outputs of the `first` pass."""
        for path, reason in changes.failed.items():
            self.skip(path, AS_BEFORE.format(reason))
        self._dispatcher.run_all(first.stage, changes.changed, partial(self._identify, first))

    def compute(self, stage: Stage, needs: Sequence[Need]) -> None:
        on_ray = []
        for need in needs:
            if need.input is None or need.first.reads is Reads.SIDE_FILE:
                self._compute_here(need)
            else:
                on_ray.append(need)
        self._dispatcher.run_all(stage, on_ray, self._compute_on_ray)

    def _identify(self, first: Pass, scanned: SourceFile) -> None:
        """A file at an address is read by a worker, so that it never passes through us."""

        def identified(outcome: Outcome) -> None:
            if isinstance(outcome, Identified):
                self._place(first, seen, outcome.video_id)
            elif isinstance(outcome, Failed):
                self._fail_files([seen.source], outcome)

        try:
            seen = Sighting.now(scanned)  # The scan may have been hours ago.
            video_id = fingerprint(scanned.path) if isinstance(scanned.path, Path) else None
        except OSError as error:
            self._fail_files([scanned], Failed.of(UnreadableError(error)))
            return
        if video_id is None:
            self._dispatcher.submit(IdentifyJob(scanned.path, self._folder()), identified)
        else:
            self._place(first, seen, video_id)

    def _place(self, first: Pass, seen: Sighting, video_id: str) -> None:
        if seen.has_changed():
            self.skip(seen.source.path, _CHANGED)
        elif not seen.source.size_bytes:
            self._fail_files([seen.source], Failed("the file is empty"))
        elif video := self._writer.store.video_with_id(video_id):
            self._writer.link(video, seen.source)
            self.indexed.add(seen.source.path)
        elif new := self._new.get(video_id):
            new.seen.append(seen)
            new.job.files += 1
        else:
            job = AnalysisJob(seen.source.path, self._folder(), first.analyses)
            running = self._dispatcher.submit(job, partial(self._add, video_id, job))
            self._new[video_id] = _NewVideo([seen], running)

    def _add(self, video_id: str, job: AnalysisJob, outcome: Outcome) -> None:
        seen = self._new.pop(video_id).seen
        sources = [one.source for one in seen]
        if seen[0].has_changed():
            for source in sources:
                self.skip(source.path, _CHANGED)
        elif isinstance(outcome, Failed):
            self._fail_files(sources, outcome)
        elif isinstance(outcome, Analysed):
            self._save(video_id, job, map(record_of, job.analyses), outcome, sources)
            self.indexed.update(source.path for source in sources)

    def _compute_on_ray(self, need: Need) -> None:
        def ended(outcome: Outcome) -> None:
            if seen.has_changed():
                self.skip(job.source, _CHANGED)
            else:
                self._finish(need, job, outcome)

        assert need.input is not None
        job = self._job(need, need.input.path)
        try:
            seen = Sighting.now(need.input)
        except OSError as error:
            self._finish(need, job, Failed.of(UnreadableError(error)))
            return
        if seen.source == need.input:
            self._dispatcher.submit(job, ended)
        else:
            self.skip(job.source, _CHANGED)

    def _compute_here(self, need: Need) -> None:
        store = self._writer.store
        job = self._job(need, need.input.path if need.input else store.path_of(need.video))
        job.folder.mkdir(parents=True)
        outcome: Event
        try:
            if need.input is None:
                local = job.folder / FEATURES_FILE
                read_clips(store, need.video).features.tofile(local)
            else:
                (local := job.folder / "side-file").write_bytes(read_side_file(need.input))
            *_, outcome = analyse(job, local, self._models)
        except Exception as error:  # noqa: BLE001 (what must stop the run is raised again)
            outcome = Failed.of(error)
        self._finish(need, job, outcome)
        shutil.rmtree(job.folder)

    def _finish(self, need: Need, job: AnalysisJob, outcome: Event) -> None:
        if isinstance(outcome, Failed):
            reason = need.first.failure_prefix + _storable(outcome.reason)
            if outcome.lasting:
                self._writer.fail_analysis(need.video, need.records[need.first], reason)
            self._report(job.source, reason, outcome.bug)
        elif isinstance(outcome, Analysed):
            self._save(need.video.id, job, need.records.values(), outcome)
            self.computed[need.first.kind] += 1
            if need.first.kind == CLIPS:
                self.indexed.add(job.source)

    def _save(
        self,
        video_id: str,
        job: AnalysisJob,
        records: Iterable[Record],
        analysed: Analysed,
        sources: Sequence[SourceFile] = (),
    ) -> None:
        outputs = dict(zip(records, analysed.outputs, strict=True))
        self._writer.save(video_id, outputs, job.folder, sources)
        for output in analysed.outputs:
            if output.warning:
                _log.warning("%s %s", job.source, output.warning)
        self._on_saved()

    def _fail_files(self, sources: Sequence[SourceFile], failed: Failed) -> None:
        reason = _storable(failed.reason)
        for source in sources:
            if failed.bug is None:
                size, time = (
                    (source.size_bytes, source.modified_ns) if failed.lasting else (None, None)
                )
                self._writer.fail_file(source.path, Failure(size, time, reason))
            self._report(source.path, reason, failed.bug)

    def _report(self, path: Location, reason: str, bug: str | None) -> None:
        if bug is not None:
            _log.error("This is a bug in gtpsearch, not a fault of %s:\n%s", path, bug.rstrip())
        self.skip(path, reason)

    def _job(self, need: Need, source: Any) -> AnalysisJob:
        return AnalysisJob(source, self._folder(), [*need.records], need.video.duration_seconds)

    def _folder(self) -> Path:
        return self._writer.staging / uuid.uuid4().hex


def _storable(reason: str) -> str:
    return reason.encode(errors="backslashreplace").decode()  # It may quote a file's name.
