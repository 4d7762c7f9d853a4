"""Take new and changed files into a store. Each content is computed once."""

from collections.abc import Callable, Mapping, Sequence, Set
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
from gtpsearch.indexer.store.pages import file_sizes
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.writer import StoreWriter


class Intake:
    """`on_held` is told of each file that is now in the store, with the number of its video."""

    def __init__(
        self,
        writer: StoreWriter,
        dispatcher: Dispatcher,
        ledger: Ledger,
        first: Pass,
        on_held: Callable[[Mapping[Location, int]], None],
    ) -> None:
        self._writer, self._dispatcher, self._ledger = writer, dispatcher, ledger
        self._first, self._on_held = first, on_held
        self._copies: dict[str, list[Sighting]] = {}
        self._being_read: set[Sighting] = set()

    def take(self, changes: Changes, then: Callable[[], None]) -> None:
        """A file that holds a new video is stored with the outputs of the `first` pass."""
        for path, reason in changes.failed.items():
            self._ledger.skip(path, AS_BEFORE.format(reason))
        shared_sizes = changes.shared_sizes(file_sizes(self._writer.store))
        errands = [
            Errand(Footage(file.size_bytes), partial(self._open, file, shared_sizes))
            for file in changes.changed
        ]
        self._dispatcher.add(QUICK_RANK, self._first.stage, errands, then)

    def _open(self, scanned: SourceFile, shared_sizes: Set[int]) -> None:
        """Only what may be a copy or a move is identified first. That can save all of its work."""

        def identified(outcome: Outcome) -> None:
            if isinstance(outcome, Identified):
                self._place(seen, outcome.video_id)
            elif isinstance(outcome, Failed):
                self._fail_files([seen.source], outcome)

        path = scanned.path
        try:
            seen = Sighting.now(scanned)  # The scan may have been hours ago.
            if seen in self._being_read or self._is_stored(seen.source):
                return  # A watcher has told of it twice.
            may_be_known = seen.source.size_bytes in shared_sizes
            video_id = fingerprint(path) if may_be_known and isinstance(path, Path) else None
        except OSError as error:
            self._fail_files([scanned], Failed.of(UnreadableError(error)))
            return
        if may_be_known and video_id is None:  # By a worker, so that it never passes through us.
            self._dispatcher.submit(IdentifyJob(path, self._ledger.new_folder()), identified)
        else:
            self._place(seen, video_id)

    def _is_stored(self, source: SourceFile) -> bool:
        video = self._writer.store.video_at(source.path)
        return video is not None and source in self._writer.store.source_files([video.number])

    def _place(self, seen: Sighting, video_id: str | None) -> None:
        if seen.has_changed():
            self._ledger.skip(seen.source.path, CHANGED)
        elif not (seen.source.size_bytes or seen.source.is_on_the_web):
            self._fail_files([seen.source], Failed("the file is empty"))
        elif video_id and (video := self._writer.store.video_with_id(video_id)):
            self._writer.link(video, seen.source)
            self._held(video, [seen.source])
        elif video_id in self._copies:
            self._copies[video_id].append(seen)
        else:
            folder, files = self._ledger.new_folder(), [seen]
            job = AnalysisJob(
                seen.source.path, folder, self._first.analyses, identifies=not video_id
            )
            self._being_read.add(seen)
            if video_id:
                self._copies[video_id] = files
            self._dispatcher.submit(job, partial(self._add, video_id, job, files))

    def _add(
        self, video_id: str | None, job: AnalysisJob, files: Sequence[Sighting], outcome: Outcome
    ) -> None:
        """`files` are the one that the job has read, then any copies of it."""
        self._being_read.discard(files[0])
        self._copies.pop(video_id or "", None)
        store, sources = self._writer.store, [seen.source for seen in files]
        if files[0].has_changed():
            for source in sources:
                self._ledger.skip(source.path, CHANGED)
        elif isinstance(outcome, Failed):
            self._fail_files(sources, outcome)
        elif isinstance(outcome, Analysed):
            video_id = video_id or str(outcome.video_id)
            if video := store.video_with_id(video_id):  # It came meanwhile, or no file held it.
                for source in sources:
                    self._writer.link(video, source)
            elif self._ledger.save(video_id, job, map(record_of, job.analyses), outcome, sources):
                video = store.video_with_id(video_id)
            if video:
                self._held(video, sources)

    def _held(self, video: Video, sources: Sequence[SourceFile]) -> None:
        self._ledger.indexed.update(source.path for source in sources)
        self._on_held({source.path: video.number for source in sources})

    def _fail_files(self, sources: Sequence[SourceFile], failed: Failed) -> None:
        reason = storable(failed.reason)
        for source in sources:
            if failed.bug is None:
                size, time = (
                    (source.size_bytes, source.modified_ns) if failed.lasting else (None, None)
                )
                self._writer.fail_file(source.path, Failure(size, time, reason))
            self._ledger.report(source.path, reason, failed.bug)
