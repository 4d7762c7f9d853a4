"""A summary of what a store holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gtpsearch.indexer.analyses.encodings import Encodings
from gtpsearch.indexer.damage import damage
from gtpsearch.indexer.outputs import SHOTS
from gtpsearch.indexer.report import Skipped
from gtpsearch.indexer.sources.files import SourceFile, absent_files
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import failed_analyses, lacking
from gtpsearch.indexer.store.rough import rough_videos


@dataclass(frozen=True)
class Status:
    """The fields are keys of `status --json`."""

    store: str
    blobs: Location
    format_version: int
    videos: int
    files: int
    clips: int
    duration: float
    size_bytes: int
    backbone: str
    head: str
    vectors: str
    videos_to_reencode: int
    videos_without_shots: int
    proxy_height: int
    offline: list[Location]
    missing: list[Location]
    failed: list[Skipped]
    rough: list[Location]
    folders: dict[str, list[str]]
    damaged: list[str]


def status(store: Store, *, check: bool = False) -> Status:
    """With `check`, it reads all of the store to find damage."""
    damaged = damage(store, thorough=check)
    videos = store.videos().values()
    wanted = Encodings(store.head_path())
    stale = lacking(store, wanted.kind, wanted.accepted_makers, wanted.revision)
    sources, rough = store.source_files(), rough_videos(store)
    absent = absent_files(sources)
    return Status(
        store=store.database.name,
        blobs=store.blobs.root,
        format_version=store.database.format_version(),
        videos=len(videos),
        files=len(sources),
        clips=sum(video.clip_count for video in videos),
        duration=sum(video.duration_seconds for video in videos),
        size_bytes=store.database.size_bytes()
        + (store.blobs.size_bytes() if store.setting("blobs") else 0),
        backbone=store.setting("backbone"),
        head=store.setting("head"),
        vectors=store.setting("vectors"),
        videos_to_reencode=len(stale),
        videos_without_shots=len(lacking(store, SHOTS, None, 1)),
        proxy_height=store.proxy_height,
        offline=absent.offline,
        missing=absent.missing,
        failed=list(_failed(store, sources)),
        rough=[source.path for source, number in sources.items() if number in rough],
        folders={str(path): exclude for path, exclude in store.remembered_folders().items()},
        damaged=damaged,
    )


def _failed(store: Store, sources: Mapping[SourceFile, int]) -> Iterator[Skipped]:
    """Files that gave no video, then the analyses that stored videos go without."""
    yield from (Skipped(path, failure.reason) for path, failure in store.failures().items())
    paths = {number: source.path for source, number in reversed(list(sources.items()))}
    for tried in failed_analyses(store):
        if tried.video in paths:
            yield Skipped(tried.record.side_file or paths[tried.video], str(tried.failure))
