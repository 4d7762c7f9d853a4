"""What every kind of evidence is given: the request, its scope, and a way to retrieve passages."""

from collections.abc import Callable
from functools import cached_property

from gtpsearch.gtp.backbone.fit import PASSAGE_CLIPS
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves
from gtpsearch.gtp.timeline import around
from gtpsearch.indexer.store.clips import read_runs
from gtpsearch.indexer.store.filters import videos_passing
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.words.search import Found, find_lines
from gtpsearch.indexer.store.words.sentence import Sentence
from gtpsearch.indexer.vectors.base import VectorIndex
from gtpsearch.indexer.vectors.exact import exact_search
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.request import MAX_RESULTS, SearchRequest

_EXACT_SECONDS = 20_000  # So little is read from the store about as fast as an index is searched.

Passages = dict[Video, Halves]


class Inquiry:
    """It looks for `depth` videos, `among` some or in the whole store.

    `vectors` gives the vector index, which is opened only if it is needed.
    """

    def __init__(
        self,
        store: Store,
        vectors: Callable[[], VectorIndex],
        request: SearchRequest,
        embedding: RequestEmbedding,
    ) -> None:
        self.store, self.request, self.embedding = store, request, embedding
        self._vectors = vectors
        self.depth = MAX_RESULTS
        self._candidates: dict[int, Passages] = {}

    @property
    def among(self) -> list[int] | None:
        """The numbers of the only videos that may be found, in order."""
        return self._scope and self._scope[0]

    @property
    def is_exact(self) -> bool:
        """Whether every clip in question is read from the store."""
        is_named = self.request.videos is not None
        return self._scope is not None and (is_named or self._scope[1] <= _EXACT_SECONDS)

    @cached_property
    def _scope(self) -> tuple[list[int], float] | None:
        named = self.request.among if self.request.videos is None else self.request.videos
        if named is None:
            return videos_passing(self.store, self.request.filters)
        return sorted(v.number for v in named), sum(v.duration_seconds for v in named)

    @property
    def candidates(self) -> Passages:
        """The videos that look most like what was asked for."""
        if self.depth not in self._candidates:
            direction = self.embedding.direction
            found = {} if direction is None else self.passages(direction, self.depth, self.among)
            self._candidates[self.depth] = found
        return self._candidates[self.depth]

    @cached_property
    def sentence(self) -> Sentence:
        return Sentence.of(self.request.query or "")

    @cached_property
    def lines(self) -> Found:
        """Of the videos that have the sentence's words."""
        return find_lines(self.store, self.sentence, self.among)

    def passages(self, vector: Floats, count: int, among: list[int] | None) -> Passages:
        """Of the `count` videos with the nearest clips. Any that have just been pruned drop out."""
        if self.is_exact:
            matches = exact_search(self.store, vector, count, among)
        else:
            matches = self._vectors().search(vector, count, among)
        videos = self.store.videos([match.video for match in matches])
        runs = {
            match.video: around(match.clip, PASSAGE_CLIPS, videos[match.video].clip_count)
            for match in matches
            if match.video in videos
        }
        return {videos[number]: rows for number, rows in read_runs(self.store, runs).items()}
