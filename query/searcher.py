"""`Searcher`: the entry point for programs."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch

from gtpsearch.indexer.locations import Named, StrPath, is_reachable, locate
from gtpsearch.indexer.store import Store
from gtpsearch.query.engine import Engine, Search
from gtpsearch.query.render import clip_numbers, render
from gtpsearch.query.result import Result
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
        self, text: str, *, k: int = 10, video: "Named | None" = None, cutoff: bool = True
    ) -> list[Result]:
        """Up to `k` videos, best first, and none if nothing matches.

        `video` skips retrieval and always gives that video. Without the `cutoff`, poor matches
        return too.
        """
        if video is None:
            return self._engine.search([Search(text, k, cutoff=cutoff)])[0]
        (results,) = self._engine.search([Search(text, k, video=self._store.find_video(video))])
        path = locate(video)  # Not that of some copy.
        return [replace(result, path=path, offline=not is_reachable(path)) for result in results]

    def render(self, result: Result, *, out: StrPath | None = None, format: str = "mp4") -> Path:
        """Write a result's thumbnail as "mp4", "webp", "gif" or "poster", and give its path.

        It goes in the folder `out`, or else in a cache of bounded size.
        """
        best = max(result.clips, key=lambda clip: clip.score)
        clips = clip_numbers([best] if format == "poster" else result.clips)
        path = render(self._store, result.id, clips, self._folder(out), format)
        return self._cache.note(path) if out is None else path

    def summarize(
        self, video: Named, query: str | None = None, *, length: str | float | None = None
    ) -> Summary:
        """`query` is concepts between commas, or a sentence. `length` is "2%", "90s" or seconds."""
        summary = self._engine.summarize(self._store.find_video(video), query, length)
        return replace(summary, path=locate(video))

    def render_summary(
        self, summary: Summary, *, out: StrPath | None = None, from_source: bool = False
    ) -> Path:
        """Write an MP4 with chapters: from the proxy, or at full size and with sound."""
        path = render_summary(self._store, summary, self._folder(out), from_source)
        return self._cache.note(path) if out is None else path

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _folder(self, out: StrPath | None) -> Path:
        return self._cache.folder if out is None else Path(out).expanduser().absolute()
