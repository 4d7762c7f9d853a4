"""The routes that run a model: searches, which are batched, and summaries."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from fastapi.responses import FileResponse

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.batching import Batcher
from gtpsearch.gtp.devices import resolve_device
from gtpsearch.gtp.errors import NoStoreError
from gtpsearch.integrations.display import findings
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.shapes import (
    API,
    Found,
    Results,
    SummaryInfo,
    SummaryRequest,
    VideoInfo,
)
from gtpsearch.query import Result
from gtpsearch.query.engine import Engine, Search
from gtpsearch.query.ranking import MAX_RESULTS
from gtpsearch.query.render import clip_numbers, thumbnail_name
from gtpsearch.query.summary import render_summary, summary_path

MAX_PAGE = 100
MAX_WAITING = 32

_BATCH = 8
_SUMMARIES_AT_ONCE = 2
_URL_SECONDS = 24 * 3600  # A page may stay open all day.


class Searches:
    def __init__(self, library: Library, device: str) -> None:
        self._library, self._device = library, resolve_device(device)
        self._batcher = Batcher(self._run, most=_BATCH, waiting=MAX_WAITING)

    @cached_property
    def engine(self) -> Engine:
        return Engine(self._library.store, None, None, self._device)

    def warm(self) -> None:
        backbone_files()
        with contextlib.suppress(NoStoreError):
            self._library.signer  # noqa: B018 (a key that cannot be had should stop us now)
            self._batcher.submit(Search("a first sentence", 1, cutoff=False)).result()

    async def answer(self, search: Search) -> list[Found]:
        try:
            return await asyncio.wrap_future(self._batcher.submit(search))
        except queue.Full:
            raise _overloaded() from None

    def _run(self, searches: Sequence[Search]) -> list[list[Found]]:
        try:
            return [list(map(self._found, results)) for results in self.engine.search(searches)]
        except NoStoreError:
            return [[] for _ in searches]

    def _found(self, result: Result) -> Found:
        name = thumbnail_name(result.id, clip_numbers(result.clips))
        return Found(
            video=VideoInfo.of(result.id, result.path, result.duration, result.offline),
            score=result.score,
            clips=list(result.clips),
            relevance=list(result.relevance),
            thumbnails={
                format: self._library.signer.signed_target(name, _URL_SECONDS, format)
                for format in ("mp4", "webp", "gif")
            },
        )


def search_routes(library: Library, searches: Searches) -> APIRouter:
    router = APIRouter(prefix=API)
    summarising = threading.Semaphore(_SUMMARIES_AT_ONCE)

    @router.get("/search")
    async def search(
        query: Annotated[str, Query(description="What to look for.")],
        k: Annotated[int, Query(ge=1, le=MAX_PAGE, description="At most this many videos.")] = 10,
        offset: Annotated[int, Query(ge=0, lt=MAX_RESULTS, description="Skip this many.")] = 0,
        cutoff: Annotated[bool, Query(description="Leave out poor matches.")] = True,
        video: Annotated[
            str | None, Query(description="Search inside the video with this id.")
        ] = None,
    ) -> Results:
        """Find videos, best first, each with a thumbnail of the sentence."""
        named = None if video is None else await asyncio.to_thread(library.video, video)
        end = min(offset + k, MAX_RESULTS)
        found = await searches.answer(Search(query, end, offset, named, cutoff))
        more = named is None and len(found) == k and end < MAX_RESULTS
        return Results(query=query, results=found, next_offset=end if more else None)

    @router.post("/videos/{video_id}/summaries")
    def summarize(video_id: str, request: SummaryRequest) -> SummaryInfo:
        """Make a summary of a video from its proxy."""
        if not summarising.acquire(blocking=False):
            raise _overloaded()
        try:
            made = searches.engine.summarize(library.video(video_id), request.query, request.length)
            path = library.cache.note(render_summary(library.store, made, library.cache.folder))
        finally:
            summarising.release()
        return SummaryInfo(
            url=f"{API}/videos/{made.id}/summaries/{path.stem.rpartition('-')[2]}",
            clips=list(made.clips),
            chapters=list(made.chapters),
            concepts=list(made.concepts),
            scenario=made.scenario,
            findings=findings(made),
        )

    @router.get("/videos/{video_id}/summaries/{digest}", response_class=FileResponse)
    def summary(
        video_id: str, digest: Annotated[str, Path(pattern="^[0-9a-f]{10}$")]
    ) -> FileResponse:
        """A summary's MP4, while the cache holds it."""
        path = summary_path(library.cache.folder, library.video(video_id).id, digest)
        if not path.exists():
            raise HTTPException(404, "This summary is no longer kept. Ask for it again.")
        return FileResponse(path, media_type="video/mp4")

    return router


def _overloaded() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
