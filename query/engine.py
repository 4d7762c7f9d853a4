"""`Engine.search`: the flow from sentences to videos and their thumbnails' clips, in one batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.devices import resolve_device
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.summary.request import Length, concepts_of
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.annotations import Annotations
from gtpsearch.indexer.locations import StrPath, is_reachable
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
        self._device = resolve_device(device)
        self._picker = Picker(store, head, self._device)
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
        return [
            list(self._results(search.text, page, picked))
            for search, page in zip(searches, pages, strict=True)
        ]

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
        return open_vector_index(self._store, self._vectors_place, self._device.type)

    def _results(self, text: str, page: list[Ranked], picks: Iterator[Picked]) -> Iterator[Result]:
        """Clips that people chose overrule the head's. A video just removed is left out."""
        videos = [entry.video for entry in page]
        paths, chosen = self._store.paths_of(videos), Annotations(self._store).chosen(text, videos)
        for entry, picked in zip(page, picks, strict=False):
            video, duration = entry.video, entry.video.duration_seconds
            if (path := paths.get(video.number)) is not None:
                theirs = tuple(Clip(*clip_span(c, duration), 1.0) for c in chosen.get(video.id, ()))
                clips, offline = theirs or picked.clips, not is_reachable(path)
                yield Result(
                    video.id, path, entry.score, duration, clips, offline, picked.relevance
                )
