"""A FAISS vector index: memory-mapped segments of codes, and the latest videos in memory.

New features go into new segments, and old ones are passed over, so a change costs the same in a
store of any size. A search adds whatever is missing, but never clusters. Only an indexer does.
"""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import numpy as np

from gtpsearch.gtp.errors import StoreError
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.saves import SaveTimes
from gtpsearch.indexer.vectors.base import Match, VectorIndex
from gtpsearch.indexer.vectors.faiss import upkeep
from gtpsearch.indexer.vectors.faiss.gpu import flat_index_on
from gtpsearch.indexer.vectors.faiss.parts import Part, current_parts
from gtpsearch.indexer.vectors.faiss.recent import Recent
from gtpsearch.indexer.vectors.faiss.search import best_matches, checked_hits
from gtpsearch.indexer.vectors.faiss.segment import Coded, Hits, Numbers, new_name, serialised
from gtpsearch.indexer.vectors.faiss.shelf import Shelf

_SECONDS_BETWEEN_FETCHES = 30

_log = logging.getLogger(__name__)


class FaissIndex(VectorIndex):
    def __init__(self, store: Store, device: str = "cpu") -> None:
        super().__init__(store)
        self._device = device
        self._shelf, self._recent, self._times = Shelf(store), Recent(store), SaveTimes(store)
        self._names: set[str] = set()
        self._parts: list[Part] = []
        self._background = ThreadPoolExecutor(1, "gtpsearch-vectors")
        self._work: Future[None] | None = None
        self._next_fetch = time.monotonic() + _SECONDS_BETWEEN_FETCHES
        self._closed = threading.Event()

    def sync(self, *, wait: bool = True) -> bool:
        while True:
            if self._work and (wait or self._work.done()):
                finished, self._work, self._synced = self._work, None, None
                finished.result()
            if self._shelf.names() != self._names:
                self._synced = None
            super().sync()
            shelf, newest = self._shelf, self._shelf.newest
            if not self._work and shelf.is_saved and upkeep.is_due(self._parts, newest):
                tools = flat_index_on(self._device), self._pause
                self._work = self._background.submit(
                    upkeep.tidy, shelf, self._parts, newest, *tools
                )
            if not (self._work and wait):
                return not self._work

    def follow(self) -> None:
        is_due = self._shelf.is_shared and time.monotonic() >= self._next_fetch
        if is_due and (not self._work or self._work.done()) and not self._closed.is_set():
            self._next_fetch = time.monotonic() + _SECONDS_BETWEEN_FETCHES
            self._work = self._background.submit(self._fetch_or_warn)
        if self._shelf.names() != self._names:
            self._followed = None
        super().follow()

    def close(self) -> None:
        self._closed.set()
        self._background.shutdown()

    def search(self, vector: Floats, count: int, among: Sequence[int] | None = None) -> list[Match]:
        allowed = np.full(len(self._times.saved_us), among is None)
        if among is not None:
            allowed.put(np.array(among, np.int64), True, mode="clip")
            allowed[-1] = False
        hits = self._recent.scan(vector)
        some = [hits.only(allowed.take(hits.videos, mode="clip"))]
        if self._parts:
            some.append(checked_hits(self._store, self._parts, vector, count, allowed))
        return best_matches(Hits.joined(some), count)

    def _update(self, *, thorough: bool) -> None:
        self._shelf.drop_leftovers()
        if thorough:
            self._shelf.fetch()
        missing = self._take_stock()
        is_whole = self._recent.hold(missing, self._times.saved_us)
        if not is_whole and not thorough and self._shelf.is_shared:
            self._fetch_or_warn(again=True)
            is_whole = self._recent.hold(missing := self._take_stock(), self._times.saved_us)
        if not is_whole:
            # Whatever an indexer makes of the same videos takes the place of a search's.
            self._encode(missing, generation=int(thorough))
            self._recent.hold(self._take_stock(), self._times.saved_us)
        if thorough:
            self._shelf.drop_outdated()
            self._shelf.publish()

    def _take_stock(self) -> Numbers:
        """Choose the parts and delete the other files. Returns the videos that are in none."""
        # In this order, a segment that an indexer adds meanwhile is never taken for a dead one.
        shelf, names = self._shelf, self._shelf.names()
        shelf.open(names)
        self._times.refresh()
        self._parts, missing = current_parts(shelf.segments.values(), self._times.saved_us)
        used = {*(part.segment.name for part in self._parts), *shelf.quantisers}
        shelf.drop(names - used)
        self._names = used | (names & shelf.names())
        return missing

    def _encode(self, numbers: Numbers, generation: int) -> None:
        def save() -> None:
            self._shelf.put(new_name(generation, None), serialised(Coded.joined(coded), None))
            coded.clear()

        coded: list[Coded] = []
        for videos, _ in self._recent.batches(numbers, self._times.saved_us):
            coded += [Coded.of(videos, self._times.saved_us)] if videos else []
            if 2 * sum(len(some.codes) for some in coded) >= upkeep.FULL_CODES:
                save()
        if coded:
            save()

    def _fetch_or_warn(self, *, again: bool = False) -> None:
        """A search can do without, since it has the store."""
        try:
            self._shelf.fetch(self._pause, again=again)
        except StoreError as error:
            _log.warning("The vector index was not fetched: %s", error)

    def _pause(self) -> None:
        if self._closed.is_set():
            raise CancelledError
