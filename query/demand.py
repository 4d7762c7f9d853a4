"""Tell the indexer which rough videos searches return, so that it refines those first."""

import contextlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from cachetools import TTLCache

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.rough import note_searched

_REMEMBERED_VIDEOS, _REMEMBERED_SECONDS = 10_000, 600


class Demand:
    """For one thread at a time. No search waits for the write, or fails on a read-only store."""

    def __init__(self, store: Store) -> None:
        self._store, self._writing = store, ThreadPoolExecutor(1)
        self._noted: TTLCache[int, None] = TTLCache(_REMEMBERED_VIDEOS, _REMEMBERED_SECONDS)

    def note(self, numbers: Iterable[int]) -> None:
        if new := [number for number in numbers if number not in self._noted]:
            self._noted.update(dict.fromkeys(new))
            self._writing.submit(self._write, new)

    def flush(self) -> None:
        self._writing.submit(lambda: None).result()

    def _write(self, numbers: list[int]) -> None:
        with contextlib.suppress(StoreError):
            note_searched(self._store, numbers)
