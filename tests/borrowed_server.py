"""Lend the tests a corner of someone's own search server, through a front on loopback.

The front adds the credentials and the CA, puts a random prefix before every index's name and takes
it off the answers. What it cannot keep to that prefix, it refuses.
"""

import gzip
import json
import re
import ssl
import uuid
from contextlib import contextmanager
from urllib.parse import unquote

import httpx

from gtpsearch.indexer.vectors.elasticsearch.client import credential_headers
from tests.integrations.elasticsearch.mocks import http_server

_ON_ALL_INDICES = {"_search", "_msearch", "_count", "_bulk", "_mget", "_refresh", "_mapping"}
_ON_AN_INDEX = {*_ON_ALL_INDICES, "_doc", "_settings", "_delete_by_query", "_update"}
_SENT = ("content-type", "accept", "x-opaque-id")
_RETURNED = ("content-type", "allow", "x-opaque-id", "x-elastic-product")  # Others vary each time.


@contextmanager
def borrowed_server(url, environment):
    """Yields the front's URL. At the end, the tests' indices and scrolls go."""
    tls = ssl.create_default_context(cafile=environment.get("GTPSEARCH_ES_CA_FILE"))
    options = {"headers": credential_headers(environment), "verify": tls, "trust_env": False}
    with httpx.Client(base_url=url, timeout=120, **options) as client:
        front = _Front(client)
        assert front.indices() == []  # A wrong URL or key fails here, once.
        try:
            with http_server(front) as local:
                yield local
        finally:
            front.clean_up()


class _Front:
    def __init__(self, client):
        self._client, self._scrolls = client, set()
        self._prefix = f"gtpsearch-test-{uuid.uuid4().hex[:12]}-"

    def indices(self):
        found = self._client.get(f"/{self._prefix}*/_mapping")
        assert found.is_success, f"{found.url}: {found.status_code} {found.text}"
        return [name for name in found.json() if name.startswith(self._prefix)]

    def clean_up(self):
        for name in self.indices():  # Elasticsearch refuses to delete by pattern.
            self._client.delete(f"/{name}").raise_for_status()
        if self._scrolls:
            self._client.request("DELETE", "/_search/scroll", json={"scroll_id": [*self._scrolls]})

    def __call__(self, request):
        path, mark, query = request.path.partition("?")
        body = request.body
        if request.headers["content-encoding"] == "gzip":
            body = gzip.decompress(body)
        if (ours := self._path(request.method, path, body)) is None:
            return 400, {}, {"error": f"Tests may not ask a borrowed server for {path}."}
        reply = self._client.request(
            request.method,
            ours + mark + query,
            content=self._body(body),
            headers={name: request.headers[name] for name in _SENT if name in request.headers},
        )
        self._scrolls.update(re.findall(r'"_scroll_id" ?: ?"(.*?)"', reply.text))
        headers = {name: reply.headers[name] for name in _RETURNED if name in reply.headers}
        content = reply.content.replace(self._prefix.encode(), b"")
        if content and "gzip" in request.headers.get("accept-encoding", ""):
            headers["content-encoding"], content = "gzip", gzip.compress(content, 1, mtime=0)
        return reply.status_code, headers, content

    def _path(self, method, path, body):
        parts = path.strip("/").split("/")
        match [unquote(part) for part in parts]:
            case names if ".." in names:
                return None
            case [""]:
                return "/" if method in ("GET", "HEAD") else None
            case ["_search", "scroll", *ids]:  # Clearing with no id, or _all, clears everyone's.
                given = [*ids, *re.findall(r'"([\w=-]+)"', body.decode())]
                return path if self._scrolls & {*given} and "_all" not in given else None
            case ["_cat", "indices", *names]:
                return f"/_cat/indices/{self._names(''.join(names) or '*')}"
            case ["_bulk" | "_mget"]:
                return path
            case [action] | [("_search" | "_msearch") as action, "template"] if (
                action in _ON_ALL_INDICES
            ):
                return f"/{self._prefix}*{path}"
            case [names, *rest] if names == "_all" or not names.startswith("_"):
                if not rest or rest[0] in _ON_AN_INDEX:
                    return "/".join(["", self._names(names), *parts[1:]])
        return None

    def _names(self, names):
        if isinstance(names, list):
            return [self._names(name) for name in names]
        return ",".join(self._prefix + ("*" if n == "_all" else n) for n in names.split(","))

    def _body(self, body):
        """JSON, or lines of it. What names no index, or is malformed, stays byte for byte."""
        if not re.search(rb'"(_?index|aliases)"', body):
            return body
        try:
            return json.dumps(self._renamed(json.loads(body))).encode() + b"\n"
        except ValueError:
            lines = body.split(b"\n")
            return b"\n".join(self._body(n).rstrip() for n in lines) if len(lines) > 1 else body

    def _renamed(self, node):
        if isinstance(node, list):
            return [self._renamed(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: self._renamed(value) for key, value in node.items()}
        for key in ("index", "_index"):
            if isinstance(node.get(key), str | list):
                node[key] = self._names(node[key])
        if "aliases" in node:
            node["aliases"] = {self._names(name): v for name, v in node["aliases"].items()}
        return node
