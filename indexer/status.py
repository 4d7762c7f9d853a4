"""A summary of what a store holds."""

from dataclasses import dataclass

from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.locations import Location
from gtpsearch.indexer.report import Skipped
from gtpsearch.indexer.schema import FORMAT_VERSION
from gtpsearch.indexer.sources import absent_files
from gtpsearch.indexer.store import Store


@dataclass(frozen=True)
class Status:
    """The fields are the keys of `status --json`."""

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
    offline: list[Location]
    missing: list[Location]
    failed: list[Skipped]


def status(store: Store) -> Status:
    videos = store.videos().values()
    head_id = fingerprint(store.head_path())
    sources = store.source_files()
    absent = absent_files(sources)
    return Status(
        store=store.database.name,
        blobs=store.blobs.root,
        format_version=FORMAT_VERSION,
        videos=len(videos),
        files=len(sources),
        clips=sum(video.clip_count for video in videos),
        duration=sum(video.duration_seconds for video in videos),
        size_bytes=store.database.size_bytes()
        + (store.blobs.size_bytes() if store.setting("blobs") else 0),
        backbone=store.setting("backbone"),
        head=store.setting("head"),
        vectors=store.setting("vectors"),
        videos_to_reencode=sum(video.head != head_id for video in videos),
        offline=absent.offline,
        missing=absent.missing,
        failed=[Skipped(path, failure.reason) for path, failure in store.failures().items()],
    )
