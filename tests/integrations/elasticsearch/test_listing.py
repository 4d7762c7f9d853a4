"""Reading ids and video addresses from someone's own search index."""

import json

import httpx
import pytest

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.integrations.elasticsearch import listing
from gtpsearch.integrations.elasticsearch.listing import listed_videos
from tests.integrations.elasticsearch.mocks import http_server

VIDEOS = {f"v/{n}": f"https://cdn.test/{n}.mp4" for n in range(7)}


@pytest.fixture(scope="module")
def catalogue(server):
    """Two indices and an alias for both. Two of the documents have no video."""
    shapes = (
        lambda url: {"file": {"url": url}},
        lambda url: {"file.url": url},
        lambda url: {"file": [{"url": url}, {"url": "second"}]},
    )
    documents = {id_: {"sku": n, **shapes[n % 3](VIDEOS[id_])} for n, id_ in enumerate(VIDEOS)}
    documents |= {"text": {"sku": 7}, "blank": {"sku": 8, "file": {"url": ""}}}
    with httpx.Client(base_url=server, timeout=60) as client:
        for part in (0, 1):
            client.put(f"/shelf-{part}", json={"aliases": {"shelf": {}}}).raise_for_status()
            for id_, document in list(documents.items())[part::2]:
                target = f"/shelf-{part}/_doc/{id_.replace('/', '%2F')}"
                client.put(target, json=document).raise_for_status()
        client.post("/shelf/_refresh").raise_for_status()
    return server


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shelf", "shelf-*/", "shelf-0,shelf-1"])
def test_every_page_is_read_and_the_scroll_is_cleared(catalogue, name, monkeypatch, caplog):
    monkeypatch.setattr(listing, "_DOCUMENTS_PER_PAGE", 2)
    seen = []

    def under_a_prefix(request):
        reply = httpx.request(
            request.method,
            catalogue + request.path.removeprefix("/search/eu"),
            content=request.body,
            headers={"content-type": "application/json"},
        )
        seen.append((request.path.startswith("/search/eu/"), reply.json()))
        return reply.status_code, {}, reply.json()

    with http_server(under_a_prefix) as url:
        assert sorted(listed_videos(f"{url}/search/eu/{name}", "file.url")) == [*VIDEOS.items()]
    assert [prefixed for prefixed, _ in seen] == [True] * 6
    assert seen[-1][1]["num_freed"] >= 2
    (warning,) = caplog.messages
    assert warning.startswith("Skipped 2 of 9 documents")


@pytest.mark.slow
def test_other_fields_and_names(catalogue):
    by_sku = dict(listed_videos(f"{catalogue}/shelf", "file.url", "sku"))
    assert by_sku == {str(n): url for n, url in enumerate(VIDEOS.values())}
    assert ("v/1", "v/1") in listed_videos(f"{catalogue}/shelf", "_id")
    with pytest.raises(InputError, match=r"None of the 9 documents in .*/shelf has file\.path"):
        listed_videos(f"{catalogue}/shelf", "file.path")
    with pytest.raises(InputError, match="no documents"):
        listed_videos(f"{catalogue}/absent-*", "file.url")
    with pytest.raises(StoreError, match="no such index"):
        listed_videos(f"{catalogue}/absent", "file.url")


def page(scroll, *ids, **more):
    hits = [{"_id": id_, "_source": {"url": f"{id_}.mp4"}} for id_ in ids]
    return 200, {}, {"_scroll_id": scroll, "hits": {"total": {"value": 2}, "hits": hits}, **more}


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        ([page("last", "a", _shards={"total": 2, "successful": 1, "failed": 1})], '"failed": 1'),
        ([page("last", "a", _shards={"total": 2, "successful": 1, "failed": 0})], "successful"),
        ([page("last", "a", _clusters={"total": 2, "successful": 1, "skipped": 1})], "skipped"),
        ([page("first", "a"), page("last", "b", _shards={"failed": 1})], '"failed": 1'),
        ([page("first", "a"), page("last", "b", timed_out=True)], "timed_out"),
        ([page("first", "a"), page("last")], "only 1 of 2"),
        ([page("last", "a"), (503, {}, {"error": "node gone"})], "node gone"),
    ],
)
def test_a_fault_is_never_a_short_list_and_the_scroll_is_cleared(pages, message):
    seen, answers = [], iter([*pages, (200, {}, {})])
    with (
        http_server(lambda request: seen.append(request) or next(answers)) as url,
        pytest.raises(StoreError, match=message),
    ):
        listed_videos(f"{url}/media", "url")
    assert (seen[-1].method, json.loads(seen[-1].body)) == ("DELETE", {"scroll_id": ["last"]})


def test_credentials_that_may_not_clear_a_scroll_still_get_the_list(monkeypatch, caplog):
    monkeypatch.setenv("GTPSEARCH_ES_API_KEY", "abc")
    seen, answers = [], iter([page("s", "a", "b"), (403, {}, {"error": "no permissions"})])
    with http_server(lambda request: seen.append(request) or next(answers)) as url:
        assert dict(listed_videos(f"{url}/media", "url")) == {"a": "a.mp4", "b": "b.mp4"}
    assert [request.headers["authorization"] for request in seen] == ["ApiKey abc"] * 2
    assert "was not cleared" in caplog.text


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("media", "must end in an index's name"),
        ("http://{}", "must end in an index's name"),
        ("http://{}/media/_search", "must end in an index's name"),
        ("http://{}/media?q=cat", "must end in an index's name"),
        ("http://me:hunter2@{}", "must end in an index's name"),
        ("http://me:hunter2@{}/media", "Leave credentials out"),
        ("ftp://{}/media", "needs a URL"),
        ("http://{}/media", 'status 200: {"hello"'),
    ],
)
def test_a_url_that_is_not_an_index(form, message):
    with (
        http_server(lambda _: (200, {}, {"hello": 1})) as url,
        pytest.raises((InputError, StoreError), match=message) as caught,
    ):
        listed_videos(form.format(url.removeprefix("http://")), "url")
    assert "hunter2" not in str(caught.value)
    assert "faiss" not in str(caught.value)
