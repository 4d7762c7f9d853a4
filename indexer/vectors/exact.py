"""Search without an index, by reading every clip from the store."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gtpsearch.indexer.store import Store
from gtpsearch.indexer.stored_clips import read_features
from gtpsearch.indexer.vectors.base import Match


def exact_search(
    store: Store, vector: NDArray[np.float32], count: int, among: Sequence[int] | None = None
) -> list[Match]:
    import torch  # NumPy widens half precision ten times as slowly.

    def matches() -> Iterator[Match]:
        for number, features in read_features(store, store.numbers() if among is None else among):
            cosine, clip = (torch.from_numpy(features).float() @ torch.from_numpy(vector)).max(0)
            yield Match(number, int(clip), float(cosine))

    return heapq.nlargest(count, matches(), key=lambda match: match.cosine)
