"""The routes that show the store as a whole."""

import contextlib
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from gtpsearch.gtp.errors import NoStoreError
from gtpsearch.indexer.sources.locations import from_stored, locate
from gtpsearch.indexer.store import browsing
from gtpsearch.indexer.store.filters import with_stored_folder
from gtpsearch.indexer.store.rough import rough_count
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.parameters import FilterParameters
from gtpsearch.integrations.http.shapes import API, Group, Overview, Progress, StoreState
from gtpsearch.integrations.reports.display import printable

_MAX_FOLDERS = 1000


def store_routes(library: Library, *, needs_token: bool) -> APIRouter:
    router = APIRouter(prefix=API)

    @router.get("/status")
    def status() -> StoreState:
        """What the store holds. One that does not exist yet is empty."""
        videos, duration, indexing, rough = 0, 0.0, False, 0
        with contextlib.suppress(NoStoreError):
            videos, duration = library.store.totals()
            indexing, rough = library.store.database.is_locked(), rough_count(library.store)
        return StoreState(
            videos=videos,
            duration=duration,
            indexing=indexing,
            rough=rough,
            progress=Progress.of(library.watcher.progress if library.watcher else None),
            index_command=printable(library.index_command),
            needs_token=needs_token,
        )

    @router.get("/folders")
    def folders() -> list[str]:
        """Folders to filter by: the 1,000 nearest to the top that hold videos, or lead to some."""
        return [printable(folder) for folder in library.store.folders()[:_MAX_FOLDERS]]

    @router.get("/overview")
    def overview(asked: Annotated[FilterParameters, Query()]) -> Overview:
        """How many videos pass the filters in each month, and in up to 1,000 folders."""
        filters = asked.filters()
        try:
            store = library.store
        except NoStoreError:
            return Overview(videos=0, months=[], folders=[], trail=[])
        filters = with_stored_folder(store, filters)
        months = browsing.months(store, replace(filters, since=None, until=None))
        inside = list(browsing.subfolders(store, filters).items())[:_MAX_FOLDERS]
        trail = [] if filters.folder is None else browsing.trail_to(store, locate(filters.folder))
        return Overview(
            videos=browsing.count_of(store, filters),
            months=[Group(name=month, value=month, videos=n) for month, n in months.items()],
            folders=[_folder(path, videos) for path, videos in inside],
            trail=list(map(printable, trail)),
        )

    return router


def _folder(path: str, videos: int) -> Group:
    name = from_stored(path).name or path
    return Group(name=printable(name), value=printable(path), videos=videos)
