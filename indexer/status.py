"""A summary of what a store holds."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.report import Skipped
from gtpsearch.indexer.schema import FORMAT_VERSION
from gtpsearch.indexer.sources import absent_files
from gtpsearch.indexer.store import Store


@dataclass(frozen=True)
class Status:
    """The fields are the keys of `status --json`."""

    store: Path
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
    offline: list[Path]
    missing: list[Path]
    failed: list[Skipped]


def status(store: Store) -> Status:
    videos = store.videos().values()
    head_id = fingerprint(store.head_path())
    sources = store.source_files()
    absent = absent_files(sources)
    return Status(
        store=store.folder,
        format_version=FORMAT_VERSION,
        videos=len(videos),
        files=len(sources),
        clips=sum(video.clip_count for video in videos),
        duration=sum(video.duration_seconds for video in videos),
        size_bytes=_size_bytes(store.folder),
        backbone=store.setting("backbone"),
        head=store.setting("head"),
        vectors=store.setting("vectors"),
        videos_to_reencode=sum(video.head != head_id for video in videos),
        offline=absent.offline,
        missing=absent.missing,
        failed=[Skipped(path, failure.reason) for path, failure in store.failures().items()],
    )


def _size_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # An indexer may be moving it.
            total += path.stat().st_size
    return total
