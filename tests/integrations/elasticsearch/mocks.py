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

        do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = respond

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


class MockKnnServer:
    """Exact search behind the two kNN APIs, as their documentation describes them.

    It shows that our side is consistent, not that a real server accepts these requests.
    """

    KINDS = ("dense_vector", "knn_vector")

    def __init__(self, kind):
        self.kind, self.mappings, self.written, self.visible = kind, None, {}, {}
        self.item_statuses, self.authorization = [], None

    def __call__(self, request):
        self.authorization = request.headers["authorization"]
        if request.path == "/":
            version = {"distribution": "opensearch"} if self.kind == "knn_vector" else {}
            return 200, {}, {"version": version}
        if request.path == "/_nodes/plugins":
            return 200, {}, {"nodes": {"a": {"plugins": [{"name": "opensearch-knn"}]}}}
        if request.method == "PUT":
            self.mappings = json.loads(request.body)["mappings"]
            assert self.mappings["properties"]["vector"]["type"] == self.kind
            return 200, {}, {}
        if self.mappings is None:
            return 404, {}, {"error": {"type": "index_not_found_exception"}}
        action = getattr(self, request.path.split("/_")[1].split("?")[0])
        return 200, {}, action(*map(json.loads, request.body.splitlines()))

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
        parts = body["query"].get("bool", {"filter": body["query"]})
        gone = parts["filter"]["terms"]["video"]
        kept = parts["must_not"]["terms"]["saved_us"] if "must_not" in parts else []
        for key, document in self.visible.items():
            if document["video"] in gone and document["saved_us"] not in kept:
                del self.written[key]
        return {"failures": []}

    def search(self, body):
        if "aggs" in body:
            times = {}
            for document in self.visible.values():
                times.setdefault(document["video"], []).append(float(document["saved_us"]))
            buckets = [
                {"key": {"video": video}, "doc_count": len(some), "oldest": {"value": min(some)}}
                for video, some in times.items()
            ]
            return {"aggregations": {"videos": {"buckets": buckets}}}
        if self.kind == "dense_vector":
            knn = body["knn"]
            vector = knn["query_vector"]
            assert knn["k"] <= knn["num_candidates"] <= 10_000
        else:
            knn = body["query"]["knn"]["vector"]
            vector = knn["vector"]
        allowed = knn["filter"]["bool"]
        among = [video for part in allowed.get("should", ()) for video in part["terms"]["video"]]
        hits = [
            {"_id": key, "_score": (1 + np.dot(document["vector"], vector)) / 2}
            for key, document in self.visible.items()
            if document["video"] not in allowed["must_not"]["terms"]["video"]
            and (document["video"] in among or not among)
        ]
        hits.sort(key=lambda hit: -hit["_score"])
        return {"hits": {"hits": hits[: min(knn["k"], body["size"])]}}
