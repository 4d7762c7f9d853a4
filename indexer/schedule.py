"""Take files through the passes, one pass after another. More files may join on the way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.passes import OF_SIDE_FILES, passes
from gtpsearch.indexer.intake import Intake
from gtpsearch.indexer.jobs.dispatcher import QUICK_RANK, Dispatcher
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.plan import Planner
from gtpsearch.indexer.report import OnProgress
from gtpsearch.indexer.sources.changes import Changes, compare
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.roots import Roots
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
        self._dispatcher = Dispatcher(options, head, listeners.on_progress)
        self.intake = Intake(writer, self._dispatcher, listeners.on_saved)

    def add(
        self,
        found: Sequence[SourceFile],
        roots: Roots,
        *,
        retry_failed: bool = False,
        everywhere: bool = False,
        on_done: Callable[[], None] = lambda: None,
    ) -> Changes:
        """With `everywhere`, other stored videos also get what their proxy videos can give."""
        store, intake = self._writer.store, self.intake
        held = store.source_files()
        changes = compare(found, held, {} if retry_failed else store.failures())
        planner = Planner(
            self._writer, found, roots.excludes, intake.skip, retry_failed=retry_failed
        )

        def read_side_files(files: Mapping[Location, int]) -> None:
            for analysis in OF_SIDE_FILES:
                for need in planner.of_side_files(analysis, files):
                    intake.compute_here(need)

        def compute(rank: int) -> None:
            if rank == QUICK_RANK + 1 and changes.changed:
                self._listeners.on_searchable()
            if rank == len(self._passes):
                on_done()
                return
            needs = planner.needs(self._passes[rank].analyses, everywhere=everywhere)
            intake.compute(rank, self._passes[rank].stage, needs, partial(compute, rank + 1))

        read_side_files({source.path: held[source] for source in found if source in held})
        intake.take(
            changes, self._passes[QUICK_RANK], read_side_files, partial(compute, QUICK_RANK)
        )
        return changes

    def run(self, between: Callable[[], None] = lambda: None) -> None:
        """Until all is done. `between` is called every second or so, and may `add` files."""
        try:
            self._dispatcher.run(between)
        finally:
            self._dispatcher.close()
        self._writer.drop_unlinked()
