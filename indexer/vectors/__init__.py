"""Vector indexes: copies of a store's clip features, made for finding the nearest."""

from gtpsearch.indexer.store import Store
from gtpsearch.indexer.vectors.base import Match, VectorIndex

__all__ = ["Match", "VectorIndex", "open_vector_index"]


def open_vector_index(store: Store) -> VectorIndex:
    from gtpsearch.indexer.vectors.faiss_index import FaissIndex

    return FaissIndex(store)
