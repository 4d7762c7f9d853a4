"""A vector index on Elasticsearch or OpenSearch, with one document for each feature."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.store.clips import Features, feature_counts, read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import clips_saved
from gtpsearch.indexer.vectors.base import Match, VectorIndex
from gtpsearch.indexer.vectors.elasticsearch.client import ServerClient
from gtpsearch.indexer.vectors.elasticsearch.dialects import DIALECTS, MAX_HITS, Dialect, Json

_CLIPS_PER_BULK = 256
_VIDEOS_PER_REQUEST = 5000
_MAX_TERMS = 65_536  # The servers' limit for one terms query.


class ElasticsearchIndex(VectorIndex):
    def __init__(self, store: Store, url: str) -> None:
        super().__init__(store)
        self._client = ServerClient(url)
        # Named for the store, because video numbers mean something else in any other.
        self._name = f"gtpsearch-{store.setting('id')}"
        self._dialect = self._existing_dialect() or self._create()
        self._unsent: dict[str, object] = {}
        self._changed = False

    def _existing_dialect(self) -> Dialect | None:
        found = self._client.request(
            "GET", f"/{self._name}/_mapping", allow="index_not_found_exception"
        )
        if found is None:
            return None
        fields = next(iter(found.values()))["mappings"].get("properties", {})
        if (dialect := DIALECTS.get(fields.get("vector", {}).get("type"))) is None:
            raise StoreError(
                f"The index {self._name} at {self._client.url} has a mapping that is not ours. "
                "Delete it, and it will be rebuilt."
            )
        return dialect

    def _create(self) -> Dialect:
        kind = "dense_vector"
        if self._client.request("GET", "/")["version"].get("distribution") == "opensearch":
            nodes = self._client.request("GET", "/_nodes/plugins")["nodes"].values()
            plugins = {plugin["name"] for node in nodes for plugin in node["plugins"]}
            kind = "knn_vector" if "opensearch-knn" in plugins else "binary"
        dialect, number = DIALECTS[kind], {"type": "long"}
        body = {
            # A fixed replica would turn a cluster of one node yellow.
            "settings": {"index.auto_expand_replicas": "0-1", **dialect.settings},
            "mappings": {
                "properties": {"video": number, "saved_us": number, "vector": dialect.mapping}
            },
        }
        self._client.request(
            "PUT", f"/{self._name}", body, allow="resource_already_exists_exception"
        )
        return dialect

    def _update(self, *, thorough: bool) -> None:
        # In this order, a video that an indexer adds meanwhile is never taken for a removed one.
        held, saved = self._held(), clips_saved(self._store)
        counts = feature_counts(self._store)
        wanted = {n: (counts[n], saved[n]) for n in saved if n in counts}
        self._remove(held.keys() - wanted.keys())
        behind = [number for number in wanted if held.get(number) != wanted[number]]
        for number, features in read_features(self._store, behind):
            self._add(number, features, saved[number])
        self._send()
        self._refresh()
        # A video's new features have overwritten most of its old ones, so it was never absent.
        self._remove([number for number in behind if number in held], unless_saved=saved)
        self._refresh()

    def _refresh(self) -> None:
        if self._changed:
            self._client.request("POST", f"/{self._name}/_refresh")
            self._changed = False

    def _held(self) -> dict[int, tuple[int, int]]:
        """Each video's documents, and when the oldest was saved. A server can be left with part."""
        held: dict[int, tuple[int, int]] = {}
        oldest = {"oldest": {"min": {"field": "saved_us", "missing": 0}}}
        sources = [{"video": {"terms": {"field": "video"}}}]
        page: Json = {"size": _VIDEOS_PER_REQUEST, "sources": sources}
        while True:
            found = self._search(
                {"size": 0, "aggs": {"videos": {"composite": page, "aggs": oldest}}}
            )
            videos = found["aggregations"]["videos"]
            for bucket in videos["buckets"]:
                saved_us = int(bucket["oldest"]["value"] or 0)
                held[bucket["key"]["video"]] = (bucket["doc_count"], saved_us)
            if len(videos["buckets"]) < _VIDEOS_PER_REQUEST:
                return held
            page["after"] = videos["after_key"]

    def _add(self, video: int, features: Features, saved_us: int) -> None:
        """A short shot's id is its clip's, with one more number."""
        for row, (feature, clip) in enumerate(zip(*features, strict=True)):
            self._unsent[f"{video}-{clip}" if row == clip else f"{video}-{clip}-{row}"] = {
                "video": video,
                "saved_us": saved_us,
                "vector": self._dialect.value(feature),
            }
            if len(self._unsent) == _CLIPS_PER_BULK:
                self._send()

    def _send(self) -> None:
        if self._unsent:
            self._client.bulk_index(self._name, self._unsent)
            self._unsent, self._changed = {}, True

    def _remove(
        self, videos: Collection[int], unless_saved: Mapping[int, int] | None = None
    ) -> None:
        numbers = sorted(videos)
        for first in range(0, len(numbers), _VIDEOS_PER_REQUEST):
            some = numbers[first : first + _VIDEOS_PER_REQUEST]
            query: Json = {"terms": {"video": some}}
            if unless_saved is not None:
                kept = {"terms": {"saved_us": [unless_saved[number] for number in some]}}
                query = {"bool": {"filter": query, "must_not": kept}}
            target = f"/{self._name}/_delete_by_query?conflicts=proceed"
            if failures := self._client.request("POST", target, {"query": query})["failures"]:
                raise self._client.refusal(200, failures[0])
            self._changed = True

    def search(
        self, vector: NDArray[np.float32], count: int, among: Sequence[int] | None = None
    ) -> list[Match]:
        if among == []:
            return []
        matches: dict[int, Match] = {}
        size = min(MAX_HITS, 8 * count)
        while True:  # A few long videos can fill the list, so ask again without them.
            allowed = {"bool": {"must_not": {"terms": {"video": list(matches)}}, **_any_of(among)}}
            body = self._dialect.search(vector.tolist(), size, allowed)
            hits = self._search({**body, "size": size, "_source": False})["hits"]["hits"]
            for hit in hits:
                video, clip = map(int, hit["_id"].split("-")[:2])
                matches.setdefault(video, Match(video, clip, 2 * hit["_score"] - 1))
            if len(matches) >= count or len(hits) < size:
                return sorted(matches.values(), key=lambda match: -match.cosine)[:count]

    def _search(self, body: Json) -> Json:
        return self._client.request("POST", f"/{self._name}/_search", body)


def _any_of(videos: Sequence[int] | None) -> Json:
    if videos is None:
        return {}
    parts = (videos[first : first + _MAX_TERMS] for first in range(0, len(videos), _MAX_TERMS))
    return {"should": [{"terms": {"video": [*part]}} for part in parts], "minimum_should_match": 1}
