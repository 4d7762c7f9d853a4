"""`index`: the flow from paths to a store that is ready for queries."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.intake import Intake
from gtpsearch.indexer.report import IndexProgress, IndexReport
from gtpsearch.indexer.scan import existing, scan
from gtpsearch.indexer.store import StrPath, head_file
from gtpsearch.indexer.vectors import open_vector_index
from gtpsearch.indexer.writer import StoreWriter, open_writer


def index(
    paths: StrPath | Iterable[StrPath],
    *,
    store: StrPath | None = None,
    head: StrPath | None = None,
    vectors: str | None = None,
    device: str = "cpu",
    on_progress: Callable[[IndexProgress], None] | None = None,
) -> IndexReport:
    """Add the videos in these files and folders to a store, which is created if need be.

    A bad file is logged and reported, and the run goes on. `head` is a file written by
    `gtpsearch train`, or "shipped"; the store keeps it, and re-encodes its videos with it.
    `vectors` is "faiss", or the URL of Elasticsearch or OpenSearch; the store keeps that too.
    """
    roots = existing([paths] if isinstance(paths, str | os.PathLike) else paths)
    if head is not None:
        _check_head(head_file(head))
    with open_writer(store) as writer:
        vector_index = open_vector_index(writer.store, vectors)  # A bad URL fails before the work.
        if vectors is not None:
            writer.set_setting("vectors", vectors)
        if head is not None:
            writer.set_head(head_file(head))
        intake = Intake(writer, str(device), on_progress or (lambda _: None))
        found = scan(roots, intake.skip)
        known = writer.store.source_files()
        changed = [source for source in found if source not in known]
        intake.report.unchanged = len(found) - len(changed)
        intake.take(changed)
        writer.drop_unlinked()
        intake.report.reencoded = _reencode(writer, str(device))
        vector_index.sync()
        vector_index.save()
    return intake.report


def _check_head(path: Path) -> None:
    from gtpsearch.gtp.head_file import load_head

    load_head(path)


def _reencode(writer: StoreWriter, device: str) -> int:
    """Bring videos that another head encoded up to the store's head, from their features."""
    path = writer.store.head_path()
    head_id = fingerprint(path)
    stale = [video for video in writer.store.videos().values() if video.head != head_id]
    if stale:
        from gtpsearch.gtp.head_file import load_head

        head = load_head(path, device)
        for video in stale:
            encodings = head.encode_video(writer.store.clips(video).features)
            writer.set_encodings(video, head_id, encodings)
    return len(stale)
