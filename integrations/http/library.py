"""What a server or a hook holds. The store may be made after they have started."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import HTTPException

from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.errors import NoStoreError
from gtpsearch.gtp.runtimes.devices import CPU, resolve_device
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.indexer.store.database import open_database
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.rough import rough_videos
from gtpsearch.integrations.http.thumbnails.picks import Picks
from gtpsearch.integrations.http.thumbnails.signing import UrlSigner
from gtpsearch.integrations.reports.display import command_text
from gtpsearch.query.render.cache import ThumbnailCache
from gtpsearch.query.render.thumbnails import Thumbnail, playable, render
from gtpsearch.query.request import SearchRequest
from gtpsearch.query.result import Result
from gtpsearch.query.searcher import Searcher

if TYPE_CHECKING:
    from gtpsearch.indexer.watching.watcher import Watcher

MAX_WAITING = 32

_HEAVY_AT_ONCE = 2


class Library:
    """A property that fails is tried again by the next request."""

    def __init__(
        self, place: StrPath | None, device: str = CPU, watcher: "Watcher | None" = None
    ) -> None:
        self._place, self._device, self.watcher = place, device, watcher
        self.cache = ThumbnailCache()
        # Under load, hundreds of requests would otherwise hold a video's frames each.
        self.decoding = threading.Semaphore(4)
        self._heavy = threading.Semaphore(_HEAVY_AT_ONCE)
        self._searcher: Searcher | None = None
        self._opening = threading.Lock()

    @cached_property
    def store(self) -> Store:
        return Store(self._place)

    @cached_property
    def signer(self) -> UrlSigner:
        return UrlSigner(self.store)

    @cached_property
    def picks(self) -> Picks:
        return Picks(self.store, lambda: self.searcher)

    @cached_property
    def index_command(self) -> str:
        return f"gtpsearch index ~/Videos --store {command_text([open_database(self._place).name])}"

    @property
    def searcher(self) -> Searcher:
        with self._opening:
            self._searcher = self._searcher or Searcher(self.store, device=self._device)
            return self._searcher

    def warm(self) -> None:
        resolve_device(self._device)
        backbone_files()
        with contextlib.suppress(NoStoreError):
            self.signer  # noqa: B018 (a key that cannot be had should stop us now)
            self.searcher.submit([SearchRequest("a first sentence", 1, all=True)]).result()

    def close(self) -> None:
        if self._searcher:
            self._searcher.close()
        elif "store" in vars(self):
            self.store.close()

    async def search(self, request: SearchRequest) -> list[Result]:
        try:
            searcher = self._searcher or await asyncio.to_thread(lambda: self.searcher)
            return (await asyncio.wrap_future(searcher.submit([request], MAX_WAITING)))[0]
        except NoStoreError:
            return []
        except queue.Full:
            raise overloaded() from None

    @contextmanager
    def heavy_work(self) -> Iterator[None]:
        """For what takes seconds or much memory: a summary, a picture, a cut from the source."""
        if not self._heavy.acquire(blocking=False):
            raise overloaded()
        try:
            yield
        finally:
            self._heavy.release()

    def video(self, video_id: str) -> Video:
        if not video_id.isalnum() or (video := self.store.video_with_id(video_id)) is None:
            raise HTTPException(404, "This video is not in the store.")
        return video

    def is_rough(self, video: Video) -> bool:
        """Ask before rendering, since the full pass may end meanwhile."""
        return bool(rough_videos(self.store, [video.number]))

    def thumbnail(self, thumbnail: Thumbnail, format: str) -> Path:
        seconds = self.video(thumbnail.video_id).duration_seconds
        if not all(0 <= span.start < seconds for span in thumbnail.spans):
            raise HTTPException(404, "This video has no such clip.")
        if format != "poster":
            thumbnail = replace(thumbnail, spans=playable(thumbnail.spans, seconds))
        with self.decoding:
            return self.cache.note(render(self.store, thumbnail, self.cache.folder, format))


def cache_control(seconds: float, *, rough: bool, who: str = "private") -> dict[str, str]:
    """A rough video's pictures will change under the same URLs."""
    keeping = "no-cache" if rough else f"max-age={int(seconds)}"
    return {"Cache-Control": f"{who}, {keeping}"}


def overloaded() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
