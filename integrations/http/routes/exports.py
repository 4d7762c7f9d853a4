"""The routes that hand a collection, a search or any cuts over to an editor."""

import asyncio
import tempfile
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from gtpsearch.gtp.errors import GtpSearchError, InputError
from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS
from gtpsearch.gtp.timeline import seconds_of
from gtpsearch.integrations.http.exports import Exports, Job, Order
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.collections import NewCut
from gtpsearch.integrations.http.routes.parameters import SearchParameters, answer
from gtpsearch.integrations.http.shapes import API, Sent
from gtpsearch.integrations.reports.display import printable
from gtpsearch.query.collections import MAX_CUTS, Collections
from gtpsearch.query.cut import cuts_of
from gtpsearch.query.export import export

_MEDIA_TYPES = {
    "mp4": "video/mp4",
    "zip": "application/zip",
    "otio": "application/vnd.pixar.opentimelineio+json",
    "fcpxml": "application/xml",
    "edl": "text/plain",
}


class NewExport(Sent):
    """Give one of `collection`, `search` and `cuts`."""

    format: Literal["mp4", "zip", "otio", "fcpxml", "edl"] = Field(description="zip: an MP4 a cut.")
    collection: str | None = Field(None, description="Its name.")
    search: SearchParameters | None = None
    cuts: list[NewCut] | None = Field(None, max_length=MAX_CUTS)
    handles: float | str = Field(0, description="Extra time at both ends of each cut.")
    name: str | None = Field(None, max_length=MAX_SENTENCE_CHARACTERS)


class ExportInfo(BaseModel):
    id: str
    state: Literal["running", "done", "failed"]
    progress: float = Field(description="From 0 to 1.")
    url: str = Field(description="Of the file. A request waits until it is ready.")
    error: str | None
    warnings: list[str]


def export_routes(library: Library) -> APIRouter:
    router, exports = APIRouter(prefix=API), Exports(library)

    @router.post("/exports", status_code=202)
    async def start(sent: NewExport) -> ExportInfo:
        """Start to write a film, separate cuts or a timeline. The file is kept for an hour."""
        if [sent.collection, sent.search, sent.cuts].count(None) != 2:
            raise InputError('Give one of "collection", "search" and "cuts".')
        cuts, name = [one.cut() for one in sent.cuts or ()], sent.name
        if sent.search:
            cuts, name = cuts_of(await answer(library, sent.search)), name or sent.search.query
        elif sent.collection is not None:
            kept = await asyncio.to_thread(Collections(library.store).read, sent.collection)
            cuts, name = list(kept.cuts), name or kept.name
        if not cuts:
            raise InputError("There are no cuts to export.")
        if (handles := seconds_of(sent.handles)) is None:
            raise InputError(f'"handles" is {sent.handles!r}. Give a time such as 0.5 or 2s.')
        order = Order(cuts, sent.format, name or "gtpsearch", handles)
        return _info(await asyncio.to_thread(exports.start, order))

    @router.get("/exports/{export_id}")
    def state(export_id: str) -> ExportInfo:
        """How far an export is."""
        return _info(exports.job(export_id))

    @router.get("/exports/{export_id}/file", response_class=FileResponse)
    async def file(export_id: str) -> FileResponse:
        """An export's file, as soon as it is ready."""
        job = exports.job(export_id)
        await asyncio.wait([waiting := asyncio.wrap_future(job.outcome)])
        if job.is_cancelled:
            waiting.exception()  # Or asyncio would log that nobody had looked at it.
            raise HTTPException(404, "This export was cancelled.")
        waiting.result()
        return FileResponse(job.path, media_type=_MEDIA_TYPES[job.order.format])

    @router.delete("/exports/{export_id}", status_code=204)
    def cancel(export_id: str) -> None:
        """Stop an export, or delete its file."""
        exports.drop(exports.job(export_id))

    @router.get("/timeline.otio", response_class=Response)
    async def otio(asked: Annotated[SearchParameters, Query()]) -> Response:
        """A search's spans, or with `moments` those, as an OpenTimelineIO file."""
        cuts = cuts_of(await answer(library, asked))

        def text() -> bytes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "timeline.otio")
                export(library.store, cuts, path, "otio", name=asked.query or "gtpsearch")
                return path.read_bytes()

        return Response(await asyncio.to_thread(text), media_type=_MEDIA_TYPES["otio"])

    return router


def _info(job: Job) -> ExportInfo:
    error = job.outcome.exception() if (done := job.outcome.done()) else None
    if error and not isinstance(error, GtpSearchError | OSError | CancelledError):
        raise error
    return ExportInfo(
        id=job.id,
        state="failed" if error else "done" if done else "running",
        progress=1 if done and not error else job.share_done,
        url=f"{API}/exports/{job.id}/file",
        error=printable(error) if error else None,
        warnings=list(map(printable, job.outcome.result())) if done and not error else [],
    )
