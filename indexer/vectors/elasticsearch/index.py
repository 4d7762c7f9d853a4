"""A vector index on Elasticsearch or OpenSearch, with one document for each distinct feature."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.runtimes.on_numpy import Floats, unit, widened
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.store.clips import Features, feature_counts, read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.saves import clips_saved
from gtpsearch.indexer.vectors.base import Match, VectorIndex
from gtpsearch.indexer.vectors.elasticsearch.client import RefusedError, ServerClient
from gtpsearch.indexer.vectors.elasticsearch.creation import prepare_index
from gtpsearch.indexer.vectors.elasticsearch.dialects import MAX_HITS, Json
from gtpsearch.indexer.vectors.repeats import distinct_rows

_CLIPS_PER_BULK = 256
_VIDEOS_PER_REQUEST = 5000
_MAX_TERMS = 65_536  # The servers' limit for one terms query.
_FORBIDDEN = 403
_NUDGE_LENGTH = 0.001

_log = logging.getLogger(__name__)


class _Held(NamedTuple):
    """How many documents a video has, how many they say it should, and the oldest one's time.

    `total` is 0 for those of earlier versions, which sent every feature.
    """

    documents: int
    total: int
    saved_us: int


class ElasticsearchIndex(VectorIndex):
    def __init__(self, store: Store, url: str) -> None:
        super().__init__(store)
        self._client = ServerClient(url, advice="`--vectors faiss` works without one.")
        # Named for the store, because video numbers mean something else in any other.
        self._name = f"gtpsearch-{store.setting('id')}"
        self._dialect = prepare_index(self._client, self._name)
        self._unsent: dict[str, object] = {}
        self._changed = self._read_only = False

    def _update(self, *, thorough: bool) -> None:
        try:
            if thorough or not self._read_only:
                self._catch_up()
        except RefusedError as error:
            if thorough or error.status != _FORBIDDEN:
                raise
            self._read_only = True
            _log.warning(
                "Searches can miss new videos until `gtpsearch index` has sent their vectors, "
                "which this process may not do: %s",
                error.reason,
            )
        finally:
            self._unsent = {}

    def _catch_up(self) -> None:
        # In this order, a video that an indexer adds meanwhile is never taken for a removed one.
        held, saved = self._held(), clips_saved(self._store)
        self._remove(held.keys() - saved.keys())
        counts = {} if all(one.total for one in held.values()) else feature_counts(self._store)
        wanted = {n: one.total or counts.get(n) for n, one in held.items()}
        whole = {n: one.saved_us for n, one in held.items() if one.documents == wanted[n]}
        behind = [number for number in saved if whole.get(number) != saved[number]]
        for number, features in read_features(self._store, behind):
            self._add(number, features, saved[number])
        self._send()
        self._refresh()
        # A video's old features go only now, so it was never absent.
        self._remove([number for number in behind if number in held], unless_saved=saved)
        self._refresh()

    def _refresh(self) -> None:
        if self._changed:
            self._client.request("POST", f"/{self._name}/_refresh")
            self._changed = False

    def _held(self) -> dict[int, _Held]:
        """A server can be left with part of a video."""
        held: dict[int, _Held] = {}
        least = {field: {"min": {"field": field, "missing": 0}} for field in ("total", "saved_us")}
        sources = [{"video": {"terms": {"field": "video"}}}]
        page: Json = {"size": _VIDEOS_PER_REQUEST, "sources": sources}
        while True:
            found = self._search(
                {"size": 0, "aggs": {"videos": {"composite": page, "aggs": least}}}
            )
            videos = found["aggregations"]["videos"]
            for bucket in videos["buckets"]:
                values = (int(bucket[field]["value"] or 0) for field in least)
                held[bucket["key"]["video"]] = _Held(bucket["doc_count"], *values)
            if len(videos["buckets"]) < _VIDEOS_PER_REQUEST:
                return held
            page["after"] = videos["after_key"]

    def _add(self, video: int, features: Features, saved_us: int) -> None:
        """A short shot's id is its clip's, with one more number."""
        graph = self._dialect.has_graph
        rows = distinct_rows(features.rows, also_near=graph).tolist()
        offset = _nudge(video) if graph else 0
        for row in rows:
            clip = features.clips[row]
            self._unsent[f"{video}-{clip}" if row == clip else f"{video}-{clip}-{row}"] = {
                "video": video,
                "saved_us": saved_us,
                "total": len(rows),
                "vector": self._dialect.value(widened(features.rows[row]) + offset),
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
        for some in in_batches(sorted(videos), _VIDEOS_PER_REQUEST):
            query: Json = {"terms": {"video": some}}
            if unless_saved is not None:
                current = {"terms": {"saved_us": [unless_saved[number] for number in some]}}
                kept = {"bool": {"filter": [current, {"exists": {"field": "total"}}]}}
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


def _nudge(video: int) -> Floats:
    """To add to a video's features, so that its black frames or title card are no other's.

    In Lucene's HNSW graph, copies take up each other's links, and searches then miss other vectors
    (apache/lucene#13611).
    """
    return _NUDGE_LENGTH * unit(np.random.default_rng(video).normal(size=FEATURE_SIZE))


def _any_of(videos: Sequence[int] | None) -> Json:
    if videos is None:
        return {}
    parts = in_batches(videos, _MAX_TERMS)
    return {"should": [{"terms": {"video": part}} for part in parts], "minimum_should_match": 1}
