"""The route that serves thumbnails. It needs the store's proxies, and no model."""

import functools
import threading
import time
from pathlib import Path

import av
from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from gtpsearch.gtp.errors import StoreError
from gtpsearch.gtp.files import replacing
from gtpsearch.indexer.store import Store, proxy_path
from gtpsearch.integrations.http.signing import THUMBNAILS_PATH, UrlSigner
from gtpsearch.query.render import cut
from gtpsearch.query.thumbnail_cache import ThumbnailCache


def thumbnail_routes(store_folder: Path) -> APIRouter:
    router = APIRouter()
    cache, cache_lock = ThumbnailCache(), threading.Lock()

    @functools.cache  # A failure is not cached, so a store that appears later is found.
    def signer() -> UrlSigner:
        with Store(store_folder):
            return UrlSigner(store_folder)

    @router.api_route(THUMBNAILS_PATH + "/{name}.mp4", methods=["GET", "HEAD"])
    def thumbnail(name: str, expires: str = "", signature: str = "") -> FileResponse:
        try:
            signed = signer().is_signed(name, expires, signature)
        except StoreError as error:
            raise HTTPException(503, "The store is not available.") from error
        if not signed:
            raise HTTPException(403, "The signature is wrong.")
        if (seconds_left := int(expires) - time.time()) < 0:
            raise HTTPException(410, "This URL has expired. Search again for a new one.")

        video_id, _, clips = name.partition("-")
        proxy, path = proxy_path(store_folder, video_id), cache.folder / f"{name}.mp4"
        if not proxy.exists():
            raise HTTPException(404, "This video is no longer in the store.")
        if not path.exists():
            try:
                movie = cut(proxy, [int(clip) for clip in clips.split("_")])
            except av.FFmpegError as error:
                raise HTTPException(500, "This video's proxy is damaged.") from error
            with replacing(path) as partial:
                partial.write_bytes(movie)
        with cache_lock:
            cache.note(path)
        # The name tells the content. The file's own time only tells when it was last used.
        headers = {"Cache-Control": f"private, max-age={int(seconds_left)}", "ETag": f'"{name}"'}
        return FileResponse(path, media_type="video/mp4", headers=headers)

    return router
