"""The routes through which a program has files indexed."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from gtpsearch.indexer.watching.handover import Handover, OutsideError
from gtpsearch.integrations.http.shapes import (
    API,
    MAX_PATHS,
    Indexing,
    NewPaths,
    PathInfo,
    Progress,
)
from gtpsearch.integrations.reports.display import printable


def indexing_routes(handover: Handover | None) -> APIRouter:
    router = APIRouter(prefix=API)

    def answer(names: list[str], *, take: bool) -> Indexing:
        if handover is None:
            raise HTTPException(
                403, "To take paths, the server needs GTPSEARCH_TOKEN, and --allow or --watch."
            )
        try:
            paths = [handover.checked(name) for name in names]
        except OutsideError as error:
            raise HTTPException(403, printable(error)) from error
        for path in paths if take else ():
            handover.take(path)
        busy, progress = handover.watcher.is_busy, Progress.of(handover.watcher.progress)
        states = [PathInfo.of(handover.state(path)) for path in paths]
        return Indexing(paths=states, busy=busy, progress=progress)

    @router.post("/index", status_code=202)
    def index(sent: NewPaths) -> Indexing:
        """Index files, folders or addresses under the server's roots. All are taken, or none."""
        return answer(sent.paths, take=True)

    @router.get("/index")
    def state(path: Annotated[list[str], Query(max_length=MAX_PATHS)] = []) -> Indexing:  # noqa: B006
        """How far the files at each `path` are."""
        return answer(path, take=False)

    return router
