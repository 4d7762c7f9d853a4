"""The routes that make a longer or larger film of one video: summaries, and cuts with sound."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from fastapi.responses import FileResponse

from gtpsearch.gtp.timeline import MAX_PICKS, clip_at
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.shapes import API, SummaryInfo, SummaryRequest
from gtpsearch.integrations.reports.display import findings
from gtpsearch.query.render.summaries import render_summary, summary_path
from gtpsearch.query.render.thumbnails import render_from_source


def cut_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=API)
    cache = library.cache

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
        with library.heavy_work():
            path = render_from_source(library.store, video.id, clips, cache.folder)
        return FileResponse(cache.note(path), media_type="video/mp4")

    @router.post("/videos/{video_id}/summaries")
    def summarize(video_id: str, request: SummaryRequest) -> SummaryInfo:
        """Make a summary of a video from its proxy video."""
        with library.heavy_work():
            made = library.searcher.summarize(
                library.video(video_id).id, request.query, length=request.length
            )
            path = cache.note(render_summary(library.store, made, cache.folder))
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
        path = summary_path(cache.folder, library.video(video_id).id, digest)
        if not path.exists():
            raise HTTPException(404, "This summary is no longer kept. Ask for it again.")
        return FileResponse(path, media_type="video/mp4")

    return router
