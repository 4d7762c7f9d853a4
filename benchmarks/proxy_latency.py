"""What the proxy adds to a search with ten hits: python -m benchmarks.proxy_latency DATA WORK

The hits are the first ten videos of DATA/activitynet, on a real OpenSearch. Every search has a
sentence of its own, so none is cached. Each client sends its next search when the last returns.
"""

import itertools
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.indexer import index
from scripts.opensearch import opensearch
from scripts.servers import listening

SECONDS, HITS = 15, 10
CLIENTS = (1, 2, 4, 8, 16, 64)
_BROWSER_CONNECTIONS = 6


@dataclass(frozen=True)
class Run:
    """For each search: its time, its hits with a thumbnail, and the time until all were fetched."""

    milliseconds: np.ndarray
    thumbnails: np.ndarray
    page_milliseconds: np.ndarray
    seconds: float


def measure(
    url: str, texts: Iterator[str], clients: int, seconds: float = SECONDS, *, fetch: bool = False
) -> Run:
    """With `fetch`, a hit counts only once its poster and its video have arrived."""

    def searches(client: httpx.Client) -> list[tuple[float, int, float]]:
        rows = []
        with client, ThreadPoolExecutor(_BROWSER_CONNECTIONS) as browser:
            while (sent := time.perf_counter()) < started + seconds:
                should = {"match": {"title": next(texts)}}
                query = {"bool": {"must": {"match_all": {}}, "should": should}}
                hits = client.post("/media/_search", json={"query": query}).json()["hits"]["hits"]
                assert len(hits) == HITS
                answered, keys = time.perf_counter(), [hit["gtp"] for hit in hits if "gtp" in hit]
                count = len(keys)
                if fetch:
                    urls = [key[name] for name in ("poster", "url") for key in keys]
                    came = [response.is_success for response in browser.map(client.get, urls)]
                    count = int(np.reshape(came, (2, -1)).all(0).sum())
                rows.append((1000 * (answered - sent), count, 1000 * (time.perf_counter() - sent)))
        return rows

    connections = [httpx.Client(base_url=url, timeout=60, verify=False) for _ in range(clients)]
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        times, counts, pages = np.concatenate(list(threads.map(searches, connections))).T
    return Run(times, counts, pages, time.perf_counter() - started)


def table(title: str, server: str, proxy: str, texts: Iterator[str], counts: Sequence[int]) -> None:
    print(f"\n{title}\nclients  added median  added 95th  all enriched  thumbnails/s  of the best")
    rows = []
    for clients in counts:
        direct, run = measure(server, texts, clients, 3), measure(proxy, texts, clients)
        added = np.subtract(*(np.percentile(one.milliseconds, [50, 95]) for one in (run, direct)))
        share, rate = (run.thumbnails == HITS).mean(), run.thumbnails.sum() / run.seconds
        rows.append((clients, *added, share, rate))
    best = max(row[-1] for row in rows)
    for clients, median, tail, share, rate in rows:
        times = f"{median:11.1f} ms{tail:9.1f} ms"
        print(f"{clients:7}{times}{share:14.1%}{rate:14.0f}{rate / best:13.2f}")


def browsing(proxy: str, texts: Iterator[str]) -> None:
    print("\nDeferred, with every poster and video fetched")
    print("clients  search median  page median  served  thumbnails/s")
    for clients in (1, 4, 16):
        run = measure(proxy, texts, clients, fetch=True)
        search, page = np.median(run.milliseconds), np.median(run.page_milliseconds)
        share, rate = run.thumbnails.mean() / HITS, run.thumbnails.sum() / run.seconds
        print(f"{clients:7}{search:12.0f} ms{page:10.0f} ms{share:8.0%}{rate:14.0f}")


@contextmanager
def busy_cores() -> Iterator[None]:
    """Two other programs spin on each."""
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(2 * usable_cores())]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main(data: Path, work: Path) -> None:
    videos = sorted((data / "activitynet/videos").absolute().iterdir())[:HITS]
    index(videos, store=work)
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    sentences = list(dict.fromkeys(json.loads(line)["query"] for line in lines))
    texts = map("{} {}".format, itertools.cycle(sentences), itertools.count())

    with opensearch() as server:
        for video in videos:
            document = {"title": video.stem, "path": str(video)}
            httpx.post(f"{server}/media/_doc?refresh", json=document, timeout=60).raise_for_status()
        measure(server, texts, 4, 40)
        options = ["--upstream", server, "--video-field", "path", "--store", work]
        with listening("proxy", *options) as (proxy, _):
            measure(proxy, texts, 1, 2)
            table("Picked in the search", server, proxy, texts, CLIENTS)
            with busy_cores():
                table("The same, on busy cores", server, proxy, texts, (1, 4, 16))
        with listening("proxy", *options, "--defer") as (proxy, _):
            measure(proxy, texts, 1, 2)
            table("Deferred", server, proxy, texts, (1, 16))
            browsing(proxy, texts)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
