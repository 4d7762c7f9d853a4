"""The hook and the Python clients, against a real OpenSearch."""

import asyncio
import copy
import shutil
import threading

import elasticsearch
import httpx
import opensearchpy
import pytest
from elasticsearch import helpers

from gtpsearch.gtp.head.onnx_head import OnnxHead
from gtpsearch.integrations.elasticsearch import Hook
from gtpsearch.query import Searcher
from gtpsearch.query.picker import Picker
from scripts.servers import listening
from tests.integrations.elasticsearch.mocks import http_server
from tests.integrations.elasticsearch.responses import (
    CAT,
    MSEARCH,
    SEARCHES,
    TEMPLATE,
    assert_only_enriched,
    hits_of,
    response_for,
    scene_of,
    scenes_of,
)

pytestmark = pytest.mark.slow


@pytest.fixture(params=["elasticsearch", "opensearch-py"])
def client(request, front, library):
    official = request.param == "elasticsearch"
    with elasticsearch.Elasticsearch(front) if official else opensearchpy.OpenSearch(library) as c:
        yield c


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_gains_gtp_and_nothing_else(hook, client, name):
    plain = client.search(index="media", body=SEARCHES[name])
    enriched = hook.wrap(client).search(index="media", body=SEARCHES[name])
    assert type(enriched) is type(plain)
    assert_only_enriched(enriched, plain)


def test_a_hit_has_the_score_of_a_search_and_none_without_a_sentence(hook, corpus, sample_store):
    def gtp(query):
        response = hook.enrich(response_for(corpus / "reel.mp4"), {"query": query})
        return hits_of(response)[0]["gtp"]

    with Searcher(sample_store) as searcher:
        for text, sure in (("a cat", True), ("a whale", False)):
            (result,) = searcher.search(text, video=corpus / "reel.mp4")
            found = gtp({"match": {"title": text}})
            assert (found["score"], found["sure"]) == (pytest.approx(result.score), sure)
    assert "score" not in gtp({"match_all": {}})


def test_an_msearch_with_a_failed_item_is_one_batch(hook, client, monkeypatch):
    batches, forward = [], OnnxHead.run
    monkeypatch.setattr(OnnxHead, "run", lambda *a, **k: batches.append(1) or forward(*a, **k))
    enriched = hook.wrap(client).msearch(index="media", body=MSEARCH)
    assert_only_enriched(enriched, client.msearch(index="media", body=MSEARCH))
    assert enriched["responses"][1]["status"] == 404
    assert scenes_of(enriched) == ["cat", "rocket"]
    assert len(batches) == 1


def test_ways_to_give_the_sentence(hook, client):
    search = hook.wrap(client).search
    assert scenes_of(search(index="media", q="title:(cartoon rabbit) -bicycles")) == ["rabbit"]
    assert scenes_of(search(body={"query": CAT}, index="media", gtp_sentence="a rocket")) == [
        "rocket"
    ]
    plain = client.search(index="media", body=SEARCHES["no source"])
    assert scenes_of(hook.enrich(plain, SEARCHES["no source"], client=client)) == ["cat"]
    assert scenes_of(
        hook.enrich(client.msearch(index="media", body=MSEARCH), MSEARCH, client=client)
    ) == ["cat", "rocket"]


def test_templates(hook, client):
    wrapped, many = hook.wrap(client), [{"index": "media"}, TEMPLATE]
    enriched = wrapped.search_template(index="media", body=TEMPLATE)
    assert_only_enriched(enriched, client.search_template(index="media", body=TEMPLATE))
    assert scenes_of(enriched) == scenes_of(wrapped.msearch_template(body=many)) == ["cat"]
    if isinstance(client, elasticsearch.Elasticsearch):
        assert scenes_of(wrapped.search_template(index="media", **TEMPLATE)) == ["cat"]
        assert scenes_of(wrapped.msearch_template(search_templates=many)) == ["cat"]
    else:
        found = wrapped.search_template(index="media", body=TEMPLATE, params={"routing": "a"})
        assert scenes_of(found) == ["cat"]


def test_the_official_clients_keywords_options_and_scan(hook, front):
    with hook.wrap(elasticsearch.Elasticsearch(front)) as client:
        assert scenes_of(client.options(opaque_id="a").search(index="media", query=CAT)) == ["cat"]
        assert scenes_of(client.msearch(index="media", searches=MSEARCH)) == ["cat", "rocket"]
        last_first = {"query": CAT, "sort": {"rank": "desc"}}
        scanned = list(helpers.scan(client, last_first, index="media", size=2, preserve_order=True))
        assert (len(scanned), scene_of(scanned[-1])) == (5, "cat")


@pytest.mark.parametrize("official", [True, False])
def test_async_clients(hook, front, library, official):
    async def main():
        make = elasticsearch.AsyncElasticsearch if official else opensearchpy.AsyncOpenSearch
        async with make(front if official else library) as plain:
            client, body = hook.wrap(plain), SEARCHES["no source"]
            one, many = await asyncio.gather(
                client.search(index="media", body=body), client.msearch(index="media", body=MSEARCH)
            )
            assert_only_enriched(one, await plain.search(index="media", body=body))
            assert scenes_of(one) + scenes_of(many) == ["cat", "cat", "rocket"]

    asyncio.run(main())


def test_the_servers_own_errors_are_raised_as_ever(hook, client):
    with pytest.raises((elasticsearch.NotFoundError, opensearchpy.NotFoundError)):
        hook.wrap(client).search(index="absent")


def test_by_id_with_urls_from_the_thumbnail_server(sample_store, corpus):
    with (
        listening("serve", "--thumbnails-only", "--store", sample_store) as (url, _),
        Hook("_id", store=sample_store, public_url=url, budget_seconds=60) as hook,
    ):
        (hit,) = hits_of(hook.enrich(response_for(corpus / "reel.mp4"), sentence="coffee"))
        assert scene_of(hit) == "coffee"
        assert httpx.get(hit["gtp"]["url"]).headers["content-type"] == "video/mp4"
        assert httpx.get(hit["gtp"]["poster"]).headers["content-type"] == "image/jpeg"
        with Hook("_id", store=sample_store, public_url=url, budget_seconds=60, defer=True) as lazy:
            (later,) = hits_of(lazy.enrich(response_for(corpus / "reel.mp4"), sentence="coffee"))
        for key in ("url", "poster"):
            now, then = (httpx.get(one["gtp"][key], timeout=120) for one in (hit, later))
            assert now.content == then.content


@pytest.mark.parametrize(
    "odd", [{}, {"hits": None}, {"hits": {"hits": [7]}}, {"responses": 1}, "text"]
)
def test_odd_responses_come_back_as_they_were(hook, odd):
    assert hook.enrich(copy.deepcopy(odd)) == odd


def test_a_fault_gives_plain_hits_and_is_logged(hook, corpus, monkeypatch, caplog):
    monkeypatch.setattr(Picker, "pick", lambda *_: 1 / 0)
    assert hook.enrich(response_for(corpus / "reel.mp4")) == response_for(corpus / "reel.mp4")
    assert "ZeroDivisionError" in caplog.text


def test_past_the_budget_hits_stay_plain_for_good(sample_store, corpus, monkeypatch, caplog):
    release, pick = threading.Event(), Picker.pick

    def stalled(self, pairs):
        clips = pick(self, pairs)
        assert release.wait(60)
        return clips

    with Hook("file.path", store=sample_store, budget_seconds=0.5) as hook:
        monkeypatch.setattr(Picker, "pick", stalled)
        responses = [hook.enrich(response_for(corpus / "reel.mp4")) for _ in range(2)]
        release.set()
        hook._enricher._library.searcher.submit([]).result()
    assert responses == [response_for(corpus / "reel.mp4")] * 2
    assert "longer than the budget. That is 0.5 s." in caplog.text


def test_a_missing_store_gives_plain_hits_until_it_appears(sample_store, corpus, tmp_path, caplog):
    with Hook("file.path", store=tmp_path / "later", budget_seconds=60) as hook:
        assert hook.enrich(response_for(corpus / "reel.mp4")) == response_for(corpus / "reel.mp4")
        assert "No videos are indexed" in caplog.text
        shutil.copytree(sample_store, tmp_path / "later")
        assert "gtp" in hits_of(hook.enrich(response_for(corpus / "reel.mp4")))[0]


def test_the_lookup_has_the_credentials_of_the_call(hook):
    seen, bare = [], {"hits": {"hits": [{"_index": "media", "_id": "reel"}]}}
    with http_server(lambda request: seen.append(request) or (200, {}, bare)) as url:
        hook.wrap(opensearchpy.OpenSearch(url)).search(index="media", api_key="abc")
    assert [request.headers["authorization"] for request in seen] == ["ApiKey abc"] * 2
