"""One page's home folder and servers. A server is started only if an example names it."""

import json
import os
import sys
import threading
from contextlib import ExitStack
from functools import cached_property, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import s3fs
from huggingface_hub import constants

from gtpsearch.gtp.files import fingerprint
from scripts.cluster import BUCKET, free_ports
from tests.borrowed_server import borrowed_server


class World(ExitStack):
    """`fixture` gives a pytest fixture by its name."""

    def __init__(self, home, fixture):
        super().__init__()
        self.home, self._fixture, self.outputs = home, fixture, []
        self.site_port = self._start_site()
        self.serve_port, self.proxy_port = free_ports(2)
        self.site = f"http://127.0.0.1:{self.site_port}"
        ports = (self.site_port, self.serve_port, self.proxy_port)
        self.origins = {f"http://127.0.0.1:{port}" for port in ports}
        (home / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        self.environment = {
            "HOME": str(home),
            "PWD": str(home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "BROWSER": "true",
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "HF_ASSETS_CACHE": constants.HF_ASSETS_CACHE,
            "HF_HUB_OFFLINE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            # A request for any other host ends at our own site, which has no such file.
            **dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), self.site),
            "no_proxy": "127.0.0.1",
        }

    @cached_property
    def search_server(self):
        """With an index `media`, apart from the one that other tests keep on the same server."""
        url = self.enter_context(borrowed_server(self._fixture("server"), {}))
        client = self.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))
        file = {"path": f"s3://{BUCKET}/2024/trials.mp4", "url": f"{self.site}/a.mp4"}
        document = {"title": "Sheepdog trials, and a tabby cat", "file": file}
        client.put("/media/_doc/1?refresh", json=document).raise_for_status()
        self.origins.add(url)
        return url

    @cached_property
    def database(self):
        url = self._fixture("database")
        self.origins.add(url.rpartition("/")[0])
        return url

    @cached_property
    def bucket(self):
        """It keeps its name. The environment leads to the test's own S3 server."""
        settings = self._fixture("storage").environment
        self.environment |= settings
        files = s3fs.S3FileSystem(endpoint_url=settings["AWS_ENDPOINT_URL"])
        files.pipe(f"{BUCKET}/archive/a.mp4", (self.home / "site/a.mp4").read_bytes())
        self.origins.add(url := f"s3://{BUCKET}")
        return url

    @property
    def video_id(self):
        return fingerprint(self.home / "holiday.mp4")

    @property
    def export_id(self):
        """From the latest answer about an export."""
        return json.loads(next(text for text in self.outputs[::-1] if '"state"' in text))["id"]

    def _start_site(self):
        handler = partial(SimpleHTTPRequestHandler, directory=self.home / "site")
        site = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        self.callback(site.shutdown)
        return site.server_port
