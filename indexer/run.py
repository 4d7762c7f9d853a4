"""`index`: the flow from paths to a store that is ready for queries."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from gtpsearch.gtp.errors import NoStoreError, StoreError
from gtpsearch.gtp.head.file import head_path
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.devices import CPU
from gtpsearch.gtp.speech import SPEECH_MODEL
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.encodings import Encodings
from gtpsearch.indexer.analyses.passes import passes
from gtpsearch.indexer.analyses.speech import Speech
from gtpsearch.indexer.analyses.subtitles import Subtitles
from gtpsearch.indexer.intake import Intake
from gtpsearch.indexer.jobs.dispatcher import Dispatcher
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.layout import check_height
from gtpsearch.indexer.outputs import SHOTS
from gtpsearch.indexer.plan import Planner
from gtpsearch.indexer.report import IndexProgress, IndexReport
from gtpsearch.indexer.sources.changes import absent_under, compare, reachable
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, Named, StrPath, locate, locate_all
from gtpsearch.indexer.sources.scan import exclusions, scan
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import StoreWriter, open_writer
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index

STALL_SECONDS = 120

_SECONDS_BETWEEN_SYNCS = 30

_log = logging.getLogger(__name__)

OnProgress = Callable[[IndexProgress], None]


def index(
    paths: "Named | Iterable[Named]",
    *,
    store: StrPath | None = None,
    exclude: str | Iterable[str] = (),
    retry_failed: bool = False,
    transcribe: bool = False,
    speech_model: str = SPEECH_MODEL,
    exact: bool = False,
    stall_seconds: float = STALL_SECONDS,
    proxy_height: int | None = None,
    head: StrPath | None = None,
    vectors: str | None = None,
    blobs: "Named | None" = None,
    device: str = "auto",
    ray_address: str | None = None,
    on_progress: OnProgress = lambda _: None,
) -> IndexReport:
    """Add the videos in these files and folders to a store, which is created if need be.

    The options are those of `gtpsearch index`. A bad file is logged, reported and remembered, and
    the run goes on.
    """
    roots, patterns = locate_all(paths), exclusions(exclude)
    present = reachable(roots, partial(_files_of, store))
    options = Options(
        str(device), exact, stall_seconds, ray_address, speech_model if transcribe else None
    )
    options.check()
    check_height(proxy_height, "proxy height")
    if head is not None:
        open_head(head_path(head), CPU)
    with open_writer(store, None if blobs is None else locate(blobs)) as writer:
        vector_index = _configure(writer, head, vectors, options.device)
        if proxy_height is not None:
            writer.set_setting("proxy_height", str(int(proxy_height)))
        run = _Run(writer, options, on_progress, _now_and_then(vector_index.sync))
        report = run.fill(roots, present, patterns, retry_failed=retry_failed)
        vector_index.sync()
    return report


def index_without_vectors(
    paths: Iterable[Location], store: StrPath, device: str, on_progress: OnProgress
) -> IndexReport:
    """For training: on macOS, torch and FAISS abort in one process. Any search makes up for it."""
    roots, options = list(paths), Options(device, False, STALL_SECONDS, None, None)
    present = reachable(roots, partial(_files_of, store))
    options.check()
    with open_writer(store) as writer:
        return _Run(writer, options, on_progress, lambda: None).fill(roots, present)


@dataclass(frozen=True)
class _Run:
    writer: StoreWriter
    options: Options
    on_progress: OnProgress
    on_saved: Callable[[], None]

    def fill(
        self,
        roots: Sequence[Location],
        present: Sequence[Location],
        exclude: Sequence[str] = (),
        *,
        retry_failed: bool = False,
    ) -> IndexReport:
        """Take in the files that are new or changed, then compute whatever is missing."""
        writer, store, options = self.writer, self.writer.store, self.options
        head = store.head_path()
        decoding = Decoding(options.exact, store.proxy_height)
        wanted = passes(head, decoding, options.speech_model)
        with closing(Dispatcher(options, head, self.on_progress)) as dispatcher:
            intake = Intake(writer, dispatcher, self.on_saved)
            found, held = scan(present, intake.skip, exclude), store.source_files()
            changes = compare(found, held, {} if retry_failed else store.failures())
            intake.take(changes, wanted[0])
            if changes.changed:
                held = store.source_files()
            planner = Planner(writer, found, held, exclude, intake.skip, retry_failed=retry_failed)
            for one in wanted:
                intake.compute(one.stage, planner.needs(one.analyses, everywhere=bool(roots)))
        writer.drop_unlinked()
        absent = absent_under(roots, changes, held)
        return IndexReport(
            indexed=len(intake.indexed),
            unchanged=sum(path not in intake.indexed for path in changes.unchanged),
            offline=len(absent.offline),
            missing=len(absent.missing),
            reencoded=intake.computed[Encodings.kind],
            subtitles=intake.computed[Subtitles.kind],
            transcribed=intake.computed[Speech.kind],
            skipped=intake.skipped,
            upgraded=intake.computed[SHOTS],
        )


def _files_of(store: StrPath | None) -> Iterable[SourceFile]:
    with contextlib.suppress(NoStoreError), Store(store) as opened:
        return opened.source_files()
    return ()


def _now_and_then(sync: Callable[[], None]) -> Callable[[], None]:
    """The vector index keeps up with a long run, so that searches find little left to add."""
    due = time.monotonic() + _SECONDS_BETWEEN_SYNCS

    def sync_if_due() -> None:
        nonlocal due
        if time.monotonic() >= due:
            try:
                sync()
            except StoreError as error:  # A server may well be back by the end.
                _log.warning("The vector index is behind for now: %s", error)
            due = time.monotonic() + _SECONDS_BETWEEN_SYNCS

    return sync_if_due


def _configure(
    writer: StoreWriter, head: StrPath | None, vectors: str | None, device: str
) -> VectorIndex:
    # A bad URL fails here, before the work.
    vector_index = open_vector_index(writer.store, vectors, device)
    if vectors is not None:
        writer.set_setting("vectors", vectors)
    if head is not None:
        writer.set_head(head_path(head))
    # A database restored from a backup gives out numbers again that the index may still hold.
    vector_index.sync()
    return vector_index
