"""Work out which analyses each stored video is missing."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.indexer.analyses.base import Analysis, Reads
from gtpsearch.indexer.analyses.passes import SIDE_FILE_SUFFIXES
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.outputs import CLIPS, Record
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.scan import OnSkip
from gtpsearch.indexer.sources.side_files import SideFiles
from gtpsearch.indexer.store.found import Found
from gtpsearch.indexer.store.pages import number_ranges
from gtpsearch.indexer.store.proxies import lost_proxy_videos
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.records import Tried, failed_analyses, lacking, side_file_analyses
from gtpsearch.indexer.store.rough import rough_videos, searched_videos
from gtpsearch.indexer.store.writer import StoreWriter

AS_BEFORE = "{} (as before; --retry-failed tries it again)"
_CANNOT_REPAIR = "its proxy video is lost or damaged, and cannot be made again without this file"

Item = TypeVar("Item")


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


def searched_first(store: Store, by_video: Mapping[int, Item]) -> Iterator[Item]:
    """The store is asked again for each, since people search while `index` runs."""
    left = OrderedDict(by_video)
    while left:
        yield left.pop(next((n for n in searched_videos(store) if n in left), next(iter(left))))


class Planner:
    """Most analyses read only the files that were `found` under the paths given."""

    def __init__(
        self,
        writer: StoreWriter,
        found: Found,
        is_excluded: Callable[[Location], bool],
        on_skip: OnSkip,
        *,
        retry_failed: bool,
    ) -> None:
        self._writer, self._store = writer, writer.store
        self._found, self._is_excluded, self._on_skip = found, is_excluded, on_skip
        failed = () if retry_failed else failed_analyses(self._store)
        self._failures = {(one.video, one.record): one.failure for one in failed}
        self._side_files = SideFiles(found.names_in, SIDE_FILE_SUFFIXES, on_skip)
        self._noted: dict[Location, list[Location] | None] = {}

    def needs(self, analyses: Sequence[Analysis], *, everywhere: bool) -> list[Need]:
        """Call it only once the new files are in the store."""
        return [
            *(need for some in number_ranges(self._store) for need in self._of(some, analyses)),
            *(need for one in analyses if everywhere for need in self._of_other_videos(one)),
        ]

    def of_side_files(
        self, analyses: Sequence[Analysis], files: Mapping[Location, int | None]
    ) -> Iterator[Need]:
        """For a page of the files found, each with the number of its video.

        What lies beside one that has no video yet is noted for when it has. Also forgets side files
        that are gone. One that cannot be read keeps what it gave.
        """
        beside = {}
        for file, number in files.items():
            paths = self._noted[file] if file in self._noted else self._side_files.of(file)
            if number is None:
                self._noted[file] = paths
            elif paths is not None:
                beside[file] = number, paths
        for analysis in analyses if beside else ():
            yield from self._of_side_files(analysis, beside)

    def _of_side_files(
        self, analysis: Analysis, beside: Mapping[Location, tuple[int, list[Location]]]
    ) -> Iterator[Need]:
        known: dict[Location | None, list[Tried]] = {}
        numbers = [number for number, _ in beside.values()]
        for tried in side_file_analyses(self._store, analysis.kind, numbers):
            known.setdefault(tried.record.file, []).append(tried)
        for file, (number, paths) in beside.items():
            own = (path for path in paths if path.suffix.lower() in analysis.suffixes)
            wanted = [path for path in own if not self._is_excluded(path)]
            for tried in (before := known.get(file, [])):
                if tried.record.side_file not in wanted:
                    self._writer.forget_analysis(number, tried.record)
            for side_file in self._readable(wanted):
                state = f"{side_file.size_bytes} {side_file.modified_ns}"
                record = replace(
                    record_of(analysis), file=file, side_file=side_file.path, state=state
                )
                is_done = any(
                    Tried(number, replace(record, maker=tried.record.maker), None) == tried
                    for tried in before
                    if analysis.accepts(tried.record.maker)
                )
                if not is_done and self._worth_trying(number, record, side_file):
                    yield Need(self._store.videos([number])[number], {analysis: record}, side_file)

    def _sources(self, numbers: Collection[int]) -> dict[int, SourceFile]:
        """For each of these videos, the first file found that holds it."""
        held = self._store.source_files(list(numbers)) if numbers else {}
        return {held[source]: source for source in reversed(self._found.in_order(held))}

    def _of(self, numbers: range, analyses: Sequence[Analysis]) -> Iterator[Need]:
        lacks = {a: self._lacking(numbers, a) for a in analyses if a.comes_with is None}
        videos = {number: video for some in lacks.values() for number, video in some.items()}
        sources = self._sources(videos)
        for number, video in sorted(videos.items()):
            source, wanted = sources.get(number), list[Analysis]()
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

    def _lacking(self, numbers: range, analysis: Analysis) -> dict[int, Video]:
        makers = analysis.accepted_makers
        videos = lacking(self._store, analysis.kind, makers, analysis.revision, numbers)
        rough = rough_videos(self._store, videos) if videos and analysis.skips_rough else {}
        return {number: video for number, video in videos.items() if number not in rough}

    def _repairs(self, analysis: Analysis, lost: Iterable[Video]) -> Iterator[Need]:
        """A rough video gets a new proxy video from the full pass."""
        for video in (video for video in lost if not rough_videos(self._store, [video.number])):
            files = self._files_of(video)
            file = self._sources([video.number]).get(video.number) or next(
                filter(SourceFile.is_unchanged, files), None
            )
            if file is None and files:
                self._on_skip(files[0].path, _CANNOT_REPAIR)
            elif file and self._worth_trying(video.number, record_of(analysis), file):
                yield Need(video, {analysis: record_of(analysis)}, file)

    def _files_of(self, video: Video) -> list[SourceFile]:
        """Empty if all are excluded."""
        files = list(self._store.source_files([video.number]))
        return [] if all(self._is_excluded(file.path) for file in files) else files

    def _of_other_videos(self, analysis: Analysis) -> Iterator[Need]:
        """For the analysis that makes proxy videos: the videos whose own is lost, and those outside
        the paths given that lack it altogether."""
        if (from_proxy := analysis.from_proxy) is None or analysis.comes_with is not None:
            return
        yield from self._repairs(analysis, lost := lost_proxy_videos(self._store))
        for video in self._others_without(analysis):
            if video in lost or not (files := self._files_of(video)):
                continue
            there = [file for file in files if file.is_unchanged()]
            proxy = [] if there else [self._store.blobs.root / proxy_video_name(video.id)]
            chosen = analysis if there else from_proxy
            for file in there[:1] or self._readable(proxy):
                if self._worth_trying(video.number, record_of(chosen), file):
                    yield Need(video, {chosen: record_of(chosen)}, file)

    def _others_without(self, analysis: Analysis) -> Iterator[Video]:
        for numbers in number_ranges(self._store):
            videos = lacking(self._store, analysis.kind, None, analysis.revision, numbers)
            sources = self._sources(videos)
            yield from (video for number, video in videos.items() if number not in sources)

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
