"""The routes that serve thumbnails. Only a deferred one needs the models."""

import asyncio
import logging
import time
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse

from gtpsearch.gtp.errors import GoneError, GtpSearchError
from gtpsearch.indexer.store.reader import Video
from gtpsearch.integrations.http.library import Library, cache_control, overloaded
from gtpsearch.integrations.http.thumbnails.picks import Wanted, described
from gtpsearch.integrations.http.thumbnails.signing import DEFERRED, THUMBNAILS_PATH
from gtpsearch.query.render.thumbnails import MEDIA_TYPES, Thumbnail
from gtpsearch.query.result import Result

Format = Literal["mp4", "webp", "gif", "jpg", "json"]

_ELEMENT = Path(__file__).parents[1] / "static/gtp-thumbnail.js"
_PUBLIC_SECONDS = 24 * 3600  # So long may a CDN go on showing a video that has been pruned.
_ANY_SITE = {"Access-Control-Allow-Origin": "*"}  # The URL is all the proof that is needed.

_log = logging.getLogger(__name__)


def thumbnail_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=THUMBNAILS_PATH)

    @router.api_route(f"/{_ELEMENT.name}", methods=["GET", "HEAD"], include_in_schema=False)
    async def element() -> FileResponse:
        headers = _ANY_SITE | {"Cache-Control": "public, max-age=3600"}
        return FileResponse(_ELEMENT, media_type="text/javascript", headers=headers)

    @router.head("/{name}.{format}", include_in_schema=False)
    @router.get("/{name}.{format}", response_class=FileResponse)
    async def thumbnail(
        request: Request, name: str, format: Format, expires: str = "", signature: str = ""
    ) -> Response:
        """Take the URL from a result. It is signed, so it needs no token, and it expires."""
        return await _answer(library, request, name, format, expires, signature)

    @router.api_route(
        "/{signature}/{name}.{format}", methods=["GET", "HEAD"], include_in_schema=False
    )
    async def lasting(request: Request, signature: str, name: str, format: Format) -> Response:
        return await _answer(library, request, name, format, "", signature)

    return router


async def _answer(
    library: Library, request: Request, name: str, format: Format, expires: str, signature: str
) -> Response:
    """No cache may keep a refusal."""
    try:
        video, rough, seconds = await run_in_threadpool(_admit, library, name, expires, signature)
        response = await _content(library, name, format, video, rough)
    except HTTPException as error:
        refusal = error
    except GoneError as error:
        refusal = HTTPException(404, str(error))
    except TimeoutError:
        refusal = overloaded()
    except GtpSearchError as error:  # Its message names paths, and anyone may be asking.
        _log.warning("Cannot serve a thumbnail: %s", error)
        refusal = HTTPException(503, "The store, the proxy video or the models cannot be read.")
    else:
        tag = response.headers.get("etag")
        if tag and tag in request.headers.get("if-none-match", ""):
            response = Response(status_code=304, headers={"ETag": tag})
        caching = cache_control(seconds, rough=rough, who="private" if expires else "public")
        response.headers.update(caching | _ANY_SITE)
        return response
    headers = {**(refusal.headers or {}), **_ANY_SITE, "Cache-Control": "no-store"}
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, headers)


def _admit(library: Library, name: str, expires: str, signature: str) -> tuple[Video, bool, float]:
    """Gives the video, whether it is rough, and the seconds for which the answer may be kept."""
    if not library.signer.is_signed(name, expires, signature):
        raise HTTPException(403, "The signature is wrong.")
    seconds = int(expires) - time.time() if expires else _PUBLIC_SECONDS
    if seconds < 0:
        raise HTTPException(410, "This URL has expired. Search again for a new one.")
    video = library.video(name.partition(DEFERRED)[0].partition("-")[0])
    return video, library.is_rough(video), seconds


async def _content(
    library: Library, name: str, suffix: Format, video: Video, rough: bool
) -> Response:
    format = "poster" if suffix == "jpg" else suffix
    if DEFERRED in name:
        sentence = library.signer.unsealed(name.partition(DEFERRED)[2])
        result = await _picked(library, Wanted(video, sentence), rough)
        if format == "json":
            return JSONResponse(described(result, sentence))
        thumbnail = Thumbnail.of(result, format)
    elif format == "json":
        raise HTTPException(404, "Only a deferred thumbnail has details.")
    else:
        thumbnail = Thumbnail.named(name)
    path = await run_in_threadpool(library.thumbnail, thumbnail, format)
    # The name tells the content. The file's own time only tells when it was last used.
    return FileResponse(
        path, media_type=MEDIA_TYPES[path.suffix], headers={"ETag": f'"{path.name}"'}
    )


async def _picked(library: Library, wanted: Wanted, rough: bool) -> Result:
    future = await run_in_threadpool(lambda: library.picks.remembered(wanted, rough))
    if (result := (await asyncio.shield(asyncio.wrap_future(future))).get(wanted)) is None:
        raise GoneError
    return result
