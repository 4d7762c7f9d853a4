"""How many of exact search's top ten the vector index finds too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.indexer.store.clips import read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors import Match, VectorIndex, open_vector_index
from gtpsearch.query import Filters
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.ranking.inquiry import Inquiry
from gtpsearch.query.ranking.ranker import page_of
from gtpsearch.query.request import MAX_RESULTS, SearchRequest

_VIDEOS_AT_ONCE = 200


@dataclass(frozen=True)
class Case:
    """Searches of one kind, in a `folder` of the store's or in all of it."""

    searches: Sequence[RequestEmbedding]
    folder: str | None = None


class ExactIndex(VectorIndex):
    """Each video's nearest clip to each of some vectors, from one pass over the store."""

    least = MAX_RESULTS
    """It gives at least so many videos, however few a search asks for."""

    def __init__(self, store: Store, vectors: Sequence[Floats]) -> None:
        super().__init__(store)
        self._places = {key: n for n, key in enumerate({vector.tobytes() for vector in vectors})}
        columns = np.stack([np.frombuffer(key, np.float32) for key in self._places], 1)
        numbers = store.numbers()
        self._cosines = np.full((numbers[-1] + 1, len(self._places)), -np.inf, np.float32)
        self._clips = np.zeros(self._cosines.shape, np.int16)
        for first in range(0, len(numbers), _VIDEOS_AT_ONCE):
            videos = dict(read_features(store, numbers[first : first + _VIDEOS_AT_ONCE]))
            cosines = widened(np.concatenate([one.rows for one in videos.values()])) @ columns
            for number, features in videos.items():
                own, cosines = np.split(cosines, [len(features.rows)])
                self._cosines[number] = own.max(0)
                self._clips[number] = features.clips[own.argmax(0)]

    def search(self, vector: Floats, count: int, among: Sequence[int] | None = None) -> list[Match]:
        place, count = self._places[vector.tobytes()], max(count, self.least)
        numbers = np.arange(1, len(self._cosines)) if among is None else np.array(among)
        best = numbers[np.argsort(-self._cosines[numbers, place])[:count]].tolist()
        return [Match(n, int(self._clips[n, place]), float(self._cosines[n, place])) for n in best]

    def _update(self, *, thorough: bool) -> None:
        pass


def vectors_in(cases: Mapping[str, Case]) -> list[Floats]:
    searches = [one for case in cases.values() for one in case.searches]
    wanted = [one.direction for one in searches if one.direction is not None]
    return wanted + [probe.direction for one in searches for probe in one.unwanted]


def top_tens(store: Store, index: VectorIndex, case: Case) -> list[set[int]]:
    filters = Filters(folder=case.folder and store.folder / case.folder)
    request = SearchRequest(None, all=True, typical=True, filters=filters)
    pages = (page_of(Inquiry(store, lambda: index, request, one)) for one in case.searches)
    return [{entry.video.number for entry in page} for page in pages]


def report(name: str, ours: Sequence[set[int]], exact: Sequence[set[int]]) -> None:
    shares = [len(one & other) / len(other) for one, other in zip(ours, exact, strict=True)]
    print(
        f"  {len(shares)} {name}: mean {np.mean(shares):.3f}, 5th percentile "
        f"{np.percentile(shares, 5, method='lower')}, least {min(shares)}",
        flush=True,
    )


def overlap(folder: Path, cases: Mapping[str, Case]) -> None:
    print(f"Top ten shared with exact search, in {folder.name}")
    with Store(folder) as store, open_vector_index(store) as index:
        index.follow()
        exact = ExactIndex(store, vectors_in(cases))
        for name, case in cases.items():
            exact.least = MAX_RESULTS
            wanted = top_tens(store, exact, case)
            report(name, top_tens(store, index, case), wanted)
            exact.least = 0
            report("with a perfect index", top_tens(store, exact, case), wanted)
