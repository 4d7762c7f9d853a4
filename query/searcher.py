"""`Searcher.search`: the flow from a sentence to videos and their thumbnails' clips."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.indexer.scan import StrPath, absolute
from gtpsearch.indexer.store import Store, Video, proxy_path
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index
from gtpsearch.query import ranking
from gtpsearch.query.picker import Picker
from gtpsearch.query.ranking import CUTOFF_SCORE, MAX_RESULTS, Ranked
from gtpsearch.query.render import render
from gtpsearch.query.result import Clip, Result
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
        device: torch.device | str = "cpu",
    ) -> None:
        self._vectors_place = vectors
        self._synced: object = None
        with contextlib.ExitStack() as on_error:
            self._store = on_error.enter_context(Store(store))
            if self._store.is_empty():
                raise self._store.empty_error()
            self._picker = Picker(self._store, head, device)
            self._cache = ThumbnailCache()
            on_error.pop_all()

    def search(
        self, text: str, *, k: int = 10, video: StrPath | None = None, cutoff: bool = True
    ) -> list[Result]:
        """Up to `k` videos, best first, and none if nothing matches.

        `video` skips retrieval and always gives that video. Without the `cutoff`, poor matches
        return too.
        """
        if not 1 <= k <= MAX_RESULTS:
            raise InputError(f"k is {k}; it must be from 1 to {MAX_RESULTS}.")
        clean_sentence(text)  # Both fail before the backbone is loaded.
        named = None if video is None else self._store.find_video(video)

        sentence = self._picker.embed(text)
        if named is not None:
            ranked = [self._scored(named, sentence)]
        else:
            ranked = ranking.rank(self._store, self._current_vectors(), sentence.vector, k)
            ranked = [entry for entry in ranked if entry.score >= CUTOFF_SCORE or not cutoff]
        clips = self._picker.pick((entry.video, sentence) for entry in ranked)
        results = [result for result in map(self._result, ranked, clips) if result is not None]
        if video is not None:  # Not the path of some copy.
            return [
                replace(r, path=absolute(video), offline=not os.path.exists(absolute(video)))
                for r in results
            ]
        return results

    def render(self, result: Result, *, out: StrPath | None = None, format: str = "mp4") -> Path:
        """Write a result's thumbnail as "mp4", "webp", "gif" or "poster", and give its path.

        It goes in the folder `out`, or else in a cache of bounded size.
        """
        proxy = proxy_path(self._store.folder, result.id)
        if out is not None:
            return render(proxy, result, absolute(out), format)
        return self._cache.note(render(proxy, result, self._cache.folder, format))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _vectors(self) -> VectorIndex:
        return open_vector_index(self._store, self._vectors_place)

    def _current_vectors(self) -> VectorIndex:
        """The index lags behind the store while indexing runs, or after a crash."""
        if (stamp := self._store.stamp()) != self._synced:
            self._vectors.sync()
            self._synced = stamp
        return self._vectors

    def _scored(self, video: Video, sentence: Sentence) -> Ranked:
        passage = ranking.best_passage(self._store.clips(video).features, sentence.vector)
        return Ranked(
            video, float(ranking.to_scores(ranking.margins([passage], sentence.vector))[0])
        )

    def _result(self, ranked: Ranked, clips: Sequence[Clip]) -> Result | None:
        """None if an indexer has just removed the video."""
        video = ranked.video
        if (path := self._store.path_of(video)) is None:
            return None
        return Result(
            video.id,
            path,
            ranked.score,
            video.duration_seconds,
            tuple(clips),
            not os.path.exists(path),
        )
