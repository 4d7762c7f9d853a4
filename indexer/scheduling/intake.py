"""Take new and changed files into a store. Each content is computed once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.analyses.passes import Pass
from gtpsearch.indexer.jobs.dispatcher import QUICK_RANK, Dispatcher, Errand
from gtpsearch.indexer.jobs.messages import (
    Analysed,
    AnalysisJob,
    Failed,
    Identified,
    IdentifyJob,
    Outcome,
)
from gtpsearch.indexer.jobs.tally import Footage
from gtpsearch.indexer.scheduling.ledger import CHANGED, Ledger, storable
from gtpsearch.indexer.scheduling.plan import AS_BEFORE, record_of
from gtpsearch.indexer.sources.changes import Changes
from gtpsearch.indexer.sources.files import Failure, Sighting, SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.writer import StoreWriter

OnHeld = Callable[[Mapping[Location, int]], None]
"""Is told of files that are now in the store, with the numbers of their videos."""


class Intake:
    def __init__(self, writer: StoreWriter, dispatcher: Dispatcher, ledger: Ledger) -> None:
        self._writer, self._dispatcher, self._ledger = writer, dispatcher, ledger
        self._copies: dict[str, list[tuple[Sighting, OnHeld]]] = {}

    def take(
        self, changes: Changes, first: Pass, on_held: OnHeld, then: Callable[[], None]
    ) -> None:
        """A file that holds a new video is stored with the outputs of the `first` pass."""
        for path, reason in changes.failed.items():
            self._ledger.skip(path, AS_BEFORE.format(reason))
        errands = [
            Errand(Footage(file.size_bytes), partial(self._open, first, changes, file, on_held))
            for file in changes.changed
        ]
        self._dispatcher.add(QUICK_RANK, first.stage, errands, then)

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
            self._dispatcher.submit(IdentifyJob(path, self._ledger.new_folder()), identified)
        else:
            self._place(first, seen, on_held, video_id)

    def _place(self, first: Pass, seen: Sighting, on_held: OnHeld, video_id: str | None) -> None:
        if seen.has_changed():
            self._ledger.skip(seen.source.path, CHANGED)
        elif not seen.source.size_bytes:
            self._fail_files([seen.source], Failed("the file is empty"))
        elif video_id and (video := self._writer.store.video_with_id(video_id)):
            self._writer.link(video, seen.source)
            self._held(video, [(seen, on_held)])
        elif video_id in self._copies:
            self._copies[video_id].append((seen, on_held))
        else:
            job = AnalysisJob(
                seen.source.path, self._ledger.new_folder(), first.analyses, identifies=not video_id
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
                self._ledger.skip(source.path, CHANGED)
        elif isinstance(outcome, Failed):
            self._fail_files(sources, outcome)
        elif isinstance(outcome, Analysed):
            video_id = video_id or str(outcome.video_id)
            if video := store.video_with_id(video_id):  # It came meanwhile, or no file held it.
                for source in sources:
                    self._writer.link(video, source)
            else:
                self._ledger.save(video_id, job, map(record_of, job.analyses), outcome, sources)
                video = store.video_with_id(video_id)
            assert video is not None
            self._held(video, files)

    def _held(self, video: Video, files: Iterable[tuple[Sighting, OnHeld]]) -> None:
        for seen, on_held in files:
            self._ledger.indexed.add(seen.source.path)
            on_held({seen.source.path: video.number})

    def _fail_files(self, sources: Sequence[SourceFile], failed: Failed) -> None:
        reason = storable(failed.reason)
        for source in sources:
            if failed.bug is None:
                size, time = (
                    (source.size_bytes, source.modified_ns) if failed.lasting else (None, None)
                )
                self._writer.fail_file(source.path, Failure(size, time, reason))
            self._ledger.report(source.path, reason, failed.bug)
