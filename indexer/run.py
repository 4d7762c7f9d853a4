"""`index`: the flow from paths to a store that is ready for queries."""

import contextlib
import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from gtpsearch.gtp.errors import InputError, NoStoreError, StoreError, UnreadableError
from gtpsearch.gtp.head.file import head_path
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.devices import CPU
from gtpsearch.gtp.speech import SPEECH_MODEL
from gtpsearch.indexer.analyses.encodings import Encodings
from gtpsearch.indexer.analyses.speech import Speech
from gtpsearch.indexer.analyses.subtitles import Subtitles
from gtpsearch.indexer.damage import repair
from gtpsearch.indexer.jobs.options import STALL_SECONDS, Options
from gtpsearch.indexer.layout import check_height
from gtpsearch.indexer.outputs import SHOTS
from gtpsearch.indexer.report import IndexReport, OnProgress
from gtpsearch.indexer.scheduling.ledger import storable
from gtpsearch.indexer.scheduling.schedule import Listeners, Schedule
from gtpsearch.indexer.sources.changes import reachable
from gtpsearch.indexer.sources.files import SourceFile, count_absent
from gtpsearch.indexer.sources.locations import Location, Named, StrPath, locate_all, locate_place
from gtpsearch.indexer.sources.manifest import Manifest, read_manifest
from gtpsearch.indexer.sources.roots import Roots, is_folder
from gtpsearch.indexer.sources.scan import OnSkip, exclusions
from gtpsearch.indexer.sources.survey import survey
from gtpsearch.indexer.sources.web.address import WebAddress
from gtpsearch.indexer.sources.web.reach import Reach
from gtpsearch.indexer.store.found import Found
from gtpsearch.indexer.store.pages import file_rows, in_pages
from gtpsearch.indexer.store.paths import as_stored
from gtpsearch.indexer.store.reader import Store, source_file
from gtpsearch.indexer.store.rough import rough_count
from gtpsearch.indexer.store.writer import StoreWriter, open_writer
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index

NOTHING_NAMED = "Name a folder or a video to index, as in `gtpsearch index videos/`."

_SECONDS_BETWEEN_SYNCS = 30
_FILES_WORTH_A_NOTICE = 500

_log = logging.getLogger(__name__)


def index(
    paths: "Named | Iterable[Named] | None" = None,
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
    quick: bool = False,
    manifest: "Manifest | None" = None,
    allow_origin: str | Iterable[str] = (),
    subtitle_encoding: str | None = None,
    check: bool = False,
) -> IndexReport:
    """Add videos to a store, so that they can be searched. The store is created if need be.

    Only what is missing is computed. A quick pass first makes every video searchable, and a full
    pass then refines it. A file that cannot be read is logged and skipped, and the run goes on.

    - `paths`: one or more video files, folders, or addresses such as `s3://` and `https://`. The
      store remembers the folders. With neither `paths` nor `manifest`, everything that it was given
      before is brought up to date.
    - `store`: the store's folder, or its `postgresql://` URL. The default is `GTPSEARCH_STORE`, or
      else a folder in your user's data folder.
    - `exclude`: one or more patterns of files and folders to leave out, such as "*.gif" or "raw".
    - `retry_failed`: try again the files that failed before, even if they have not changed.
    - `transcribe`: recognise speech and make it searchable. This needs the `speech` extra.
    - `speech_model`: the Whisper model for `transcribe`, as a Hugging Face name or a folder.
    - `exact`: turn off the shortcuts that save time, such as int8 arithmetic. It runs at about a
      third of the speed. Files under `paths` that were indexed without it are computed again.
    - `stall_seconds`: skip a file if decoding it makes no progress for this long.
    - `proxy_height`: the short side, in pixels, of the proxy videos: the small copies that
      thumbnails are cut from. It is an even number from 32 to 1,080, and 240 in a new store. The
      store remembers it, and the copies of videos under `paths` are made again.
    - `head`: the file of a trained head (the network that picks a thumbnail's clips) for the store
      to use from now on, or "shipped" for the one in the package.
    - `vectors`: where the store keeps its vector index from now on: the URL of an Elasticsearch or
      OpenSearch server, or "faiss" for local files, as in a new store.
    - `blobs`: where a new store keeps its proxy videos, such as `s3://bucket/folder`. The default
      is the store's folder.
    - `device`: where the models run: "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU if
      there is one.
    - `ray_address`: the `HOST:PORT` of a Ray cluster to compute on, or "auto". By default the work
      is done on this machine, in child processes.
    - `on_progress`: a function that is called with an `IndexProgress` as the work goes on.
    - `quick`: stop after the quick pass. Thumbnails are rows of stills until a later call does the
      full pass. It cannot be combined with `transcribe`.
    - `manifest`: videos to index under your own ids, by which a `Hook` can find them. Give a file
      of JSON lines with the keys "id" and "url", or a mapping or pairs of id and address.
    - `allow_origin`: one or more other origins that redirects and playlists may lead to, such as
      `https://*.example.com`. By default they must stay on the origin of the video's address.
    - `subtitle_encoding`: the encoding of subtitle files that are not Unicode, such as "cp1252".
      Without it, such files are skipped.
    - `check`: first read the whole store and repair any damage that can be repaired. Without it,
      only damage that is quick to find is repaired.

    Returns an `IndexReport`.

    Raises `InputError` if an argument is invalid, a path neither exists nor is in the store, or
    there is nothing to index or update. Raises `ModelError` if a model cannot be loaded, and
    `StoreError` if the store cannot be written or another process is indexing or pruning it.
    """
    patterns, reach = exclusions(exclude), Reach.of(allow_origin, stall_seconds)
    if whole_store := paths is None and manifest is None:
        roots = Roots(remembered_folders(store), patterns)
        present = list(filter(is_folder, roots.patterns))
    else:
        roots = Roots(
            dict.fromkeys(located_in(store, () if paths is None else paths), ()), patterns
        )
        present = reachable(list(roots.patterns), partial(has_files, store))
    speech = speech_model if transcribe else None
    options = Options(str(device), exact, stall_seconds, ray_address, speech, subtitle_encoding)
    options.check(quick=quick)
    check_height(proxy_height, "proxy height")
    if head is not None:
        open_head(head_path(head), CPU)
    listed = {} if manifest is None else read_manifest(manifest)
    listed = {name: path for name, path in listed.items() if not roots.excludes(path)}
    place = None if blobs is None else locate_place(blobs)
    with open_writer(store, place) as writer, contextlib.ExitStack() as stack:
        repair(writer, thorough=check)
        # A bad URL fails here, before the work.
        vector_index = stack.enter_context(open_vector_index(writer.store, vectors, options.device))
        _configure(writer, head, vectors)
        # A database restored from a backup gives out numbers again that the index may still hold.
        vector_index.sync(wait=False)
        if proxy_height is not None:
            writer.set_setting("proxy_height", str(int(proxy_height)))
        if paths is not None:
            remember(writer, Roots(dict.fromkeys(present, patterns)))
        writer.set_ids(listed)
        listeners = keeping_up(writer.store, vector_index, on_progress, quick=quick)
        schedule = Schedule(writer, options, listeners, quick=quick)
        named = list(listed.values())
        report = _fill(writer, schedule, roots, present, named, reach, retry_failed, whole_store)
        vector_index.sync()
    return report


def index_without_vectors(
    paths: Iterable[Location], store: StrPath, device: str, on_progress: OnProgress
) -> IndexReport:
    """For training: on macOS, torch and FAISS abort in one process. Any search makes up for it."""
    roots, options = Roots(dict.fromkeys(paths, ())), Options(device)
    present = reachable(list(roots.patterns), partial(has_files, store))
    options.check()
    with open_writer(store) as writer:
        schedule = Schedule(writer, options, Listeners(on_progress))
        return _fill(writer, schedule, roots, present, (), Reach())


def _fill(
    writer: StoreWriter,
    schedule: Schedule,
    roots: Roots,
    present: Sequence[Location],
    listed: Sequence[Location],
    reach: Reach,
    retry_failed: bool = False,
    whole_store: bool = False,
) -> IndexReport:
    """Take in the files that are new or changed, then compute whatever is missing.

    `listed` is a manifest's files, less those that are excluded.
    """
    store, ledger = writer.store, schedule.ledger
    on_the_web = [path for path in present if isinstance(path, WebAddress)]
    others = (path for path in present if not isinstance(path, WebAddress))
    found = Found(roots.walk(others, ledger.skip), reach)
    if whole_store:
        found.add(roots.others(found.unseen(store)))
    asked = _on_the_web(found.unseen(store)) if whole_store else on_the_web
    named = itertools.chain(
        (path for path in asked if not roots.excludes(path)),
        (path for path in dict.fromkeys(listed) if path not in found),
    )
    found.add(_surveyed(writer, named, reach, ledger.skip))
    everywhere = whole_store or bool(roots.patterns or listed)
    changes = schedule.add(found, roots, retry_failed=retry_failed, everywhere=everywhere)
    schedule.run()
    covered = [None] if whole_store else roots.outermost()
    unseen = (source for path in covered for source in found.unseen(store, path))
    missing, offline = count_absent(unseen, map(source_file, file_rows(store)))
    computed_again = ledger.indexed - {source.path for source in changes.changed}
    return IndexReport(
        indexed=len(ledger.indexed),
        unchanged=changes.unchanged - len(computed_again),
        offline=offline,
        missing=missing,
        reencoded=ledger.computed[Encodings.kind],
        subtitles=ledger.computed[Subtitles.kind],
        transcribed=ledger.computed[Speech.kind],
        skipped=ledger.skipped,
        upgraded=ledger.computed[SHOTS],
        rough=rough_count(store),
    )


def _on_the_web(held: Iterable[SourceFile]) -> Iterator[Location]:
    """Those that can be checked without being named again."""
    count = 0
    for source in held:
        if not source.can_be_asked:
            count += 1
        elif source.is_on_the_web:
            yield source.path
    if count:
        _log.info(
            "Web addresses that had a signature or a query were not checked: %s. They stay "
            "searchable. To bring them up to date, give them or their manifest again.",
            f"{count:,}",
        )


def _surveyed(
    writer: StoreWriter, paths: Iterable[Location], reach: Reach, on_skip: OnSkip
) -> Iterator[SourceFile]:
    """Faults are recorded, since `status` does not ask the web."""
    silences = Counter[str]()
    for number, page in enumerate(in_pages(paths)):
        if not number and len(page) > _FILES_WORTH_A_NOTICE:
            _log.info("Checking more than %s files for changes.", _FILES_WORTH_A_NOTICE)
        seen = survey(
            (p.reaching(reach) if isinstance(p, WebAddress) else p for p in page), silences
        )
        reasons = {path: storable(str(UnreadableError(e))) for path, e in seen.faults.items()}
        writer.note_unreadable(reasons, (source.path for source in seen.found))
        for path, reason in reasons.items():
            on_skip(path, reason)
        yield from seen.found


def located_in(store: StrPath | None, names: "Named | Iterable[Named]") -> list[Location]:
    """As the store spells them, so that another case does not index them twice."""
    paths = locate_all(names)
    with contextlib.suppress(NoStoreError), Store(store) as opened:
        return as_stored(opened, paths)
    return paths


def has_files(store: StrPath | None, under: Location) -> bool:
    with contextlib.suppress(NoStoreError), Store(store) as opened:
        return opened.video_at(under) is not None or opened.has_folder(under)
    return False


def remembered_folders(store: StrPath | None) -> dict[Location, list[str]]:
    """Raises InputError if the store has neither folders nor files."""
    with contextlib.suppress(NoStoreError), Store(store) as opened:
        if folders := opened.remembered_folders():
            return folders
        if not opened.is_empty():
            _log.warning(
                "The store remembers no folder. To find new files, name their folder once."
            )
            return {}
    raise InputError(NOTHING_NAMED)


def remember(writer: StoreWriter, roots: Roots) -> None:
    """Each folder's exclusions take the place of those that it had."""
    known = writer.store.remembered_folders()
    for path, patterns in roots.patterns.items():
        if known.get(path) != list(patterns) and is_folder(path):
            if dropped := [pattern for pattern in known.get(path, ()) if pattern not in patterns]:
                _log.warning("No longer left out of %s: %s", path, ", ".join(dropped))
            writer.remember_folder(path, patterns)


def keeping_up(
    store: Store, vector_index: VectorIndex, on_progress: OnProgress, *, quick: bool
) -> Listeners:
    """The vector index keeps up with a long run, so that searches find little left to add."""
    due = time.monotonic() + _SECONDS_BETWEEN_SYNCS

    def sync() -> None:
        nonlocal due
        try:
            vector_index.sync(wait=False)
        except StoreError as error:  # A server may well be back by the end.
            _log.warning("The vector index is behind for now: %s", error)
        due = time.monotonic() + _SECONDS_BETWEEN_SYNCS

    def announce() -> None:
        sync()
        if not quick and rough_count(store):
            _log.info("The library is searchable now. The full pass goes on, to refine it.")

    return Listeners(on_progress, lambda: sync() if time.monotonic() >= due else None, announce)


def _configure(writer: StoreWriter, head: StrPath | None, vectors: str | None) -> None:
    if vectors is not None:
        writer.set_setting("vectors", vectors)
    if head is not None:
        writer.set_head(head_path(head))
