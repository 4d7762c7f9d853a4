"""The tools that only read. Their docstrings are what a model sees."""

import io
import math
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import Image
from pydantic import Field

from gtpsearch.gtp.errors import GoneError, InputError
from gtpsearch.indexer.store.browsing import count_of
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.mcp import answers
from gtpsearch.integrations.mcp.arguments import (
    Offset,
    Seconds,
    VideoFilters,
    VideoId,
    filters_of,
    video_of,
)
from gtpsearch.query import Result, Searcher, catalogue
from gtpsearch.query.request import MAX_UNWANTED, SearchRequest

PAGE_ITEMS, PAGE_CHARACTERS = 100, 20_000

Item = TypeVar("Item")
Query = Annotated[str, Field(description='What is seen ("a dog on a beach"), or what is said.')]


class Reader:
    def __init__(self, store: Store, searcher: Searcher) -> None:
        self._store, self._searcher = store, searcher

    def search(
        self,
        query: Query | None = None,
        like: Annotated[str | None, Field(description="Find more like this video id.")] = None,
        at: Annotated[Seconds | None, Field(description="Only this time of `like`.")] = None,
        without: Annotated[
            Sequence[str],
            Field(max_length=MAX_UNWANTED, description="Push down videos that show these."),
        ] = (),
        filters: VideoFilters | None = None,
        k: Annotated[int, Field(ge=1, le=50, description="At most this many videos.")] = 10,
    ) -> answers.Matches:
        """Find the videos that show or say something, best first, each with its best ranges.

        Give a `query`, a video to be `like`, or both. Describe one scene in a short sentence, in
        any language. Put what must not appear in `without`, and dates in `filters`: the query
        understands neither. No results means that nothing matched well enough.
        """
        if query is None and like is None:
            raise InputError("Give a `query`, or a video to be `like`. To browse: `list_videos`.")
        results = self._ask(
            query,
            k=k,
            like=None if like is None else video_of(self._store, like),
            at=() if at is None else [at],
            not_=without,
            filters=filters_of(self._store, filters),
        )
        return answers.Matches.model_validate({"results": results})

    def moments(self, video: VideoId, query: Query, offset: Offset = 0) -> answers.Moments:
        """Find every range of one video that matches, in time order. A score of 0.9 is sure."""
        results = self._ask(query, videos=[video_of(self._store, video)], moments=True)
        if not results:
            raise GoneError
        moments, place = _page(results[0].moments or (), offset)
        return answers.Moments.model_validate({"moments": moments, **place})

    def frame(
        self,
        video: VideoId,
        at: Annotated[Seconds, Field(description="The time, such as a result's `poster`.")],
        size: Annotated[
            int, Field(ge=64, le=1568, description="The most pixels on the longer side.")
        ] = 768,
    ) -> Image:
        """See the picture at one time of a video. That of an offline video is small."""
        picture = catalogue.frame(self._store, video_of(self._store, video), at, None)
        picture.thumbnail((size, size))
        picture.save(content := io.BytesIO(), "jpeg", quality=80)
        return Image(data=content.getvalue(), format="jpeg")

    def transcript(
        self,
        video: VideoId,
        start: Annotated[Seconds, Field(description="Only what is said from this time on.")] = 0,
        end: Annotated[Seconds | None, Field(description="And before this time.")] = None,
        track: Annotated[int, Field(ge=0, description="Which of the answer's `tracks`.")] = 0,
        offset: Offset = 0,
    ) -> answers.Transcript:
        """Read a video's subtitles or recognised speech, in time order.

        With no `tracks`, the store has no words for it, though it may still have speech.
        """
        if start >= (last := math.inf if end is None else end):
            raise InputError(f"The end, {last:g} s, must come after the start, {start:g} s.")
        tracks, lines = catalogue.transcript(self._store, video_of(self._store, video), track)
        inside = [one for one in lines if (one.start or 0) < last and (one.end or 0) >= start]
        lines, place = _page(inside, offset, [line.text for line in inside])
        return answers.Transcript.model_validate({"tracks": tracks, "lines": lines, **place})

    def list_videos(
        self,
        filters: VideoFilters | None = None,
        k: Annotated[int, Field(ge=1, le=PAGE_ITEMS, description="Videos on a page.")] = 25,
        offset: Offset = 0,
    ) -> answers.Videos:
        """List the indexed videos, newest first. To find one by its name, use `search`."""
        passing = filters_of(self._store, filters)
        videos = catalogue.list_videos(self._store, passing, offset, k)
        rows = [vars(one) | {"date": one.date.isoformat(timespec="seconds")} for one in videos]
        place = _place(count_of(self._store, passing), offset + k)
        return answers.Videos.model_validate({"videos": rows, **place})

    def list_collections(self, offset: Offset = 0) -> answers.Collections:
        """List the user's collections, which are named lists of cuts."""
        names, place = _page(list(collections := self._searcher.collections), offset)
        rows = [
            {"name": name, "cuts": len(cuts), "duration": sum(c.end - c.start for c in cuts)}
            for name, cuts in ((name, collections[name]) for name in names)
        ]
        return answers.Collections.model_validate({"collections": rows, **place})

    def read_collection(
        self,
        name: Annotated[str, Field(description="From `list_collections`.")],
        offset: Offset = 0,
    ) -> answers.Cuts:
        """Read a collection's cuts, in order."""
        collection = self._searcher.collections.read(name)
        cuts, place = _page(collection.cuts, offset, [cut.note for cut in collection.cuts])
        rows = [vars(cut) | {"video": cut.id, "pruned": collection.is_pruned(cut)} for cut in cuts]
        return answers.Cuts.model_validate({"cuts": rows, **place})

    def _ask(self, query: str | None, **request: Any) -> list[Result]:
        return self._searcher.submit([SearchRequest(query, **request)]).result()[0]


def _page(
    items: Sequence[Item], offset: int, texts: Sequence[str] = ()
) -> tuple[list[Item], dict[str, int | None]]:
    """The page ends early if the items' `texts` are long."""
    end = offset + PAGE_ITEMS
    while sum(map(len, texts[offset:end])) > PAGE_CHARACTERS and end > offset + 1:
        end -= 1
    return list(items[offset:end]), _place(len(items), end)


def _place(total: int, end: int) -> dict[str, int | None]:
    return {"total": total, "next_offset": end if end < total else None}
