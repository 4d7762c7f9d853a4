import contextlib
import re
import threading
import zlib
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from gtpsearch.indexer.sources.web import client


class Site(ThreadingHTTPServer):
    """Serves a folder. It `lacks` any of "HEAD", "Range" and the headers that it would send.

    `rule(request)` may give another reply: a status, headers and a body.
    """

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.lacks, self.rule, self.asked = set(), lambda request: None, []
        self.closing, self.connections = threading.Event(), set()

    def handle_error(self, *_):
        """Clients hang up."""

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
        client._shared.cache_clear()  # Its open connections would still be served.

    def downloads(self):
        return [path for method, path, span in self.asked if method == "GET" and not span]

    def file(self, request):
        file = self.folder / unquote(urlsplit(request.path).path).lstrip("/")
        if request.command in self.lacks:
            return 403, {}, b""
        if not file.is_file():
            return 404, {}, b""
        body, time = file.read_bytes(), formatdate(file.stat().st_mtime, usegmt=True)
        headers = {"ETag": f'"{zlib.crc32(body)}"', "Last-Modified": time}
        if "Range" in self.lacks or "Range" not in request.headers:
            return 200, headers, body
        first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
        span = f"bytes {first}-{min(last, len(body) - 1)}/{len(body)}"
        return 206, headers | {"Content-Range": span}, body[first : last + 1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        site.asked.append((self.command, self.path, self.headers["Range"]))
        site.connections.add(self.client_address)
        status, headers, body = site.rule(self) or site.file(self)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if name not in site.lacks:
                self.send_header(name, value)
        if "Content-Length" in {*site.lacks, *headers}:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    site = Site(folder)
    threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield site
    finally:
        site.close()


@pytest.fixture
def site(library, monkeypatch):
    monkeypatch.setattr(client, "_PAUSES_SECONDS", (0, 0))
    with serving(library) as made:
        yield made


@pytest.fixture
def other_site(library):
    with serving(library) as made:
        yield made
