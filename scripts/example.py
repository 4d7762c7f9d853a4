"""The example results page, over a real OpenSearch. `scripts/demo-plugin` starts it."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from gtpsearch.integrations.http.defaults import PROXY_PORT
from scripts.opensearch import opensearch
from scripts.progress import showing_progress
from scripts.servers import listening

_PAGE = Path(__file__).parents[1] / "docs/example/index.html"
_SITE = "https://videos.example"
_DOCUMENTS = {
    "reel.mp4": ("Showreel", "A tabby cat, a cartoon rabbit, a rocket launch pad, a cup of coffee"),
    "bikes.mp4": ("City traffic", "Bicycles and cars in a street"),
    "carphone.mp4": ("On the road", "A man talks in a car"),
    "photos/astronaut.mp4": ("Portrait", "An astronaut beside a model of a rocket"),
    "": ("An article", "About a cat and a rocket. It has no video, so it stays plain."),
}


@contextmanager
def example(store: Path, corpus: Path, micromamba: str) -> Iterator[tuple[str, str]]:
    """Yields the URLs of the page and the search proxy. `store` holds the samples in `corpus`."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                _PAGE.read_bytes().replace(b"http://127.0.0.1:%d" % PROXY_PORT, proxy.encode())
            )

    with contextlib.ExitStack() as stack:
        site = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Page))
        page = f"http://127.0.0.1:{site.server_port}"
        cors = {"http.cors.enabled": "true", "http.cors.allow-origin": page}
        server = stack.enter_context(opensearch(micromamba, cors))
        english = {"analysis": {"analyzer": {"default": {"type": "english"}}}}
        httpx.put(f"{server}/media", json={"settings": english}, timeout=60).raise_for_status()
        for name, (title, description) in _DOCUMENTS.items():
            document = {"title": title, "description": description}
            document |= {"video": f"{_SITE}/{name}?v=3"} if name else {}
            httpx.post(f"{server}/media/_doc?refresh", json=document, timeout=60).raise_for_status()
        options = ["--video-field", "video", "--path-map", f"{_SITE}={corpus}", "--store", store]
        proxy, _ = stack.enter_context(
            listening("proxy", "--upstream", server, "--defer", *options)
        )
        threading.Thread(target=site.serve_forever, daemon=True).start()
        stack.callback(site.shutdown)
        yield page, proxy


def main(store: Path, corpus: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        with showing_progress(lambda: "Installing OpenSearch, and waiting for both to start"):
            page, proxy = stack.enter_context(example(store, corpus, "micromamba"))
        print(f"Open {page}/?q=a+rocket (the search proxy is {proxy}). Ctrl-C stops.", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
