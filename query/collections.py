"""Collections: named lists of cuts, kept in the store."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS
from gtpsearch.indexer.media.frames import MAX_DURATION_SECONDS
from gtpsearch.indexer.sources.locations import from_stored, is_reachable
from gtpsearch.indexer.store import collections as table
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.cut import Cut, cuts_of
from gtpsearch.query.result import Result

MAX_CUTS = 1000

_ID = re.compile("[0-9A-Za-z]{1,64}")


class NoCollectionError(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError would put the message in quotes.


class ChangedError(InputError):
    """Someone else has changed the collection since it was read."""


@dataclass(frozen=True)
class Collection:
    """`revision` rises with each change. `videos` has, by id, those that are still in the store."""

    number: int
    name: str
    cuts: tuple[Cut, ...]
    revision: int
    videos: Mapping[str, Video]

    def is_pruned(self, cut: Cut) -> bool:
        return cut.id not in self.videos

    def is_offline(self, cut: Cut) -> bool:
        """Whether its video is in the store, but its file cannot be reached."""
        return not (self.is_pruned(cut) or (cut.path and is_reachable(cut.path)))


class Collections(MutableMapping[str, Sequence[Cut]]):
    """A store's named lists of cuts, used like a dictionary. Get it from `Searcher.collections`.

    Every change is saved in the store at once. Upper and lower case in a name are treated alike.

    - `collections[name]`: gives the collection as a tuple of `Cut`.
    - `collections[name] = items`: makes the collection, or replaces all of its cuts. It takes the
      same items as `add`, and raises the same errors.
    - `del collections[name]`: deletes the collection. No video is touched.
    - `list(collections)`: gives the names in alphabetical order.

    A cut refers to its video by id, so it follows a file that is moved and indexed again. It stays
    when the video is pruned, and works again once the video is back.

    Reading or deleting an unknown name raises an error that is both a `KeyError` and an
    `InputError`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def __iter__(self) -> Iterator[str]:
        return (row.name for row in table.all_rows(self._store))

    def __len__(self) -> int:
        return len(table.all_rows(self._store))

    def __getitem__(self, name: str) -> tuple[Cut, ...]:
        return self.read(name).cuts

    def __setitem__(self, name: str, items: Iterable[Cut | Result]) -> None:
        cuts = cuts_of(items)
        self.change(name, lambda _: cuts)

    def __delitem__(self, name: str | int) -> None:
        table.delete(self._store, self._row(name))

    def add(self, name: str, items: Iterable[Cut | Result]) -> tuple[Cut, ...]:
        """Append cuts to a collection. Cuts that another program adds at the same time are kept.

        - `name`: the collection's name. A new name makes a new collection.
        - `items`: any mix of `Cut` and `Result`. A result gives a cut for each of its `moments` if
          it was found with those, and otherwise for each of its `spans`.

        Returns all of the collection's cuts.

        Raises `InputError` if the name, a note or a range is invalid, a video is unknown, or there
        would be more than 1,000 cuts. Raises `StoreError` if the store is read-only, or has format
        1 and must first be upgraded by `index`.
        """
        cuts = cuts_of(items)
        return self.change(name, lambda before: [*before, *cuts]).cuts

    def read(self, which: str | int) -> Collection:
        """Not public. By its name or its number."""
        return self._collection(self._row(which))

    def change(self, name: str, edit: Callable[[Sequence[Cut]], Sequence[Cut]]) -> Collection:
        """Not public. If someone else saves meanwhile, the edit is made again on their cuts."""
        while True:
            row = table.row_of(self._store, name)
            before = self._collection(row).cuts if row else ()
            entries = self._entries(edit(before), before)
            if saved := table.save(self._store, row, row.name if row else name, entries):
                return self._collection(saved)

    def replace(
        self, number: int, revision: int, name: str, cuts: Sequence[Cut] | None = None
    ) -> Collection:
        """Not public. Raises ChangedError unless it is still at this `revision`."""
        row = self._row(number)
        if (other := table.row_of(self._store, name)) and other.number != number:
            raise InputError(f'There is already a collection called "{other.name}".')
        entries = row.cuts if cuts is None else self._entries(cuts, self._collection(row).cuts)
        if row.revision != revision or not (saved := table.save(self._store, row, name, entries)):
            raise ChangedError("Someone else has just changed this collection. Try again.")
        return self._collection(saved)

    def _row(self, which: str | int) -> table.Row:
        if (row := table.row_of(self._store, which)) is None:
            raise NoCollectionError(f'There is no collection "{which}".')
        return row

    def _collection(self, row: table.Row) -> Collection:
        videos = self._store.videos_with_ids(entry["id"] for entry in row.cuts)
        paths = self._store.paths_of(videos.values())
        now = {video.id: paths.get(video.number) for video in videos.values()}
        cuts = (
            Cut(
                e["id"], e["start"], e["end"], e["note"], now.get(e["id"]) or from_stored(e["path"])
            )
            for e in row.cuts
        )
        return Collection(row.number, row.name, tuple(cuts), row.revision, videos)

    def _entries(self, cuts: Sequence[Cut], before: Sequence[Cut]) -> list[dict[str, Any]]:
        """A cut of a video that has left the store may stay, or be put back with its `path`."""
        if len(cuts) > MAX_CUTS:
            raise InputError(f"That would be {len(cuts):,} cuts; the limit is {MAX_CUTS:,}.")
        videos = self._store.videos_with_ids(cut.id for cut in cuts)
        paths, known = self._store.paths_of(videos.values()), {c.id: c.path for c in before}
        entries = []
        for cut in cuts:
            video = videos.get(cut.id)
            path = (video and paths.get(video.number)) or known.get(cut.id) or cut.path
            if path is None or not _ID.fullmatch(cut.id):
                raise InputError(f"No video in the store has the id {cut.id!r:.40}.")
            if len(cut.note) > MAX_SENTENCE_CHARACTERS:
                raise InputError(f"A note is over the limit of {MAX_SENTENCE_CHARACTERS} letters.")
            note = cut.note.encode(errors="replace").decode()
            duration = video.duration_seconds if video else MAX_DURATION_SECONDS
            if not (0 <= cut.start < cut.end and cut.start < duration):
                raise InputError(
                    f"Cannot keep a cut from {cut.start:g} to {cut.end:g} s. It must end after it "
                    f"starts, and start inside the video's {duration:g} s."
                )
            times = {"start": float(cut.start), "end": float(min(cut.end, duration))}
            entries.append({"id": cut.id, **times, "note": note, "path": str(path)})
        return entries
