"""The routes that make a longer or larger film of one video: summaries, and cuts with sound."""

import pathlib
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Path, Query
from fastapi.responses import FileResponse, RedirectResponse, Response

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.timeline import MAX_PICKS, clip_at, clip_span, seconds_of
from gtpsearch.indexer.store.reader import Video
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.shapes import API, SummaryInfo, SummaryRequest
from gtpsearch.integrations.reports.display import findings
from gtpsearch.query.render.summaries import render_summary, summary_path
from gtpsearch.query.render.thumbnails import Thumbnail, playable, render_from_source
from gtpsearch.query.result import Clip
from gtpsearch.query.summary import Summary

_MAX_SPANS, _MAX_SECONDS = 200, 600


def cut_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=API)
    cache = library.cache

    def from_source(video: Video, ranges: Sequence[Clip]) -> FileResponse:
        spans = playable(ranges, video.duration_seconds)
        if (length := sum(span.end - span.start for span in spans)) > _MAX_SECONDS:
            raise InputError(f"The cut would last {length:.0f} s; the limit is {_MAX_SECONDS}.")
        with library.heavy_work():
            path = render_from_source(library.store, Thumbnail(video.id, spans), cache.folder)
        return FileResponse(cache.note(path), media_type="video/mp4")

    def summarized(video: Video, request: SummaryRequest) -> tuple[Summary, pathlib.Path]:
        with library.heavy_work():
            made = library.searcher.summarize(video.id, request.query, length=request.length)
            return made, cache.note(render_summary(library.store, made, cache.folder))

    @router.get("/videos/{video_id}/cut", response_class=FileResponse)
    def cut(
        video_id: str,
        at: Annotated[
            list[float], Query(max_length=MAX_PICKS, description="A second in each of the clips.")
        ],
    ) -> FileResponse:
        """Up to five clips as an MP4, cut from the source at full size and with sound."""
        video = library.video(video_id)
        clips = sorted({clip_at(seconds, video.duration_seconds) for seconds in at})
        return from_source(video, [Clip(*clip_span(c, video.duration_seconds), 1) for c in clips])

    @router.get("/videos/{video_id}/ranges", response_class=FileResponse)
    def ranges(
        video_id: str,
        span: Annotated[
            list[str], Query(max_length=_MAX_SPANS, description="In seconds, as in 3.32-6.52.")
        ],
    ) -> FileResponse:
        """Any ranges as one MP4 from the source, such as a result's spans or moments."""
        return from_source(library.video(video_id), list(map(_span, span)))

    @router.post("/videos/{video_id}/summaries")
    def summarize(video_id: str, request: SummaryRequest) -> SummaryInfo:
        """Make a summary of a video from its proxy video."""
        made, path = summarized(library.video(video_id), request)
        return SummaryInfo(
            url=f"{API}/videos/{made.id}/summaries/{_summary_name(path.stem, request)}",
            clips=list(made.clips),
            spans=list(made.spans),
            chapters=list(made.chapters),
            concepts=list(made.concepts),
            scenario=made.scenario,
            findings=findings(made),
        )

    @router.get("/videos/{video_id}/summaries/{digest}", response_class=FileResponse)
    def summary(
        video_id: str,
        digest: Annotated[str, Path(pattern="^[0-9a-f]{10}$")],
        query: str | None = None,
        length: str | None = None,
    ) -> Response:
        """A summary's MP4. Take the URL from its answer. A node that lacks it makes it again."""
        video = library.video(video_id)
        if not (path := summary_path(cache.folder, video.id, digest)).exists():
            request = SummaryRequest(query=query, length=length)
            if (made := summarized(video, request)[1]) != path:  # It was indexed again since.
                if query is None and length is None:  # Earlier versions' URLs said nothing.
                    raise HTTPException(404, "This summary is no longer kept. Ask for it again.")
                return RedirectResponse(_summary_name(made.stem, request))
        # The name tells the content, so ranges from different nodes fit together.
        return FileResponse(path, media_type="video/mp4", headers={"ETag": f'"{path.name}"'})

    return router


def _summary_name(stem: str, request: SummaryRequest) -> str:
    """The end of its URL: the digest in its file's name, and what it was asked for with."""
    asked = urlencode(request.model_dump(exclude_none=True))
    return f"{stem.rpartition('-')[2]}?{asked}".rstrip("?")


def _span(text: str) -> Clip:
    start, end = map(seconds_of, text.partition("-")[::2])
    if start is None or end is None:
        raise InputError(f'"span" is {text!r:.30}. Give a range of seconds, such as 3.32-6.52.')
    return Clip(start, end, 1)
