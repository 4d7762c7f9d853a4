"""`Searcher`: the entry point for programs."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import absolute, replacing
from gtpsearch.indexer.filters import Filters
from gtpsearch.indexer.locations import Named, StrPath, is_reachable, locate
from gtpsearch.indexer.store import Store
from gtpsearch.query.engine import Engine
from gtpsearch.query.explanation_picture import render_explanation
from gtpsearch.query.otio import timeline
from gtpsearch.query.pictures import read_picture
from gtpsearch.query.render import clip_numbers, render, render_from_source
from gtpsearch.query.result import Result
from gtpsearch.query.search import Search
from gtpsearch.query.summary import Summary, render_summary
from gtpsearch.query.thumbnail_cache import ThumbnailCache


class Searcher:
    """Keeps the models warm for any number of searches. It needs no source file.

    Each search sees the videos that the store holds then. `head` and `vectors` replace the
    store's own for these searches only.
    """

    def __init__(
        self,
        store: StrPath | None = None,
        *,
        head: StrPath | None = None,
        vectors: str | None = None,
        device: torch.device | str = "auto",
    ) -> None:
        with contextlib.ExitStack() as on_error:
            self._store = on_error.enter_context(Store(store))
            if self._store.is_empty():
                raise self._store.empty_error()
            self._engine = Engine(self._store, head, vectors, device)
            self._cache = ThumbnailCache()
            on_error.pop_all()

    def search(
        self,
        query: str | None = None,
        *,
        image: StrPath | bytes | None = None,
        like: "Result | Named | None" = None,
        at: float | str | Sequence[float | str] = (),
        not_: str | Sequence[str] = (),
        filters: Filters | None = None,
        k: int = 10,
        video: "Named | None" = None,
        all: bool = False,
        explain: bool = False,
    ) -> list[Result]:
        """Up to `k` videos, best first, and none if nothing matches. With `all`, poor ones too.

        Ask with a sentence, an example, or both. An example is an `image`, or a result or video to
        be `like`, whole or `at` some times. What shows `not_` is pushed down. `video` skips
        retrieval and always gives that video.
        """
        at = at if isinstance(at, Sequence) and not isinstance(at, str) else [at]
        if isinstance(like, Result):
            at = at or [clip.start for clip in like.clips]
            like = like.id
        search = Search(
            query,
            k,
            video=None if video is None else self._store.find_video(video),
            all=all,
            image=None if image is None else self._engine.embedder.picture(read_picture(image)),
            like=None if like is None else self._store.find_video(like),
            at=at,
            not_=[not_] if isinstance(not_, str) else not_,
            filters=filters or Filters(),
            explain=explain,
        )
        (results,) = self._engine.search([search])
        if video is None or not results or video == results[0].id:
            return results
        path = locate(video)  # Not that of some copy.
        return [replace(results[0], path=path, offline=not is_reachable(path))]

    def render(
        self,
        result: Result,
        *,
        out: StrPath | None = None,
        format: str = "mp4",
        from_source: bool = False,
    ) -> Path:
        """Write a result's thumbnail as "mp4", "webp", "gif" or "poster", and give its path.

        It goes in the folder `out`, or else in a cache of bounded size. `from_source` cuts an MP4
        at full size and with sound.
        """
        if from_source and format != "mp4":
            raise InputError(f"A cut from the source is an MP4, and cannot be a {format}.")
        best = max(result.clips, key=lambda clip: clip.score)
        clips, folder = (
            clip_numbers([best] if format == "poster" else result.clips),
            self._folder(out),
        )
        if from_source:
            return self._noted(render_from_source(self._store, result.id, clips, folder), out)
        return self._noted(render(self._store, result.id, clips, folder, format), out)

    def render_explanation(self, result: Result, *, out: StrPath | None = None) -> Path:
        """Draw the heat maps of a result that was found with `explain`, as an SVG."""
        return self._noted(render_explanation(self._store, result, self._folder(out)), out)

    def write_timeline(self, results: Iterable[Result], path: StrPath) -> Path:
        """Write the results' moments, one after another, as an OpenTimelineIO (.otio) file."""
        with replacing(path := absolute(path)) as partial:
            partial.write_text(timeline(self._store, path.stem, results))
        return path

    def summarize(
        self, video: Named, query: str | None = None, *, length: str | float | None = None
    ) -> Summary:
        """`query` is concepts between commas, or a sentence. `length` is "2%", "90s" or seconds."""
        summary = self._engine.summarize(self._store.find_video(video), query, length)
        return summary if video == summary.id else replace(summary, path=locate(video))

    def render_summary(
        self, summary: Summary, *, out: StrPath | None = None, from_source: bool = False
    ) -> Path:
        """Write an MP4 with chapters: from the proxy, or at full size and with sound."""
        return self._noted(
            render_summary(self._store, summary, self._folder(out), from_source), out
        )

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _folder(self, out: StrPath | None) -> Path:
        return self._cache.folder if out is None else absolute(out)

    def _noted(self, path: Path, out: StrPath | None) -> Path:
        return self._cache.note(path) if out is None else path
