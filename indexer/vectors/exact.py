"""Search without an index, by reading every clip from the store."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import cosines_of
from gtpsearch.indexer.store.clips import read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors.base import Match


def exact_search(
    store: Store, vector: NDArray[np.float32], count: int, among: Sequence[int] | None = None
) -> list[Match]:
    def matches() -> Iterator[Match]:
        for number, features in read_features(store, store.numbers() if among is None else among):
            cosines = cosines_of(features.rows, vector)
            yield Match(number, int(features.clips[cosines.argmax()]), float(cosines.max()))

    return heapq.nlargest(count, matches(), key=lambda match: match.cosine)
