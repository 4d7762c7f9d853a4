"""`Engine.search`: the flow from searches to videos and their thumbnails' clips, in one batch."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import sqlalchemy as sa
import torch
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.devices import resolve_device
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.selection import pickable_clips
from gtpsearch.gtp.summary.request import Length, concepts_of
from gtpsearch.indexer.annotations import Annotations
from gtpsearch.indexer.filters import Filters, kept_by
from gtpsearch.indexer.line_search import find_lines
from gtpsearch.indexer.locations import StrPath, is_reachable, locate
from gtpsearch.indexer.store import Store, Video
from gtpsearch.indexer.stored_clips import read_clips
from gtpsearch.indexer.vectors import VectorIndex, open_vector_index
from gtpsearch.query import frame_match
from gtpsearch.query.embedder import Embedder
from gtpsearch.query.intent import Intent
from gtpsearch.query.overrides import covering
from gtpsearch.query.picker import Picked, Picker
from gtpsearch.query.ranking import Ranked, Ranker
from gtpsearch.query.result import Explanation, Result, sure_clips
from gtpsearch.query.scores import CUTOFF_SCORE
from gtpsearch.query.search import Search
from gtpsearch.query.summary import Summary, summarize


class Engine:
    """One thread at a time may search. Any number may summarise or embed meanwhile."""

    def __init__(
        self, store: Store, head: StrPath | None, vectors: str | None, device: torch.device | str
    ) -> None:
        self._store, self._vectors_place = store, vectors
        self._device = resolve_device(device)
        self.embedder = Embedder(self._device)
        self._picker = Picker(store, head, self._device)
        self._synced: object = None

    def search(self, searches: Sequence[Search]) -> list[list[Result]]:
        sentences = self.embedder.sentences([text for s in searches for text in s.texts])
        intents = [self._intent(search, sentences) for search in searches]
        pages = list(map(self._page, searches, intents))
        picked = iter(
            self._picker.pick(
                (entry.video, intent)
                for page, intent in zip(pages, intents, strict=True)
                for entry in page
            )
        )
        return [
            list(self._results(search, page, picked))
            for search, page in zip(searches, pages, strict=True)
        ]

    def summarize(self, video: Video, query: str | None, length: str | float | None) -> Summary:
        names, limit = concepts_of(query), Length.of(length)
        concepts = {name: s.vector.numpy() for name, s in self.embedder.sentences(names).items()}
        return summarize(self._store, video, concepts, limit)

    def _intent(self, search: Search, sentences: Mapping[str, Sentence]) -> Intent:
        sentence = None if search.query is None else sentences[search.query]
        return Intent(sentence, self._example(search), [sentences[t].vector for t in search.not_])

    def _example(self, search: Search) -> Tensor | None:
        if search.like is None:
            return None if search.image is None else torch.tensor(search.image.feature).float()
        clips = read_clips(self._store, search.like)
        some = search.like_clips() or pickable_clips(clips.contrasts, search.like.duration_seconds)
        return F.normalize(torch.from_numpy(clips.features[some]).float().mean(0), dim=0)

    def _page(self, search: Search, intent: Intent) -> list[Ranked]:
        ranked = self._ranked(search, intent)
        if search.image and not search.texts and search.offset < frame_match.CANDIDATES:
            ranked = frame_match.with_source_first(self._store, search.image, ranked)
        if search.video:
            return ranked
        others = [entry for entry in ranked if entry.video != search.like][search.offset : search.k]
        return [entry for entry in others if entry.score >= CUTOFF_SCORE or search.all]

    def _ranked(self, search: Search, intent: Intent) -> list[Ranked]:
        if video := search.video:
            lines = find_lines(self._store, search.query, sa.select(sa.literal(video.number)))
            return Ranker(self._store, None).rank(intent, 1, [video], lines)
        scope = self._scope(search.filters)
        among = None if scope is None else self._store.videos(scope).values()
        lines = find_lines(self._store, search.query, scope)
        count = max(search.k + (search.like is not None), frame_match.CANDIDATES)
        return Ranker(self._store, self._current_vectors()).rank(intent, count, among, lines)

    def _scope(self, filters: Filters) -> "sa.Select[tuple[int]] | None":
        if filters.folder is not None and not self._store.has_folder(locate(filters.folder)):
            raise InputError(f"The store has no file under {locate(filters.folder)}.")
        return kept_by(filters)

    def _current_vectors(self) -> VectorIndex:
        """The index lags behind the store while indexing runs, or after a crash."""
        if (stamp := self._store.stamp()) != self._synced:
            self._vectors.sync()
            self._synced = stamp
        return self._vectors

    @cached_property
    def _vectors(self) -> VectorIndex:
        return open_vector_index(self._store, self._vectors_place, self._device.type)

    def _results(
        self, search: Search, page: list[Ranked], picks: Iterator[Picked]
    ) -> Iterator[Result]:
        """A video that has just been removed is left out."""
        videos, folder = [entry.video for entry in page], search.filters.folder
        paths = self._store.paths_of(
            videos, None if folder is None or search.video else locate(folder)
        )
        plain = search.query if search.image is None and not (search.like or search.not_) else None
        chosen = Annotations(self._store).chosen(plain, videos) if plain else {}
        for entry, picked in zip(page, picks, strict=False):
            video = entry.video
            if (path := paths.get(video.number)) is None:
                continue
            yield Result(
                video.id,
                path,
                entry.score,
                video.duration_seconds,
                sure_clips(chosen.get(video.id, ()), video.duration_seconds)
                or covering(entry, picked.clips),
                offline=not is_reachable(path),
                line=entry.line,
                relevance=picked.relevance,
                explanation=self._explanation(search, picked) if search.explain else None,
            )

    def _explanation(self, search: Search, picked: Picked) -> Explanation:
        words = [] if search.query is None else self.embedder.words(search.query)
        return self._picker.explain(picked, words)
