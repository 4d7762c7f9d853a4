"""The routes that search. Without a sentence or an example, they list the library."""

import asyncio
import math
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse

from gtpsearch.indexer.store.browsing import dates_of
from gtpsearch.indexer.store.filters import Filters
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.parameters import (
    PageParameters,
    SearchParameters,
    answer,
    image_parameter,
)
from gtpsearch.integrations.http.shapes import API, Found, ImageInfo, Results, VideoInfo
from gtpsearch.integrations.http.uploads import Uploads
from gtpsearch.query import Result
from gtpsearch.query.example import read_picture
from gtpsearch.query.render.explanations import render_explanation
from gtpsearch.query.render.thumbnails import MEDIA_TYPES, SUFFIXES, Thumbnail
from gtpsearch.query.request import MAX_RESULTS

_URL_SECONDS = 24 * 3600  # A page may stay open all day.
_ONLY_OWN_PICTURES = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

Asked = Annotated[SearchParameters, Query()]


def search_routes(library: Library) -> APIRouter:
    router, uploads = APIRouter(prefix=API), Uploads()

    async def page(asked: PageParameters, query: str | None, last: float) -> Results:
        results = await answer(library, asked)
        dates = await asyncio.to_thread(_dates, library, results, asked) if results else {}
        found = [_found(library, one, dates.get(one.id), asked.height) for one in results]
        more = len(found) == asked.k and (end := asked.offset + asked.k) < last
        return Results(query=query, results=found, next_offset=end if more else None)

    @router.get("/search")
    async def search(asked: Asked) -> Results:
        """Find videos, best first, each with a thumbnail. Filters alone give the newest."""
        return await page(asked, asked.query, MAX_RESULTS if asked.video is None else 0)

    @router.get("/videos")
    async def videos(asked: Annotated[PageParameters, Query()]) -> Results:
        """The videos that pass any filters, newest first, each with a typical thumbnail."""
        return await page(asked, None, math.inf)

    @router.post("/images")
    async def images(request: Request) -> ImageInfo:
        """Send a picture's file as the body. The answer is the `image` to search with."""

        def embed(content: bytes) -> str:
            with library.heavy_work():
                return image_parameter(library.searcher.embedder.picture(read_picture(content)))

        async with uploads.body_of(request) as content:
            return ImageInfo(image=await asyncio.to_thread(embed, content))

    @router.get("/explanation.svg", response_class=FileResponse)
    async def explanation(asked: Asked) -> FileResponse:
        """The attention, graph and pointer behind the thumbnail of a search's first result."""
        explained = asked.model_copy(update={"k": 1, "explain": True})
        if not (results := await answer(library, explained)):
            raise HTTPException(404, "This search has no result.")
        cache = library.cache
        path = await asyncio.to_thread(render_explanation, library.store, results[0], cache.folder)
        headers = {"Content-Security-Policy": _ONLY_OWN_PICTURES}
        return FileResponse(cache.note(path), media_type=MEDIA_TYPES[".svg"], headers=headers)

    return router


def _dates(library: Library, results: list[Result], asked: PageParameters) -> dict[str, datetime]:
    """Of a video's copies, those count that pass the filters on the date."""
    filters = Filters(since=asked.since, until=asked.until)
    return dates_of(library.store, [result.id for result in results], filters)


def _found(library: Library, result: Result, date: datetime | None, height: int | None) -> Found:
    def url(format: str) -> str:
        name = Thumbnail.of(result, format, height).name
        return library.signer.signed_target(name, _URL_SECONDS, SUFFIXES[format][1:])

    return Found(
        **dict(VideoInfo.of(result.id, result.path, result.duration, result.offline)),
        date=date,
        score=result.score,
        sure=result.sure,
        rough=result.rough,
        clips=list(result.clips),
        spans=list(result.spans),
        poster=result.poster,
        moments=None if result.moments is None else list(result.moments),
        line=result.line,
        why=result.why,
        picked_by=list(result.picked_by),
        relevance=list(result.relevance),
        explanation=result.explanation,
        urls={format: url(format) for format in SUFFIXES},
    )
