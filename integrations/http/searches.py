"""The server's one engine. Searches wait in a short queue, and run in batches."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property

from fastapi import HTTPException

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.batching import Batcher
from gtpsearch.gtp.devices import resolve_device
from gtpsearch.gtp.errors import NoStoreError
from gtpsearch.integrations.http.library import Library
from gtpsearch.query import Result
from gtpsearch.query.engine import Engine
from gtpsearch.query.search import Search

MAX_WAITING = 32

_BATCH = 8
_HEAVY_AT_ONCE = 2


class Searches:
    def __init__(self, library: Library, device: str) -> None:
        self._library, self._device = library, resolve_device(device)
        self._batcher = Batcher(self._run, most=_BATCH, waiting=MAX_WAITING)
        self._heavy = threading.Semaphore(_HEAVY_AT_ONCE)

    @cached_property
    def engine(self) -> Engine:
        return Engine(self._library.store, None, None, self._device)

    def warm(self) -> None:
        backbone_files()
        with contextlib.suppress(NoStoreError):
            self._library.signer  # noqa: B018 (a key that cannot be had should stop us now)
            self._batcher.submit(Search("a first sentence", 1, all=True)).result()

    async def answer(self, search: Search) -> list[Result]:
        try:
            return await asyncio.wrap_future(self._batcher.submit(search))
        except queue.Full:
            raise _overloaded() from None

    @contextlib.contextmanager
    def heavy_work(self) -> Iterator[None]:
        """For what takes seconds or much memory: a summary, a picture, a cut from the source."""
        if not self._heavy.acquire(blocking=False):
            raise _overloaded()
        try:
            yield
        finally:
            self._heavy.release()

    def _run(self, searches: Sequence[Search]) -> list[list[Result]]:
        try:
            return self.engine.search(searches)
        except NoStoreError:
            return [[] for _ in searches]


def _overloaded() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
