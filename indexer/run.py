"""`index`: the flow from paths to a store that is ready for queries."""

import math
from collections.abc import Callable, Iterable

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.changes import absent_under, compare, reachable
from gtpsearch.indexer.intake import Intake
from gtpsearch.indexer.report import IndexProgress, IndexReport
from gtpsearch.indexer.scan import StrPath, absolutes, exclusions, scan
from gtpsearch.indexer.store import head_file
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index
from gtpsearch.indexer.writer import StoreWriter, open_writer


def index(
    paths: StrPath | Iterable[StrPath],
    *,
    store: StrPath | None = None,
    exclude: str | Iterable[str] = (),
    retry_failed: bool = False,
    exact: bool = False,
    stall_seconds: float = 120,
    head: StrPath | None = None,
    vectors: str | None = None,
    device: str = "cpu",
    on_progress: Callable[[IndexProgress], None] = lambda _: None,
) -> IndexReport:
    """Add the videos in these files and folders to a store, which is created if need be.

    A bad file is logged, reported and remembered, and the run goes on. `exact` embeds every clip
    in float32. A decoder that is silent for `stall_seconds` fails its file. `head` is a file
    written by `gtpsearch train`, or "shipped"; the store keeps it, and re-encodes its videos with
    it. `vectors` is "faiss", or the URL of Elasticsearch or OpenSearch; the store keeps that too.
    """
    roots, patterns = absolutes(paths), exclusions(exclude)
    present = reachable(roots, store)
    _check_options(head, stall_seconds)
    with open_writer(store) as writer:
        vector_index = _configure(writer, head, vectors)
        intake = Intake(writer, str(device), exact, stall_seconds, on_progress)
        changes = compare(writer.store, scan(present, intake.skip, patterns), retry_failed)
        intake.take(changes)
        writer.drop_unlinked()
        report = intake.report
        report.reencoded = _reencode(writer, intake.head_id, str(device))
        vector_index.sync()
        absent = absent_under(writer.store, roots, changes)
        report.offline, report.missing = len(absent.offline), len(absent.missing)
    return report


def _check_options(head: StrPath | None, stall_seconds: float) -> None:
    if not 1 <= stall_seconds < math.inf:
        raise InputError(f"The stall time is {stall_seconds} s; it must be at least 1.")
    if head is not None:
        from gtpsearch.gtp.head_file import load_head

        load_head(head_file(head))


def _configure(writer: StoreWriter, head: StrPath | None, vectors: str | None) -> VectorIndex:
    vector_index = open_vector_index(writer.store, vectors)  # A bad URL fails before the work.
    if vectors is not None:
        writer.set_setting("vectors", vectors)
    if head is not None:
        writer.set_head(head_file(head))
    # A database restored from a backup gives out numbers again that the index may still hold.
    vector_index.sync()
    return vector_index


def _reencode(writer: StoreWriter, head_id: str, device: str) -> int:
    """Bring videos that another head encoded up to the store's head, from their features."""
    if stale := writer.store.encoded_by_others(head_id):
        from gtpsearch.gtp.head_file import load_head

        head = load_head(writer.store.head_path(), device)
        for number, features in writer.store.all_features(stale):
            writer.set_encodings(number, head_id, head.encode_video(features))
    return len(stale)
