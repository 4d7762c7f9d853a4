"""The files of a store's vector index.

They are in the store's folder. For a store on a server that is only this machine's cache, so the
indexer also publishes them among the blobs, where other nodes fetch them.
"""

import contextlib
import errno
import logging
import mmap
import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from gtpsearch.gtp.files import delete_unless_open, replacing
from gtpsearch.indexer.store.database import Postgres
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors.faiss import quantiser, segment
from gtpsearch.indexer.vectors.faiss.quantiser import Pause, Quantiser
from gtpsearch.indexer.vectors.faiss.segment import Segment

Opened = TypeVar("Opened", Quantiser, Segment)

_ABANDONED_SECONDS = 3600

_log = logging.getLogger(__name__)


class Shelf:
    """Any process may add files. Besides one thread that does all, another may `put` or `fetch`."""

    def __init__(self, store: Store) -> None:
        # Named for the store, because video numbers mean something else in any other.
        self._folder = store.folder / f"vectors-{store.setting('id')}"
        self._blobs = store.blobs if isinstance(store.database, Postgres) else None
        self._unsaved: dict[str, mmap.mmap] = {}
        self._fetched: set[str] = set()
        self._fetching = threading.Lock()
        self.quantisers: dict[str, Quantiser] = {}
        self.segments: dict[str, Segment] = {}

    @property
    def is_shared(self) -> bool:
        return self._blobs is not None

    @property
    def is_saved(self) -> bool:
        """Whether nothing is in memory only. Otherwise no file is deleted or published."""
        return not self._unsaved

    @property
    def newest(self) -> Quantiser | None:
        return max(self.quantisers.values(), key=lambda q: (q.seen_us, q.checksum), default=None)

    def names(self) -> set[str]:
        names = set(self._unsaved.copy())
        with contextlib.suppress(OSError):
            names.update(filter(_is_ours, os.listdir(self._folder)))  # noqa: PTH208
        return names

    def open(self, names: Collection[str]) -> None:
        """Set `quantisers` and `segments` to those of these that are sound."""
        wanted = filter(quantiser.NAME.fullmatch, names)
        self.quantisers = self._opened(list(wanted), self.quantisers, Quantiser.read)
        known = {f"{one.checksum:08x}": one for one in self.quantisers.values()}
        needs = {name: found[2] for name in names if (found := segment.NAME.fullmatch(name))}
        self.segments = self._opened(
            [name for name in needs if needs[name] in (None, *known)],
            self.segments,
            lambda name, memory: Segment.read(name, memory, known.get(needs[name])),
        )

    def put(self, name: str, pieces: Sequence[bytes | memoryview]) -> None:
        try:
            with replacing(self._folder / name) as partial, partial.open("wb") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:  # A read-only store is searched from memory.
            if error.errno not in (errno.EACCES, errno.EROFS):
                _log.warning(
                    "Cannot save the vector index in %s: %s.", self._folder, error.strerror
                )
            memory = mmap.mmap(-1, sum(memoryview(piece).nbytes for piece in pieces))
            for piece in pieces:
                memory.write(piece)
            self._unsaved[name] = memory

    def drop(self, names: Collection[str]) -> None:
        for name in names:
            for held in (self.segments, self.quantisers, self._unsaved):
                held.pop(name, None)
            if self.is_saved and os.access(self._folder / name, os.R_OK):  # Or it may be sound.
                with contextlib.suppress(OSError):
                    delete_unless_open(self._folder / name)

    def drop_leftovers(self) -> None:
        """Files that a killed process was writing."""
        with contextlib.suppress(OSError):
            for path in self._folder.glob(".*.partial"):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def drop_outdated(self) -> None:
        """The files of earlier versions, and quantisers that no segment needs.

        Only the indexer can tell those. On another node, their segments may yet arrive.
        """
        needed = {self.newest, *(one.quantiser for one in self.segments.values())}
        self.drop([name for name, one in self.quantisers.items() if one not in needed])
        self.drop([path.name for path in self._folder.glob("*.faiss")])

    def fetch(self, pause: Pause = lambda: None, *, again: bool = False) -> None:
        """The published files that this process has not had, or `again` those that it has lost."""
        if self._blobs is None:
            return
        with self._fetching:
            self._fetched = self.names() | (set() if again else self._fetched)
            folder = self._folder
            # It lists them anew for each, since the indexer may have joined some meanwhile.
            while new := _in_order(self._blobs.sizes_in(folder.name).keys() - self._fetched):
                pause()
                self._blobs.get(f"{folder.name}/{new[0]}", folder / new[0])
                self._fetched.add(new[0])

    def publish(self) -> None:
        """Make the published files those that are open. New ones go up before old ones go."""
        if self._blobs is None or not self.is_saved:
            return
        folder = self._folder
        wanted = {name: one.centres.nbytes for name, one in self.quantisers.items()}
        wanted |= {name: one.memory.nbytes for name, one in self.segments.items()}
        published = self._blobs.sizes_in(folder.name)
        for name in _in_order({name for name, _ in wanted.items() - published.items()}):
            self._blobs.put(f"{folder.name}/{name}", folder / name, keep=True)
        for name in published.keys() - wanted:
            self._blobs.delete(f"{folder.name}/{name}")

    def _opened(
        self,
        names: Sequence[str],
        before: dict[str, Opened],
        read: Callable[[str, memoryview], Opened],
    ) -> dict[str, Opened]:
        opened = {}
        for name in names:
            try:
                opened[name] = before.get(name) or read(name, memoryview(self._mapped(name)))
            except FileNotFoundError:
                continue
            except OSError as error:
                _log.warning("Cannot read %s: %s.", self._folder / name, error.strerror)
            except ValueError:
                _log.warning("The vector index %s is damaged. Rebuilding it.", self._folder / name)
        return opened

    def _mapped(self, name: str) -> mmap.mmap:
        if name in self._unsaved:
            return self._unsaved[name]
        with (self._folder / name).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _is_ours(name: str) -> bool:
    return bool(segment.NAME.fullmatch(name) or quantiser.NAME.fullmatch(name))


def _in_order(names: set[str]) -> list[str]:
    """A quantiser comes before the segments that need it."""
    return sorted(filter(_is_ours, names), key=lambda name: (name.endswith("segment"), name))
