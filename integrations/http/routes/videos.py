"""The routes that show one video. A file is only ever named by its video's id."""

import io
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from gtpsearch.gtp.errors import ProxyVideoError
from gtpsearch.gtp.timeline import CLIP_SECONDS, clip_at, clip_span
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.media.timecode import FirstFrame
from gtpsearch.indexer.store.filters import Filters
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.records import proxy_edition
from gtpsearch.integrations.http.library import Library, cache_control
from gtpsearch.integrations.http.shapes import (
    API,
    PLAYABLE_TYPES,
    Transcript,
    VideoDetails,
    VideoInfo,
)
from gtpsearch.integrations.reports.display import printable
from gtpsearch.query.catalogue import described, first_frame, source_frame, transcript
from gtpsearch.query.render.thumbnails import Thumbnail
from gtpsearch.query.result import Clip

_STILL_SECONDS = 24 * 3600
_EXACT_HEIGHT = 720


def video_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=API)

    def own_file(video: Video) -> Path:
        if not isinstance(path := library.store.unchanged_source(video.id), Path):
            raise HTTPException(404, "This video's file is offline, or has changed.")
        return path

    def poster(video: Video, seconds: float) -> FileResponse:
        caching = cache_control(_STILL_SECONDS, rough=library.is_rough(video))
        path = library.thumbnail(Thumbnail(video.id, [Clip(seconds, seconds, 1)]), "poster")
        return FileResponse(path, media_type="image/jpeg", headers=caching)

    @router.get("/videos/{video_id}")
    def video(video_id: str) -> VideoDetails:
        """One video."""
        store, stored = library.store, library.video(video_id)
        if (found := next(described(store, [stored], Filters()), None)) is None:
            raise HTTPException(404, "This video is not in the store.")
        is_here = isinstance(found.path, Path) and not found.offline
        changed = is_here and store.unchanged_source(found.id) is None
        info = dict(VideoInfo.of(found.id, found.path, found.duration, found.offline))
        unplayable = {"source": None} if changed else {}
        first = (first_frame(store, stored) or FirstFrame()).seconds
        more = {"changed": changed, "first_frame": first}
        return VideoDetails.model_validate(vars(found) | info | unplayable | more)

    @router.get("/videos/{video_id}/transcript")
    def words(video_id: str, track: int = 0) -> Transcript:
        """What is said, in time order. Tracks of subtitles come first, then recognised speech."""
        names, lines = transcript(library.store, library.video(video_id), track)
        return Transcript(tracks=list(map(printable, names)), lines=lines)

    @router.get("/videos/{video_id}/source", response_class=FileResponse)
    def source(video_id: str) -> FileResponse:
        """The video's own file, if it is on this machine and unchanged. Ranges work."""
        path = own_file(library.video(video_id))
        media_type = PLAYABLE_TYPES.get(path.suffix.lower(), "application/octet-stream")
        return FileResponse(path, media_type=media_type)

    @router.get("/videos/{video_id}/source/{seconds}", response_class=Response)
    def exact_frame(video_id: str, seconds: float) -> Response:
        """A JPEG of the file's own frame. The header Frame-Seconds has its start and its end."""
        video = library.video(video_id)
        clip_at(seconds, video.duration_seconds)
        with library.decoding:
            picture, start, end = source_frame(own_file(video), seconds, _EXACT_HEIGHT)
        picture.save(content := io.BytesIO(), "jpeg", quality=90)
        headers = {"Frame-Seconds": f"{start:.6f} {end:.6f}"}
        return Response(content.getvalue(), media_type="image/jpeg", headers=headers)

    @router.get("/videos/{video_id}/proxy", response_class=FileResponse)
    def proxy(video_id: str) -> FileResponse:
        """The small silent copy. Ranges work."""
        edition = proxy_edition(library.store, library.video(video_id).id)
        try:
            with library.store.open_proxy_video(video_id):
                pass
        except ProxyVideoError:
            raise HTTPException(
                404, "The proxy video is missing from the store, or damaged."
            ) from None
        copy = library.cache.folder / f"{video_id}-proxy{edition}.mp4"
        if (path := library.store.blobs.local(proxy_video_name(video_id), copy)) == copy:
            library.cache.note(copy)
        return FileResponse(path, media_type="video/mp4")

    @router.get("/videos/{video_id}/frames/{seconds}", response_class=FileResponse)
    def frame(video_id: str, seconds: float) -> FileResponse:
        """A small JPEG of this moment, from the proxy video."""
        return poster(library.video(video_id), seconds)

    @router.get("/videos/{video_id}/stills/{seconds}", response_class=FileResponse)
    def still(video_id: str, seconds: int) -> FileResponse:
        """A JPEG from the middle of the clip that holds this second."""
        video = library.video(video_id)
        start, end = clip_span(seconds // CLIP_SECONDS, video.duration_seconds)
        return poster(video, max(start, (start + end) / 2))

    return router
