"""What every kind of evidence is given: the request, its scope, and a way to retrieve passages."""

from collections.abc import Callable, Collection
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

_EXACT_CLIPS = 30_000  # So few are read from the store about as fast as an index is searched.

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

    @cached_property
    def among(self) -> Collection[Video] | None:
        request = self.request
        named = request.among if request.videos is None else request.videos
        if named is None and (kept := videos_passing(self.store, request.filters)) is not None:
            return list(kept.values())
        return named

    @property
    def is_exact(self) -> bool:
        return self._reads_all(self.among)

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
        numbers = None if self.among is None else [video.number for video in self.among]
        return find_lines(self.store, self.sentence, numbers)

    def passages(self, vector: Floats, count: int, among: Collection[Video] | None) -> Passages:
        """Of the `count` videos with the nearest clips. Any that have just been pruned drop out."""
        numbers = None if among is None else sorted(video.number for video in among)
        if self._reads_all(among):
            matches = exact_search(self.store, vector, count, numbers)
        else:
            matches = self._vectors().search(vector, count, numbers)
        videos = self.store.videos([match.video for match in matches])
        runs = {
            match.video: around(match.clip, PASSAGE_CLIPS, videos[match.video].clip_count)
            for match in matches
            if match.video in videos
        }
        return {videos[number]: rows for number, rows in read_runs(self.store, runs).items()}

    def _reads_all(self, among: Collection[Video] | None) -> bool:
        return among is not None and (
            self.request.videos is not None
            or sum(video.clip_count for video in among) <= _EXACT_CLIPS
        )
