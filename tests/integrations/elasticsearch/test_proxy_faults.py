"""The real `gtpsearch proxy`, in front of upstreams that misbehave."""

import gzip
import json
import socket
import ssl
import threading
from types import SimpleNamespace

import pytest
import trustme

from gtpsearch.integrations.elasticsearch.proxy.bodies import MAX_BODY_BYTES
from tests.helpers import run
from tests.integrations.elasticsearch.mocks import http_server
from tests.integrations.elasticsearch.responses import hits_of

pytestmark = pytest.mark.slow

JSON = {"content-type": "application/json"}
HIT = {"_index": "media", "_id": "reel", "_source": {"file": {"path": "s3://media/reel.mp4"}}}
FOUND = {"hits": {"hits": [HIT]}}


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """Over TLS and under a path prefix. Each test sets `answer`."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    state = SimpleNamespace(seen=[], ca_file=tmp_path_factory.mktemp("tls") / "ca.pem")
    authority.cert_pem.write_to_path(state.ca_file)
    with http_server(
        lambda request: state.seen.append(request) or state.answer(request), tls
    ) as url:
        state.url = f"{url}/prefix/"
        yield state


@pytest.fixture(scope="module")
def proxy(start_proxy, upstream):
    options = ["--ca-file", upstream.ca_file, "--timeout-seconds", 3]
    yield from start_proxy(upstream.url, *options, "--public-url", "https://example.org/t/")


def test_credentials_and_targets_pass_through_to_the_lookup_too(proxy, upstream):
    bare = {"hits": {"hits": [{"_index": "media", "_id": "reel"}]}}
    upstream.answer = lambda r: (200, {"Warning": "299 old"}, FOUND if b"ids" in r.body else bare)
    headers = {"authorization": "ApiKey abc", "x-gtp-sentence": "cat"}
    reply = proxy.get("/a%2Cb/_search?routing=%2F+x", headers=headers)
    search, lookup = upstream.seen[-2:]
    assert (search.path, lookup.path) == (
        "/prefix/a%2Cb/_search?routing=%2F+x",
        "/prefix/media/_search",
    )
    assert search.headers["authorization"] == lookup.headers["authorization"] == "ApiKey abc"
    assert "x-gtp-sentence" not in search.headers
    assert reply.headers["warning"] == "299 old"
    (hit,) = hits_of(reply.json())
    assert list(hit) == ["_index", "_id", "gtp"]
    assert hit["gtp"]["url"].startswith("https://example.org/t/_gtp/thumbnails/")

    upstream.answer = lambda r: (403, {}, {}) if b"ids" in r.body else (200, {}, bare)
    assert proxy.get("/_search").json() == bare


@pytest.mark.parametrize(
    ("asked", "passed_on"),
    [("Content-Type, X-Gtp-Sentence", "content-type"), ("x-gtp-sentence", None)],
)
def test_a_preflight_allows_our_header_where_it_allows_the_site(proxy, upstream, asked, passed_on):
    headers = {"origin": "https://site.example", "access-control-request-headers": asked}
    allowed = {"access-control-allow-origin": "*", "access-control-allow-headers": "content-type"}
    upstream.answer = lambda _: (200, allowed, b"")
    reply = proxy.options("/media/_search", headers=headers)
    assert reply.headers["access-control-allow-headers"] == "content-type,x-gtp-sentence"
    assert upstream.seen[-1].headers["access-control-request-headers"] == passed_on
    upstream.answer = lambda _: (403, {}, b"")
    assert "access-control-allow-headers" not in proxy.options("/_search", headers=headers).headers


def test_numbers_keep_every_digit(proxy, upstream):
    numbers = '"n":[0.12345678901234567890123,1.10,1.2345678E7,123456789012345678901234567890]'
    content = json.dumps(FOUND).replace('"_id"', f'{numbers},"_id"').encode()
    upstream.answer = lambda _: (200, JSON, content)
    text = proxy.get("/_search").text
    assert numbers in text
    assert '"gtp"' in text


def test_responses_are_streamed(proxy, upstream):
    arrived = threading.Event()

    def chunks():
        yield b"first"
        yield b" second" if arrived.wait(2.5) else b" held back"

    upstream.answer = lambda _: (200, {}, chunks())
    content = b""
    with proxy.stream("GET", "/_cat/things") as reply:
        for chunk in reply.iter_bytes():
            content += chunk
            arrived.set()
    assert content == b"first second"


def test_oversized_bodies_pass_through_plain(proxy, upstream):
    upstream.answer = lambda _: (200, {}, FOUND)
    body = b"{}" + b" " * MAX_BODY_BYTES
    assert proxy.post("/_search", content=body).json() == FOUND
    assert proxy.post("/_bulk", content=iter([body[:9], body[9:]])).json() == FOUND
    assert upstream.seen[-2].body == upstream.seen[-1].body == body
    bomb = {"content": gzip.compress(body), "headers": {"content-encoding": "gzip"}}
    assert proxy.post("/_search", **bomb).json() == FOUND

    large = FOUND | {"more": "x" * MAX_BODY_BYTES}
    upstream.answer = lambda _: (200, {}, large)
    assert proxy.get("/_search").json() == large


@pytest.mark.parametrize("content", [b'{"hits": ', b"[]", b'{"hits": {"hits": 3}}', b"\xff"])
def test_a_response_that_we_cannot_read_is_passed_on(proxy, upstream, content):
    upstream.answer = lambda _: (200, JSON, content)
    assert proxy.get("/_search").content == content


def test_a_slow_upstream_is_a_504(proxy, upstream):
    release = threading.Event()
    upstream.answer = lambda _: release.wait(60) and (200, {}, FOUND)
    reply = proxy.get("/_search")
    release.set()
    assert (reply.status_code, reply.json()["status"]) == (504, 504)


def test_an_upstream_that_is_down_or_untrusted_is_a_502(start_proxy, upstream, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url in (f"http://127.0.0.1:{closed.getsockname()[1]}", upstream.url):
            for proxy in start_proxy(url, store=tmp_path):
                assert proxy.get("/_search").status_code == 502
                health = proxy.get("/_gtp/health")
                assert (health.status_code, health.json()["upstream"]) == (503, "down")


def test_a_missing_store_gives_plain_hits(start_proxy, upstream, tmp_path):
    upstream.answer = lambda _: (200, {}, FOUND)
    for proxy in start_proxy(
        upstream.url, "--ca-file", upstream.ca_file, store=tmp_path / "absent"
    ):
        assert proxy.get("/_search?q=cat").json() == FOUND
        assert proxy.get("/_gtp/thumbnails/a-1.mp4").status_code == 503
        upstream.answer = lambda _: (401, {}, {})
        health = proxy.get("/_gtp/health")
        assert health.status_code == 200
        assert health.json() == {"status": "degraded", "store": "empty", "upstream": "ok"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--upstream", "localhost:9200"], "must be a URL"),
        (["--upstream", "http://me:secret@127.0.0.1"], "Leave credentials out"),
        (["--ca-file", "absent.pem"], "Cannot read absent.pem"),
        (["--path-map", "media"], "must be PREFIX=DIR"),
        (["--host", "0.0.0.0"], "give --public-url"),
    ],
)
def test_bad_options(arguments, message):
    done = run(
        "proxy", "--video-field", "f", "--upstream", "http://127.0.0.1:1", *arguments, status=1
    )
    assert message in done.stderr
    assert "secret" not in done.stderr
