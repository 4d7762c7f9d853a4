"""What a server holds for its routes. The store may be made after the server has started."""

import threading
from functools import cached_property
from pathlib import Path

from fastapi import HTTPException

from gtpsearch.indexer.locations import StrPath
from gtpsearch.indexer.store import Store, Video
from gtpsearch.integrations.http.signing import UrlSigner
from gtpsearch.query.render import render
from gtpsearch.query.thumbnail_cache import ThumbnailCache


class Library:
    """A property that fails is tried again by the next request."""

    def __init__(self, place: StrPath | None) -> None:
        self._place = place
        self.cache = ThumbnailCache()
        # Under load, hundreds of requests would otherwise hold a video's frames each.
        self._cutting = threading.Semaphore(4)

    @cached_property
    def store(self) -> Store:
        return Store(self._place)

    @cached_property
    def signer(self) -> UrlSigner:
        return UrlSigner(self.store)

    def video(self, video_id: str) -> Video:
        if not video_id.isalnum() or (video := self.store.video_with_id(video_id)) is None:
            raise HTTPException(404, "This video is not in the store.")
        return video

    def thumbnail(self, video: Video, clips: list[int], format: str) -> Path:
        if not all(0 <= clip < video.clip_count for clip in clips):
            raise HTTPException(404, "This video has no such clip.")
        with self._cutting:
            return self.cache.note(render(self.store, video.id, clips, self.cache.folder, format))
