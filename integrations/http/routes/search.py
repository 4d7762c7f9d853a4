"""The routes that search. One set of parameters gives results, a timeline or an explanation."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.parameters import SearchParameters, image_parameter
from gtpsearch.integrations.http.shapes import API, Found, ImageInfo, Results, VideoInfo
from gtpsearch.integrations.http.uploads import Uploads
from gtpsearch.query import Result
from gtpsearch.query.example import read_picture
from gtpsearch.query.render.explanations import render_explanation
from gtpsearch.query.render.thumbnails import MEDIA_TYPES, SUFFIXES, Thumbnail
from gtpsearch.query.render.timelines import timeline
from gtpsearch.query.request import MAX_RESULTS

_URL_SECONDS = 24 * 3600  # A page may stay open all day.
_ONLY_OWN_PICTURES = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

Asked = Annotated[SearchParameters, Query()]


def search_routes(library: Library) -> APIRouter:
    router, uploads = APIRouter(prefix=API), Uploads()

    async def answer(asked: SearchParameters) -> list[Result]:
        names_video = asked.video is not None or asked.like is not None  # That reads the store.
        request = (
            await asyncio.to_thread(asked.request, library)
            if names_video
            else asked.request(library)
        )
        return await library.search(request)

    @router.get("/search")
    async def search(asked: Asked) -> Results:
        """Find videos, best first, each with a thumbnail of what was asked for."""
        found = [_found(library, result, asked.height) for result in await answer(asked)]
        end = asked.offset + asked.k
        more = asked.video is None and len(found) == asked.k and end < MAX_RESULTS
        return Results(query=asked.query, results=found, next_offset=end if more else None)

    @router.post("/images")
    async def images(request: Request) -> ImageInfo:
        """Send a picture's file as the body. The answer is the `image` to search with."""

        def embed(content: bytes) -> str:
            with library.heavy_work():
                return image_parameter(library.searcher.embedder.picture(read_picture(content)))

        async with uploads.body_of(request) as content:
            return ImageInfo(image=await asyncio.to_thread(embed, content))

    @router.get("/timeline.otio", response_class=Response)
    async def otio(asked: Asked) -> Response:
        """A search's spans, or with `moments` those, as an OpenTimelineIO file."""
        results = await answer(asked)
        text = await asyncio.to_thread(timeline, library.store, asked.query or "gtpsearch", results)
        return Response(text, media_type="application/vnd.pixar.opentimelineio+json")

    @router.get("/explanation.svg", response_class=FileResponse)
    async def explanation(asked: Asked) -> FileResponse:
        """The attention, graph and pointer behind the thumbnail of a search's first result."""
        if not (results := await answer(asked.model_copy(update={"k": 1, "explain": True}))):
            raise HTTPException(404, "This search has no result.")
        cache = library.cache
        path = await asyncio.to_thread(render_explanation, library.store, results[0], cache.folder)
        headers = {"Content-Security-Policy": _ONLY_OWN_PICTURES}
        return FileResponse(cache.note(path), media_type=MEDIA_TYPES[".svg"], headers=headers)

    return router


def _found(library: Library, result: Result, height: int | None) -> Found:
    def url(format: str) -> str:
        name = Thumbnail.of(result, format, height).name
        return library.signer.signed_target(name, _URL_SECONDS, SUFFIXES[format][1:])

    return Found(
        **dict(VideoInfo.of(result.id, result.path, result.duration, result.offline)),
        score=result.score,
        sure=result.sure,
        rough=result.rough,
        clips=list(result.clips),
        spans=list(result.spans),
        poster=result.poster,
        moments=None if result.moments is None else list(result.moments),
        line=result.line,
        relevance=list(result.relevance),
        explanation=result.explanation,
        urls={format: url(format) for format in SUFFIXES},
    )
