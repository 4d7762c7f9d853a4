"""Where `query` keeps its results' cuts: in a collection, or in exported files."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_name
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.cli.export import TIMELINES, Export
from gtpsearch.integrations.cli.terminal import tell
from gtpsearch.integrations.reports.display import counted

if TYPE_CHECKING:
    from gtpsearch.query import Cut, Result


class Keeper:
    def __init__(
        self,
        place: str | None,
        collection: str | None,
        export: Path | None,
        timeline: Path | None,
        handles: str | None,
    ) -> None:
        if timeline is not None and timeline.suffix.lower()[1:] not in TIMELINES:
            raise InputError(
                f"The timeline's name, {timeline}, must end in .otio, .fcpxml or .edl."
            )
        self._exports = [Export.of(file, handles) for file in (timeline, export) if file]
        if handles is not None and not self._exports:
            raise InputError("--handles needs --export or --timeline.")
        self._collection = None if collection is None else clean_name(collection, "the collection")
        self._place, self._is_needed = place, bool(self._exports or self._collection)
        self._cuts: list[Cut] = []

    def check(self) -> None:
        if not self._exports:
            return
        with Store(self._place) as store:
            for export in self._exports:
                export.check(store)

    def add(self, results: Iterable["Result"]) -> None:
        from gtpsearch.query.cut import cuts_of

        if self._is_needed:
            self._cuts += cuts_of(results)

    def finish(self) -> None:
        """A video that has been pruned since it was found is left out."""
        if not self._is_needed:
            return
        with Store(self._place) as store:
            held = {id for id in {cut.id for cut in self._cuts} if store.video_with_id(id)}
            cuts = [cut for cut in self._cuts if cut.id in held]
            if self._collection:
                _collect(store, self._collection, cuts)
            for export in self._exports:
                export.write(store, cuts, export.path.stem)


def _collect(store: Store, name: str, cuts: list["Cut"]) -> None:
    from gtpsearch.query.collections import Collections

    if cuts:
        total = len(Collections(store).add(name, cuts))
        tell(f'Added {counted(len(cuts), "cut")} to "{name}", which now has {total:,}.')
    else:
        tell(f'Nothing was added to "{name}".')
