"""Small servers on loopback, for what the real OpenSearch cannot show."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import numpy as np


@contextmanager
def http_server(answer, tls=None):
    """`answer(request)` gives a status, headers, and JSON, bytes or an iterator of chunks."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            while "transfer-encoding" in self.headers:
                size = int(self.rfile.readline(), 16)
                body += self.rfile.read(size + 2)[:size]
                if not size:
                    break
            status, headers, content = answer(
                SimpleNamespace(
                    method=self.command, path=self.path, headers=self.headers, body=body
                )
            )
            if isinstance(content, dict):
                content = json.dumps(content).encode()
                headers = {"content-type": "application/json", **headers}
            if isinstance(content, bytes):
                headers, content = {"content-length": len(content), **headers}, [content]
            else:
                self.close_connection = True
            with suppress(ConnectionError):
                self.send_response_only(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in content if self.command != "HEAD" else []:
                    self.wfile.write(chunk)

        do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = do_OPTIONS = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def elastic_front(upstream):
    """Lets the official client talk to OpenSearch: adds the product header, maps media types."""

    def answer(request):
        headers = {
            name: value.replace("vnd.elasticsearch+", "").split("; compatible-with")[0]
            for name, value in request.headers.items()
        }
        reply = httpx.request(
            request.method, upstream + request.path, headers=headers, content=request.body
        )
        vendor = "application/vnd.elasticsearch+json;compatible-with=9"
        headers = {"x-elastic-product": "Elasticsearch", "content-type": vendor}
        return reply.status_code, headers, reply.content

    return answer


_NEEDED = {
    "mapping": {"view_index_metadata"},
    "search": {"read"},
    "create": {"create_index"},
    "bulk": {"write"},
    "delete_by_query": {"read", "write"},
    "refresh": {"maintenance"},
}


def _error(status, kind, reason):
    return status, {}, {"error": {"type": kind, "reason": reason}, "status": status}


def _matches(query, document):
    ((kind, terms),) = query.items()
    if kind == "exists":
        return terms["field"] in document
    if kind == "terms":
        ((field, values),) = terms.items()
        return document.get(field) in values

    def met(name):
        parts = terms.get(name, [])
        return [_matches(part, document) for part in ([parts] if type(parts) is dict else parts)]

    enough = sum(met("should")) >= terms.get("minimum_should_match", 0)
    return enough and all(met("filter")) and not any(met("must_not"))


class MockKnnServer:
    """Exact search behind the two kNN APIs, as their documentation describes them.

    It shows that our side is consistent, not that a real server accepts these requests. The caller
    has only some `privileges` on the index, by Elasticsearch's names, and none on the cluster.
    """

    KINDS = ("dense_vector", "knn_vector")
    TO_QUERY = frozenset({"read", "view_index_metadata"})
    TO_INDEX = TO_QUERY | {"create_index", "write", "maintenance"}

    def __init__(self, kind, *, serverless=False):
        self.kind, self.mappings, self.written, self.visible = kind, None, {}, {}
        self.item_statuses, self.authorization = [], None
        self.serverless, self.privileges, self.settings = serverless, self.TO_INDEX, None
        self.actions = []

    def __call__(self, request):
        self.authorization = request.headers["authorization"]
        name, _, action = request.path[1:].split("?")[0].partition("/_")
        if not name.startswith("gtpsearch-"):
            return _error(403, "security_exception", "action [cluster:monitor] is unauthorized")
        self.actions.append(action := action or "create")
        if not _NEEDED[action] <= self.privileges:
            return _error(403, "security_exception", f"action [{action}] is unauthorized")
        if action == "create":
            return self.create(**json.loads(request.body))
        if self.mappings is None:
            return _error(404, "index_not_found_exception", "no such index")
        return 200, {}, getattr(self, action)(*map(json.loads, request.body.splitlines()))

    def create(self, settings, mappings):
        kind = mappings["properties"]["vector"]["type"]
        if self.serverless and settings:
            reason = f"Settings [{','.join(settings)}] are not available when running in serverless"
            return _error(400, "illegal_argument_exception", f"{reason} mode")
        if "index.knn" in settings and self.kind != "knn_vector":
            return _error(400, "illegal_argument_exception", "unknown setting [index.knn]")
        if kind in self.KINDS and kind != self.kind:
            reason = f"No handler for type [{kind}] declared on field [vector]"
            return _error(400, "mapper_parsing_exception", f"Failed to parse mapping: {reason}")
        if self.mappings:
            return _error(400, "resource_already_exists_exception", "index already exists")
        assert kind == self.kind
        self.settings, self.mappings = settings, mappings
        return 200, {}, {}

    def mapping(self):
        return {"index": {"mappings": self.mappings}}

    def refresh(self):
        self.visible = dict(self.written)
        return {}

    def bulk(self, *lines):
        items = []
        for action, document in zip(lines[::2], lines[1::2], strict=True):
            status = self.item_statuses.pop(0) if self.item_statuses else 201
            if status == 201:
                self.written[action["index"]["_id"]] = document
            items.append({"index": {**action["index"], "status": status, "error": "mock"}})
        return {"items": items}

    def delete_by_query(self, body):
        for key, document in self.visible.items():
            if _matches(body["query"], document):
                del self.written[key]
        return {"failures": []}

    def search(self, body):
        if "aggs" in body:
            videos = {}
            for document in self.visible.values():
                videos.setdefault(document["video"], []).append(document)
            buckets = [
                {"key": {"video": video}, "doc_count": len(some)}
                | {
                    name: {"value": float(min(one.get(of["min"]["field"], 0) for one in some))}
                    for name, of in body["aggs"]["videos"]["aggs"].items()
                }
                for video, some in videos.items()
            ]
            return {"aggregations": {"videos": {"buckets": buckets}}}
        if self.kind == "dense_vector":
            knn = body["knn"]
            vector = knn["query_vector"]
            assert knn["k"] <= knn["num_candidates"] <= 10_000
        else:
            knn = body["query"]["knn"]["vector"]
            vector = knn["vector"]
        hits = [
            {"_id": key, "_score": (1 + np.dot(document["vector"], vector)) / 2}
            for key, document in self.visible.items()
            if _matches(knn["filter"], document)
        ]
        hits.sort(key=lambda hit: -hit["_score"])
        return {"hits": {"hits": hits[: min(knn["k"], body["size"])]}}
