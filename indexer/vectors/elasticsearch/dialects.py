"""How each kind of server holds and searches vectors. All three score (1 + cosine) / 2."""

import base64
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.runtimes.on_numpy import Floats

Json = dict[str, Any]

MAX_HITS = 10_000  # The servers' limit on size, k and num_candidates alike.


class Dialect(ABC):
    mapping: ClassVar[Json]
    settings: ClassVar[Json] = {}
    has_graph = True

    def value(self, feature: Floats) -> object:
        return feature.astype(float).round(7).tolist()

    @abstractmethod
    def search(self, vector: list[float], size: int, among: Json) -> Json:
        """The body of a search for the `size` nearest clips `among` those that a query matches."""


class DenseVector(Dialect):
    """Elasticsearch 8.11 and later."""

    # The default index type changes between versions, and later ones quantise. dot_product would
    # refuse our vectors, which half precision leaves slightly off unit length.
    mapping: ClassVar[Json] = {
        "type": "dense_vector",
        "dims": FEATURE_SIZE,
        "index": True,
        "similarity": "cosine",
        "index_options": {"type": "hnsw", "m": 16, "ef_construction": 100},
    }

    def search(self, vector: list[float], size: int, among: Json) -> Json:
        knn = {"field": "vector", "query_vector": vector, "k": size, "filter": among}
        return {"knn": {**knn, "num_candidates": min(MAX_HITS, max(100, 2 * size))}}


class KnnVector(Dialect):
    """OpenSearch 2.10 and later, with the k-NN plugin."""

    mapping: ClassVar[Json] = {
        "type": "knn_vector",
        "dimension": FEATURE_SIZE,
        "method": {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"},
    }
    settings: ClassVar[Json] = {"index.knn": True}

    def search(self, vector: list[float], size: int, among: Json) -> Json:
        return {"query": {"knn": {"vector": {"vector": vector, "k": size, "filter": among}}}}


class Script(Dialect):
    """OpenSearch without the plugin: exact, but a scan of every clip.

    A float array would not do, because its doc values come back sorted.
    """

    mapping: ClassVar[Json] = {"type": "binary", "doc_values": True}
    has_graph = False

    _COSINE = """
        BytesRef stored = doc['vector'].value;
        byte[] bytes = stored.bytes;
        List query = params.query;
        int at = stored.offset;
        double sum = 0;
        for (int i = 0; i < query.size(); i++) {
            int bits = (bytes[at] & 255) | (bytes[at + 1] & 255) << 8
                | (bytes[at + 2] & 255) << 16 | bytes[at + 3] << 24;
            sum += Float.intBitsToFloat(bits) * (double) query.get(i);
            at += 4;
        }
        return Math.max(0, (1 + sum) / 2);
    """

    def value(self, feature: Floats) -> object:
        return base64.b64encode(feature.astype("<f4").tobytes()).decode()

    def search(self, vector: list[float], size: int, among: Json) -> Json:
        script = {"source": self._COSINE, "params": {"query": vector}}
        return {
            "query": {"script_score": {"query": among, "script": script}},
            "collapse": {"field": "video"},  # So that one scan finds all the videos wanted.
        }


DIALECTS = {dialect.mapping["type"]: dialect for dialect in (DenseVector(), KnnVector(), Script())}
"""By the type of their field, in order of preference."""
