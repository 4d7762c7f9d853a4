"""Take files into a store, and compute what its videos need. Each content is computed once."""

import logging
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.analyses.passes import Pass
from gtpsearch.indexer.jobs.dispatcher import QUICK_RANK, Dispatcher, Errand
from gtpsearch.indexer.jobs.messages import (
    Analysed,
    AnalysisJob,
    Event,
    Failed,
    Identified,
    IdentifyJob,
    Outcome,
)
from gtpsearch.indexer.jobs.tally import Footage
from gtpsearch.indexer.jobs.work import LocalModels, analyse
from gtpsearch.indexer.outputs import CLIPS, FEATURES_FILE, Record
from gtpsearch.indexer.plan import AS_BEFORE, Need, record_of, searched_first
from gtpsearch.indexer.report import Skipped, Stage
from gtpsearch.indexer.sources.changes import Changes
from gtpsearch.indexer.sources.files import Failure, Sighting, SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.side_files import read_side_file
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.rough import rough_videos
from gtpsearch.indexer.store.shots import read_with_shots
from gtpsearch.indexer.store.writer import StoreWriter

_CHANGED = "changed while it was read; left for the next run"

_log = logging.getLogger(__name__)


Then = Callable[[], None]
OnHeld = Callable[[Mapping[Location, int]], None]
"""Is told of files that are now in the store, with the numbers of their videos."""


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
        self._copies: dict[str, list[tuple[Sighting, OnHeld]]] = {}

    def skip(self, path: Location, reason: str) -> None:
        _log.warning("Skipped %s: %s", path, reason)
        self.skipped.append(Skipped(path, reason))

    def take(self, changes: Changes, first: Pass, on_held: OnHeld, then: Then) -> None:
        """A file that holds a new video is stored with the outputs of the `first` pass."""
        for path, reason in changes.failed.items():
            self.skip(path, AS_BEFORE.format(reason))
        errands = [
            Errand(Footage(file.size_bytes), partial(self._open, first, changes, file, on_held))
            for file in changes.changed
        ]
        self._dispatcher.add(QUICK_RANK, first.stage, errands, then)

    def compute(self, rank: int, stage: Stage, needs: Sequence[Need], then: Then) -> None:
        errands = {}
        for need in needs:
            if need.input is None:
                self.compute_here(need)
            else:
                footage = Footage(need.input.size_bytes, need.video.duration_seconds)
                errands[need.video.number] = Errand(footage, partial(self._compute_on_ray, need))
        order = searched_first(self._writer.store, errands)
        self._dispatcher.add(rank, stage, list(errands.values()), then, order)

    def _open(self, first: Pass, changes: Changes, scanned: SourceFile, on_held: OnHeld) -> None:
        """Only what may be a copy or a move is identified first. That can save all of its work."""

        def identified(outcome: Outcome) -> None:
            if isinstance(outcome, Identified):
                self._place(first, seen, on_held, outcome.video_id)
            elif isinstance(outcome, Failed):
                self._fail_files([seen.source], outcome)

        try:
            seen = Sighting.now(scanned)  # The scan may have been hours ago.
            may_be_known, path = seen.source.size_bytes in changes.shared_sizes, scanned.path
            video_id = fingerprint(path) if may_be_known and isinstance(path, Path) else None
        except OSError as error:
            self._fail_files([scanned], Failed.of(UnreadableError(error)))
            return
        if may_be_known and video_id is None:  # By a worker, so that it never passes through us.
            self._dispatcher.submit(IdentifyJob(path, self._folder()), identified)
        else:
            self._place(first, seen, on_held, video_id)

    def _place(self, first: Pass, seen: Sighting, on_held: OnHeld, video_id: str | None) -> None:
        if seen.has_changed():
            self.skip(seen.source.path, _CHANGED)
        elif not seen.source.size_bytes:
            self._fail_files([seen.source], Failed("the file is empty"))
        elif video_id and (video := self._writer.store.video_with_id(video_id)):
            self._writer.link(video, seen.source)
            self._held(video, [(seen, on_held)])
        elif video_id in self._copies:
            self._copies[video_id].append((seen, on_held))
        else:
            job = AnalysisJob(
                seen.source.path, self._folder(), first.analyses, identifies=not video_id
            )
            files = [(seen, on_held)]
            if video_id:
                self._copies[video_id] = files
            self._dispatcher.submit(job, partial(self._add, video_id, job, files))

    def _add(
        self,
        video_id: str | None,
        job: AnalysisJob,
        files: Sequence[tuple[Sighting, OnHeld]],
        outcome: Outcome,
    ) -> None:
        """`files` are the one that the job has read, then any copies of it."""
        self._copies.pop(video_id or "", None)
        store, sources = self._writer.store, [seen.source for seen, _ in files]
        if files[0][0].has_changed():
            for source in sources:
                self.skip(source.path, _CHANGED)
        elif isinstance(outcome, Failed):
            self._fail_files(sources, outcome)
        elif isinstance(outcome, Analysed):
            video_id = video_id or str(outcome.video_id)
            if video := store.video_with_id(video_id):  # It came meanwhile, or no file held it.
                for source in sources:
                    self._writer.link(video, source)
            else:
                self._save(video_id, job, map(record_of, job.analyses), outcome, sources)
                video = store.video_with_id(video_id)
            assert video is not None
            self._held(video, files)

    def _held(self, video: Video, files: Iterable[tuple[Sighting, OnHeld]]) -> None:
        for seen, on_held in files:
            self.indexed.add(seen.source.path)
            on_held({seen.source.path: video.number})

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

    def compute_here(self, need: Need) -> None:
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
        seconds = need.video.duration_seconds
        return AnalysisJob(source, self._folder(), [*need.records], seconds, self._stills(need))

    def _stills(self, need: Need) -> dict[int, Halves]:
        """The features of the quick pass, if they are good enough for this one."""
        store, video = self._writer.store, need.video
        if rough_videos(store, [video.number]).get(video.number) not in need.first.accepted_makers:
            return {}
        _, shots = read_with_shots(store, video)
        return {
            round(1000 * at): row for at, row in zip(shots.seconds, shots.features, strict=True)
        }

    def _folder(self) -> Path:
        return self._writer.staging / uuid.uuid4().hex


def _storable(reason: str) -> str:
    return reason.encode(errors="backslashreplace").decode()  # It may quote a file's name.
