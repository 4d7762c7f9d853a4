"""Take files through the passes, one pass after another. More files may join on the way."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.passes import of_side_files, passes
from gtpsearch.indexer.jobs.dispatcher import QUICK_RANK, Dispatcher
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.report import OnProgress
from gtpsearch.indexer.scheduling.intake import Intake
from gtpsearch.indexer.scheduling.ledger import Ledger
from gtpsearch.indexer.scheduling.plan import Planner
from gtpsearch.indexer.scheduling.upkeep import Upkeep
from gtpsearch.indexer.sources.changes import Changes
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.roots import Roots
from gtpsearch.indexer.store.found import Found
from gtpsearch.indexer.store.pages import files_at, in_pages
from gtpsearch.indexer.store.writer import StoreWriter


@dataclass(frozen=True)
class Listeners:
    """`on_searchable` is called when the quick pass has taken in files that were added together."""

    on_progress: OnProgress
    on_saved: Callable[[], None] = lambda: None
    on_searchable: Callable[[], None] = lambda: None


class Schedule:
    """With `quick`, it stops after the quick pass."""

    def __init__(
        self, writer: StoreWriter, options: Options, listeners: Listeners, *, quick: bool = False
    ) -> None:
        self._writer, self._listeners, head = writer, listeners, writer.store.head_path()
        decoding = Decoding(
            options.exact, writer.store.proxy_height, hardware=options.device != "cpu"
        )
        self._passes = passes(head, decoding, options.speech_model)[: 1 if quick else None]
        self._of_side_files = of_side_files(options.subtitle_encoding)
        self._dispatcher = Dispatcher(options, head, writer.store.blobs, listeners.on_progress)
        self.ledger = Ledger(writer, listeners.on_saved)
        self._intake = Intake(
            writer, self._dispatcher, self.ledger, self._passes[QUICK_RANK], self._read_side_files
        )
        self._upkeep = Upkeep(writer, self._dispatcher, self.ledger)
        self._planners: dict[Location, Planner] = {}

    def add(
        self,
        found: Found,
        roots: Roots,
        *,
        retry_failed: bool = False,
        everywhere: bool = False,
        on_done: Callable[[], None] = lambda: None,
    ) -> Changes:
        """With `everywhere`, other stored videos also get what their proxy videos can give."""
        store = self._writer.store
        if everywhere:
            self._writer.read_names()
        changes, failures = Changes(), {} if retry_failed else store.failures()
        planner = Planner(
            self._writer, found, roots.excludes, self.ledger.skip, retry_failed=retry_failed
        )

        def compute(rank: int) -> None:
            if rank == QUICK_RANK + 1 and changes.changed:
                self._listeners.on_searchable()
            if rank == len(self._passes):
                on_done()
                return
            needs = planner.needs(self._passes[rank].analyses, everywhere=everywhere)
            self._upkeep.compute(rank, self._passes[rank].stage, needs, partial(compute, rank + 1))

        for page in in_pages(found):
            held = files_at(store, (source.path for source in page))
            self._writer.note_mounts(page, held)
            changes.add(page, held, failures)
            files = {one.path: held.get(one) for one in page if one.path not in changes.failed}
            self._upkeep_side_files(planner, files)
        changes.changed = found.in_order(changes.changed)
        self._planners.update((source.path, planner) for source in changes.changed)
        self._intake.take(changes, partial(compute, QUICK_RANK))
        return changes

    def run(self, between: Callable[[], None] = lambda: None) -> None:
        """Until all is done. `between` is called every second or so, and may `add` files."""
        try:
            self._dispatcher.run(between)
        finally:
            self._dispatcher.close()
        self._writer.drop_uploads()
        self._writer.drop_unlinked()

    def _read_side_files(self, files: Mapping[Location, int]) -> None:
        """By each file's latest planner, which has the newest listing of its folder."""
        for planner, paths in itertools.groupby(files, self._planners.__getitem__):
            self._upkeep_side_files(planner, {path: files[path] for path in paths})

    def _upkeep_side_files(self, planner: Planner, files: Mapping[Location, int | None]) -> None:
        for need in planner.of_side_files(self._of_side_files, files):
            self._upkeep.compute_here(need)
