"""The real `gtpsearch proxy`, in front of a real OpenSearch."""

import gzip
import json

import elasticsearch
import httpx
import numpy as np
import pytest

from scripts.footage import FPS
from tests.helpers import SCENES, frames_of
from tests.integrations.elasticsearch.responses import (
    CAT,
    MSEARCH,
    SEARCHES,
    TEMPLATE,
    assert_only_enriched,
    counts,
    hits_of,
    scene_of,
    scenes_of,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def proxy(start_proxy, library):
    yield from start_proxy(library, "--template-parameter", "search.text")


@pytest.fixture(scope="module")
def direct(library):
    with httpx.Client(base_url=library, timeout=60) as client:
        yield client


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_gains_gtp_and_nothing_else(proxy, direct, name):
    responses = (c.post("/media/_search", json=SEARCHES[name]).json() for c in (proxy, direct))
    assert_only_enriched(*responses)


def test_a_scroll_keeps_its_sentence(proxy, direct):
    def pages(client):
        body = {"query": CAT, "size": 2, "sort": {"rank": "desc"}, "_source": False}
        first = client.post("/media/_search?scroll=1m", json=body).json()
        second = client.get(f"/_search/scroll/{first['_scroll_id']}?scroll=1m").json()
        third = client.post("/_search/scroll", json={"scroll_id": second["_scroll_id"]}).json()
        return first, second, third

    for enriched, plain in zip(pages(proxy), pages(direct), strict=True):
        assert_only_enriched(enriched, plain)
    assert scenes_of(enriched) == ["cat"]


def test_a_gzipped_msearch_with_a_blank_header_and_a_failed_item(proxy, direct):
    lines = "".join(f"{json.dumps(line) if line else ''}\n" for line in MSEARCH)
    options = {
        "content": gzip.compress(lines.encode()),
        "headers": {"content-type": "application/x-ndjson", "content-encoding": "gzip"},
    }
    enriched, plain = (client.post("/media/_msearch", **options) for client in (proxy, direct))
    assert enriched.headers["content-encoding"] == plain.headers["content-encoding"] == "gzip"
    assert_only_enriched(enriched.json(), plain.json())
    assert enriched.json()["responses"][1]["status"] == 404
    assert scenes_of(enriched.json()) == ["cat", "rocket"]


def test_two_sentences_get_different_right_thumbnails_through_their_urls(proxy, corpus, tmp_path):
    colours = np.array([pixels.mean((0, 1)) for _, pixels in frames_of(corpus / "reel.mp4")])
    for scene in ("rabbit", "rocket"):
        found = proxy.get("/media/_search", params={"q": SCENES[scene]}).json()
        (hit,) = (hit for hit in hits_of(found) if hit["_id"] == "reel")
        assert scene_of(hit) == scene
        (tmp_path / "got.mp4").write_bytes(httpx.get(hit["gtp"]["url"]).content)
        shown = np.array([pixels.mean((0, 1)) for _, pixels in frames_of(tmp_path / "got.mp4")])
        spans = (slice(int(c["start"] * FPS), int(c["end"] * FPS)) for c in hit["gtp"]["spans"])
        assert shown == pytest.approx(np.concatenate([colours[span] for span in spans]), abs=3)


def test_templates(proxy, direct):
    enriched, plain = (c.post("/media/_search/template", json=TEMPLATE) for c in (proxy, direct))
    assert_only_enriched(enriched.json(), plain.json())
    lines = {"content": f"{{}}\n{json.dumps(TEMPLATE)}\n"}
    many = proxy.post(
        "/media/_msearch/template", **lines, headers={"content-type": "application/x-ndjson"}
    )
    assert scenes_of(enriched.json()) == scenes_of(many.json()) == ["cat"]


def test_health_and_the_counts_of_what_became_of_hits(proxy):
    assert proxy.get("/_gtp/health").json() == dict.fromkeys(
        ["status", "store", "upstream", "models"], "ok"
    )
    before = counts(proxy.get("/_gtp/metrics").text)
    proxy.get("/media/_search?q=cat")
    proxy.get("/media/_search?q=cat&format=yaml")
    assert counts(proxy.get("/_gtp/metrics").text) - before == {
        "hits thumbnail": 2,
        "hits not_indexed": 1,
        "hits no_field": 1,
        "searches read": 1,
        "searches unreadable": 1,
    }


def test_a_sentence_given_outright(proxy):
    headers = {"X-Gtp-Sentence": "une%20tasse%20de%20caf%C3%A9"}
    assert scenes_of(proxy.get("/media/_search", headers=headers).json()) == ["coffee"]


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("GET", "/", None),
        ("HEAD", "/media", None),
        ("HEAD", "/absent", None),
        ("GET", "/media/_doc/a%2Fb%20c?pretty", None),
        ("GET", "/_cat/indices/media?h=index,docs.count", None),
        ("POST", "/media/_count", b'{"query": {"match": {"title": "cat"}}}'),
        ("POST", "/media/_search", b'{"query": {"misspelt'),
        ("GET", "/absent/_search", None),
        ("GET", "/media/_search?format=yaml&filter_path=hits", None),
        ("GET", "/media/_search?filter_path=hits.hits._score", None),
        ("DELETE", "/media/_search", None),
    ],
)
def test_everything_else_passes_through(proxy, direct, method, target, body):
    options = {"content": body, "headers": {"content-type": "application/json", "x-opaque-id": "7"}}
    ours, theirs = (client.request(method, target, **options) for client in (proxy, direct))
    assert (ours.status_code, ours.content) == (theirs.status_code, theirs.content)
    assert ours.headers == theirs.headers


def test_the_official_client_works_through_it(start_proxy, front):
    for proxy in start_proxy(front):
        with elasticsearch.Elasticsearch(str(proxy.base_url), http_compress=True) as client:
            assert client.ping()
            assert not client.bulk(index="other", operations=[{"index": {}}, {"a": 1}])["errors"]
            assert scenes_of(client.search(index="media", query=CAT, source=False)) == ["cat"]
            assert scenes_of(client.msearch(index="media", searches=MSEARCH)) == ["cat", "rocket"]
            with pytest.raises(elasticsearch.NotFoundError):
                client.search(index="absent")
