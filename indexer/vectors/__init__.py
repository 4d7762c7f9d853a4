"""Vector indexes: copies of a store's clip features, made for finding the nearest."""

from gtpsearch.indexer.store.reader import FAISS, Store
from gtpsearch.indexer.vectors.base import Match, VectorIndex
from gtpsearch.indexer.vectors.exact import exact_search

__all__ = ["Match", "VectorIndex", "exact_search", "open_vector_index"]


def open_vector_index(store: Store, place: str | None = None, device: str = "cpu") -> VectorIndex:
    """`place` is "faiss" or a server's URL, and by default the store's own."""
    place = store.setting("vectors") if place is None else place
    if place == FAISS:
        from gtpsearch.indexer.vectors.faiss.index import FaissIndex

        return FaissIndex(store, device)
    from gtpsearch.indexer.vectors.elasticsearch.index import ElasticsearchIndex

    return ElasticsearchIndex(store, place)
