"""Work out which analyses each stored video is missing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.indexer.analyses.base import Analysis, Reads
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.outputs import CLIPS, Record
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.scan import OnSkip, is_excluded
from gtpsearch.indexer.sources.side_files import side_files
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.records import Tried, failed_analyses, lacking, side_file_analyses
from gtpsearch.indexer.store.writer import StoreWriter

AS_BEFORE = "{} (as before; --retry-failed tries it again)"


@dataclass(frozen=True)
class Need:
    """Analyses for one video, each with the record that it will leave.

    `input` is the video's file, its proxy video or a side file. Without one, they read only stored
    features.
    """

    video: Video
    records: dict[Analysis, Record]
    input: SourceFile | None

    @property
    def first(self) -> Analysis:
        return next(iter(self.records))


def record_of(analysis: Analysis) -> Record:
    return Record(analysis.kind, analysis.maker, analysis.revision)


class Planner:
    """`held` are the store's files. Most analyses read only those `found` under the paths given."""

    def __init__(
        self,
        writer: StoreWriter,
        found: Sequence[SourceFile],
        held: Mapping[SourceFile, int],
        exclude: Sequence[str],
        on_skip: OnSkip,
        *,
        retry_failed: bool,
    ) -> None:
        self._writer, self._store = writer, writer.store
        self._exclude, self._on_skip = exclude, on_skip
        self._found = found
        self._held = {source.path: number for source, number in held.items()}
        self._sources = {held[source]: source for source in reversed(found) if source in held}
        failed = () if retry_failed else failed_analyses(self._store)
        self._failures = {(one.video, one.record): one.failure for one in failed}

    def needs(self, analyses: Sequence[Analysis], *, everywhere: bool) -> list[Need]:
        beside = [analysis for analysis in analyses if analysis.reads is Reads.SIDE_FILE]
        return [
            *self._of_videos([analysis for analysis in analyses if analysis not in beside]),
            *(need for one in analyses if everywhere for need in self._of_other_videos(one)),
            *(need for analysis in beside for need in self._of_side_files(analysis)),
        ]

    def _of_videos(self, analyses: Sequence[Analysis]) -> Iterator[Need]:
        own = (analysis for analysis in analyses if analysis.comes_with is None)
        lacks = {a: lacking(self._store, a.kind, a.accepted_makers, a.revision) for a in own}
        videos = {number: video for some in lacks.values() for number, video in some.items()}
        for number, video in sorted(videos.items()):
            source, wanted = self._sources.get(number), list[Analysis]()
            for analysis in analyses:
                if analysis.comes_with is not None:
                    due = any(a.kind == analysis.comes_with for a in wanted)
                elif analysis.reads is Reads.FEATURES:
                    due = number in lacks[analysis] or any(a.kind == CLIPS for a in wanted)
                else:
                    due = (
                        source is not None
                        and number in lacks[analysis]
                        and analysis.applies_to(video)
                        and self._worth_trying(number, record_of(analysis), source)
                    )
                if due:
                    wanted.append(analysis)
            if wanted:
                reads_source = any(analysis.reads is Reads.SOURCE for analysis in wanted)
                yield Need(
                    video, {a: record_of(a) for a in wanted}, source if reads_source else None
                )

    def _of_other_videos(self, analysis: Analysis) -> Iterator[Need]:
        """Those outside the paths given that lack it altogether, if the proxy video would do."""
        if (from_proxy := analysis.from_proxy) is None or analysis.comes_with is not None:
            return
        for number, video in lacking(self._store, analysis.kind, None, analysis.revision).items():
            if number in self._sources:
                continue
            files = self._store.source_files([number])
            if all(is_excluded(file.path, self._exclude) for file in files):
                continue
            there = [file for file in files if file.is_unchanged()]
            proxy = [] if there else [self._store.blobs.root / proxy_video_name(video.id)]
            chosen = analysis if there else from_proxy
            for file in there[:1] or self._readable(proxy):
                if self._worth_trying(number, record_of(chosen), file):
                    yield Need(video, {chosen: record_of(chosen)}, file)

    def _of_side_files(self, analysis: Analysis) -> Iterator[Need]:
        """Also forgets those that are gone. One that cannot be read keeps what it gave."""
        known: dict[Location | None, list[Tried]] = {}
        for tried in side_file_analyses(self._store, analysis.kind):
            known.setdefault(tried.record.file, []).append(tried)
        stored = (source for source in self._found if source.path in self._held)
        for file, paths in side_files(stored, analysis.suffixes, self._on_skip):
            number, before = self._held[file], known.get(file, [])
            wanted = [path for path in paths if not is_excluded(path, self._exclude)]
            for tried in before:
                if tried.record.side_file not in wanted:
                    self._writer.forget_analysis(number, tried.record)
            for side_file in self._readable(wanted):
                state = f"{side_file.size_bytes} {side_file.modified_ns}"
                record = replace(
                    record_of(analysis), file=file, side_file=side_file.path, state=state
                )
                is_done = Tried(number, record, None) in before
                if not is_done and self._worth_trying(number, record, side_file):
                    yield Need(self._store.videos([number])[number], {analysis: record}, side_file)

    def _readable(self, paths: Iterable[Location]) -> Iterator[SourceFile]:
        for path in paths:
            try:
                yield SourceFile.at(path, "")
            except OSError as error:
                self._on_skip(path, str(UnreadableError(error)))

    def _worth_trying(self, video: int, record: Record, file: SourceFile) -> bool:
        if (failure := self._failures.get((video, record))) is not None:
            self._on_skip(file.path, AS_BEFORE.format(failure))
        return failure is None
