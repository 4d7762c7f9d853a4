"""`Searcher.search`: the flow from a sentence to videos and their thumbnails' clips."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.backbone import Sentence, SentenceEmbedder
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head_file import load_head
from gtpsearch.gtp.selection import Excerpt, Pick, excerpt, pickable_clips, select
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.store import Store, StrPath, Video
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index
from gtpsearch.query import ranking
from gtpsearch.query.ranking import CUTOFF_SCORE, MAX_RESULTS, Ranked
from gtpsearch.query.render import render
from gtpsearch.query.result import Clip, Result
from gtpsearch.query.thumbnail_cache import ThumbnailCache


class Searcher:
    """Keeps the models warm for any number of searches. It needs no source file.

    It retrieves from the videos that the store held at its first search. `head` replaces the
    store's head for these searches only.
    """

    def __init__(
        self,
        store: StrPath | None = None,
        *,
        head: StrPath | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        with contextlib.ExitStack() as on_error:
            self._store = on_error.enter_context(Store(store))
            if self._store.is_empty():
                raise self._store.empty_error()
            path = self._store.head_path(head)
            self._head = load_head(path, device)
            self._head_id = fingerprint(path)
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

        (sentence,) = self._embedder.embed([text])
        if named is not None:
            ranked = [self._scored(named, sentence)]
        else:
            ranked = ranking.rank(self._store, self._vectors, sentence.vector.numpy())[:k]
            ranked = [entry for entry in ranked if entry.score >= CUTOFF_SCORE or not cutoff]
        picks = select(self._head, [self._excerpt(entry.video, sentence) for entry in ranked])
        return [result for result in map(self._result, ranked, picks) if result is not None]

    def render(self, result: Result, *, out: StrPath | None = None, format: str = "mp4") -> Path:
        """Write a result's thumbnail as "mp4", "webp", "gif" or "poster", and give its path.

        It goes in the folder `out`, or else in a cache of bounded size.
        """
        proxy = self._store.proxy_path(result.id)
        if out is not None:
            return render(proxy, result, Path(out).expanduser().absolute(), format)
        return self._cache.note(render(proxy, result, self._cache.folder, format))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _embedder(self) -> SentenceEmbedder:
        return SentenceEmbedder(backbone_files(), self._head.device)

    @cached_property
    def _vectors(self) -> VectorIndex:
        vectors = open_vector_index(self._store)
        vectors.sync()  # It lags behind the store while indexing runs, or after a crash.
        with contextlib.suppress(OSError):  # Saving only spares the next query this work.
            vectors.save()
        return vectors

    def _scored(self, video: Video, sentence: Sentence) -> Ranked:
        (features,) = self._store.features([(video, slice(0, video.clip_count))])
        vector = sentence.vector.numpy()
        margins = ranking.margins([ranking.best_passage(features, vector)], vector)
        return Ranked(video, float(ranking.to_scores(margins)[0]))

    def _excerpt(self, video: Video, sentence: Sentence) -> Excerpt:
        clips = self._store.clips(video)
        encodings = clips.encodings
        if clips.head != self._head_id:
            encodings = self._head.encode_video(clips.features)
        pickable = pickable_clips(clips.contrasts, video.duration_seconds)
        return excerpt(sentence, clips.features, encodings, pickable)

    def _result(self, ranked: Ranked, picks: Sequence[Pick]) -> Result | None:
        """None if an indexer has just removed the video."""
        video, duration = ranked.video, ranked.video.duration_seconds
        clips = tuple(Clip(*clip_span(pick.clip, duration), pick.chance) for pick in picks)
        path = self._store.path_of(video)
        return None if path is None else Result(video.id, path, ranked.score, duration, clips)
