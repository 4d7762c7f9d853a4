"""`Engine.search`: the flow from sentences to videos and their thumbnails' clips, in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.summary.request import Length, concepts_of
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.annotations import Annotations
from gtpsearch.indexer.scan import StrPath, exists
from gtpsearch.indexer.store import Store, Video
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index
from gtpsearch.query import ranking
from gtpsearch.query.picker import Picked, Picker
from gtpsearch.query.ranking import CUTOFF_SCORE, MAX_RESULTS, Ranked
from gtpsearch.query.result import Clip, Result
from gtpsearch.query.summary import Summary, summarize


@dataclass(frozen=True)
class Search:
    """The results from `offset` to `k` for a sentence, or with a `video`, just that one."""

    text: str
    k: int = 10
    offset: int = 0
    video: Video | None = None
    cutoff: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.k <= MAX_RESULTS:
            raise InputError(f"k is {self.k}; it must be from 1 to {MAX_RESULTS}.")
        clean_sentence(self.text)


class Engine:
    """One thread at a time may search. Any number may summarise meanwhile."""

    def __init__(
        self, store: Store, head: StrPath | None, vectors: str | None, device: torch.device | str
    ) -> None:
        self._store, self._vectors_place = store, vectors
        self._picker = Picker(store, head, device)
        self._synced: object = None

    def search(self, searches: Sequence[Search]) -> list[list[Result]]:
        sentences = self._picker.embed([search.text for search in searches])
        pages = list(map(self._ranked, searches, sentences))
        picked = iter(
            self._picker.pick(
                (entry.video, sentence)
                for page, sentence in zip(pages, sentences, strict=True)
                for entry in page
            )
        )
        answers = []
        for search, page in zip(searches, pages, strict=True):
            chosen = Annotations(self._store).chosen(search.text, [entry.video for entry in page])
            results = [self._result(e, next(picked), chosen.get(e.video.id)) for e in page]
            answers.append([result for result in results if result is not None])
        return answers

    def summarize(self, video: Video, query: str | None, length: str | float | None) -> Summary:
        names, limit = concepts_of(query), Length.of(length)
        sentences = self._picker.embed(names)
        concepts = {name: s.vector.numpy() for name, s in zip(names, sentences, strict=True)}
        return summarize(self._store, video, concepts, limit)

    def _ranked(self, search: Search, sentence: Sentence) -> list[Ranked]:
        if search.video is not None:
            return [ranking.score(self._store, search.video, sentence.vector)]
        # The index lags behind the store while indexing runs, or after a crash.
        if (stamp := self._store.stamp()) != self._synced:
            self._vectors.sync()
            self._synced = stamp
        ranked = ranking.rank(self._store, self._vectors, sentence.vector, search.k)
        return [e for e in ranked[search.offset :] if e.score >= CUTOFF_SCORE or not search.cutoff]

    @cached_property
    def _vectors(self) -> VectorIndex:
        return open_vector_index(self._store, self._vectors_place)

    def _result(
        self, ranked: Ranked, picked: Picked, chosen: Sequence[int] | None
    ) -> Result | None:
        """None if the video has just been removed. Clips that people chose overrule the head."""
        video, duration = ranked.video, ranked.video.duration_seconds
        if (path := self._store.path_of(video)) is None:
            return None
        clips = (
            tuple(Clip(*clip_span(clip, duration), 1.0) for clip in chosen or ()) or picked.clips
        )
        return Result(
            video.id, path, ranked.score, duration, clips, not exists(path), picked.relevance
        )
