"""`index`: the flow from paths to a store that is ready for queries."""

from collections.abc import Callable, Iterable
from contextlib import closing

from gtpsearch.gtp.assets import SPEECH_MODEL
from gtpsearch.indexer.changes import absent_under, compare, reachable
from gtpsearch.indexer.intake import Intake
from gtpsearch.indexer.locations import Named, StrPath, locate, locate_all
from gtpsearch.indexer.options import Options
from gtpsearch.indexer.report import IndexProgress, IndexReport
from gtpsearch.indexer.scan import exclusions, scan
from gtpsearch.indexer.sidecars import take_sidecars
from gtpsearch.indexer.store import head_file
from gtpsearch.indexer.stored_clips import read_features
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index
from gtpsearch.indexer.writer import StoreWriter, open_writer


def index(
    paths: "Named | Iterable[Named]",
    *,
    store: StrPath | None = None,
    exclude: str | Iterable[str] = (),
    retry_failed: bool = False,
    transcribe: bool = False,
    speech_model: str = SPEECH_MODEL,
    exact: bool = False,
    stall_seconds: float = 120,
    head: StrPath | None = None,
    vectors: str | None = None,
    blobs: "Named | None" = None,
    device: str = "auto",
    ray_address: str | None = None,
    on_progress: Callable[[IndexProgress], None] = lambda _: None,
) -> IndexReport:
    """Add the videos in these files and folders to a store, which is created if need be.

    The options are those of `gtpsearch index`. A bad file is logged, reported and remembered, and
    the run goes on.
    """
    roots, patterns = locate_all(paths), exclusions(exclude)
    present = reachable(roots, store)
    options = Options(
        str(device), exact, stall_seconds, ray_address, speech_model if transcribe else None
    )
    options.check()
    _check_head(head)
    with open_writer(store, None if blobs is None else locate(blobs)) as writer:
        vector_index = _configure(writer, head, vectors, options.device)
        synced = writer.store.stamp()
        with closing(Intake(writer, options, on_progress)) as intake:
            report = intake.report
            found = scan(present, intake.skip, patterns)
            changes = compare(writer.store, found, retry_failed)
            intake.take(changes)
            report.subtitles = take_sidecars(writer, found, patterns, intake.skip)
            intake.transcribe(found)
        writer.drop_unlinked()
        report.reencoded = _reencode(writer, intake.head_id)
        if writer.store.stamp() != synced:
            vector_index.sync()
        absent = absent_under(writer.store, roots, changes)
        report.offline, report.missing = len(absent.offline), len(absent.missing)
    return report


def _check_head(head: StrPath | None) -> None:
    if head is not None:
        from gtpsearch.gtp.head_file import load_head

        load_head(head_file(head))


def _configure(
    writer: StoreWriter, head: StrPath | None, vectors: str | None, device: str
) -> VectorIndex:
    # A bad URL fails here, before the work.
    vector_index = open_vector_index(writer.store, vectors, device)
    if vectors is not None:
        writer.set_setting("vectors", vectors)
    if head is not None:
        writer.set_head(head_file(head))
    # A database restored from a backup gives out numbers again that the index may still hold.
    vector_index.sync()
    return vector_index


def _reencode(writer: StoreWriter, head_id: str) -> int:
    """Bring videos that another head encoded up to the store's head, from their features."""
    if stale := writer.store.encoded_by_others(head_id):
        from gtpsearch.gtp.head_file import load_head

        head = load_head(writer.store.head_path())
        for number, features in read_features(writer.store, stale):
            writer.set_encodings(number, head_id, head.encode_video(features))
    return len(stale)
