"""The front that keeps the tests off the indices of someone's own server."""

import json
import ssl

import httpx
import pytest
import trustme

from tests.borrowed_server import borrowed_server
from tests.integrations.elasticsearch.mocks import http_server


def lines(*items):
    content = "".join(f"{json.dumps(item)}\n" for item in items)
    return {"content": content, "headers": {"content-type": "application/x-ndjson"}}


def found(response):
    return [(hit["_index"], hit["_id"]) for hit in response["hits"]["hits"]]


@pytest.mark.slow
def test_an_index_of_the_same_name_is_neither_seen_nor_changed_and_nothing_is_left(server):
    with httpx.Client(base_url=server, timeout=60) as owner:
        owner.put("/owned/_doc/theirs?refresh", json={"a": 1}).raise_for_status()
        before = owner.get("/_mapping").json()
        with borrowed_server(server, {}) as url, httpx.Client(base_url=url, timeout=60) as tests:
            assert tests.delete("/owned").status_code == 404
            tests.put("/owned", json={"aliases": {"alias": {}}}).raise_for_status()
            tests.post("/_bulk?refresh", **lines({"index": {"_index": "owned", "_id": "ours"}}, {}))
            for target in ("", "/_all", "/*", "/own*,alias", "/owned"):
                assert found(tests.get(f"{target}/_search").json()) == [("owned", "ours")]
            several = tests.post("/_msearch", **lines({}, {}, {"index": ["owned"]}, {})).json()
            assert list(map(found, several["responses"])) == [[("owned", "ours")]] * 2
            scroll = tests.get("/_search?scroll=1m").json()["_scroll_id"]
        assert owner.get("/_mapping").json() == before
        assert found(owner.get("/owned/_search").json()) == [("owned", "theirs")]
        assert owner.post("/_search/scroll", json={"scroll_id": scroll}).status_code == 404


def test_it_adds_credentials_and_a_ca_and_refuses_what_would_reach_further(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    environment = {"GTPSEARCH_ES_API_KEY": "abc", "GTPSEARCH_ES_CA_FILE": tmp_path / "ca.pem"}
    seen = []
    with (
        http_server(lambda request: seen.append(request) or (200, {}, {}), tls) as theirs,
        borrowed_server(f"{theirs}/under", environment) as url,
    ):
        assert httpx.get(f"{url}/media/_search").json() == {}
        for target in ("", "_search/scroll", "_search/scroll/_all", "_scripts/a", "a/_alias/b"):
            assert "may not ask" in httpx.delete(f"{url}/{target}").text
    assert [request.headers["authorization"] for request in seen] == ["ApiKey abc"] * 3
    assert all(request.path.startswith("/under/gtpsearch-test-") for request in seen)
