"""Requests to try, and what to expect of the responses."""

import copy
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from scripts.samples import REEL_SECONDS
from tests.integrations.elasticsearch.conftest import KNOWN

CAT = {"match": {"title": "a tabby cat"}}
SEARCHES = {
    "plain": {"query": CAT},
    "no sentence": {},
    "paging": {"query": CAT, "from": 1, "size": 3},
    "search_after": {"query": CAT, "sort": ["rank"], "search_after": [0]},
    "collapse": {"query": CAT, "collapse": {"field": "kind", "inner_hits": {"name": "rest"}}},
    "aggregations": {
        "query": CAT,
        "aggs": {"top": {"top_hits": {}}, "n": {"avg": {"field": "rank"}}},
    },
    "highlights": {"query": CAT, "highlight": {"fields": {"title": {}}}},
    "no source": {"query": CAT, "_source": False},
    "some source": {"query": CAT, "_source": ["title"], "fields": ["rank"]},
    "excluded": {"query": CAT, "_source": {"excludes": ["file.*"]}},
    "stored fields": {"query": CAT, "stored_fields": []},
}
KEYS = ["url", "poster", "clips", "spans"]
MSEARCH = [
    {"index": "media"},
    {"query": CAT, "_source": False},
    {"index": "absent"},
    {"query": CAT},
    {},
    {"query": {"multi_match": {"query": "a rocket launch pad"}}},
]
TEMPLATE = {
    "source": {"query": {"match": {"title": "{{search.text}}"}}, "_source": False},
    "params": {"search": {"text": "a tabby cat"}},
}


def response_for(*paths):
    return {
        "hits": {"hits": [{"_id": str(p), "_source": {"file": {"path": str(p)}}} for p in paths]}
    }


def hits_of(response):
    pages = response.get("responses", [response])
    return [hit for page in pages for hit in page.get("hits", {}).get("hits", [])]


def assert_only_enriched(enriched, plain):
    enriched, plain = copy.deepcopy(dict(enriched)), copy.deepcopy(dict(plain))
    assert hits_of(plain)
    for hit in hits_of(enriched):
        if hit["_id"] in KNOWN:
            assert list(hit.pop("gtp")) in (KEYS, [*KEYS, "score", "sure"])
    for response in (enriched, plain):
        for page in [response, *response.get("responses", [])]:
            page.pop("took", None)
            page.pop("_scroll_id", None)
    assert enriched == plain


def scene_of(hit):
    """The scene of the sample reel that holds all of a hit's clips, if one does."""
    clips = hit["gtp"]["clips"]
    spans = REEL_SECONDS.items()
    return next(
        (n for n, (a, b) in spans if a <= clips[0]["start"] and clips[-1]["end"] <= b), None
    )


def scenes_of(response):
    return [scene_of(hit) for hit in hits_of(response) if hit["_id"] == "reel"]


def counts(metrics):
    """What became of hits and of searches, from Prometheus's text."""
    return Counter(
        {
            f"{family.name.removeprefix('gtpsearch_')} {sample.labels['outcome']}": sample.value
            for family in text_string_to_metric_families(metrics)
            for sample in family.samples
            if sample.name in ("gtpsearch_hits_total", "gtpsearch_searches_total")
        }
    )
