"""What the proxy adds to a search with ten hits: python -m benchmarks.proxy_latency DATA WORK

The hits are the first ten videos of DATA/activitynet, on a real OpenSearch. Every search has a
sentence of its own, so none is cached. Each client sends its next search when the last returns.
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from gtpsearch.gtp.backbone.embedders import SentenceEmbedder
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.indexer import index
from scripts.opensearch import opensearch
from scripts.servers import listening

SEARCHES = 160


def measure(url: str, texts: Sequence[str], clients: int) -> tuple[np.ndarray, float, float]:
    """Milliseconds for each search, the share that got thumbnails, and searches a second."""
    with httpx.Client(base_url=url, timeout=60) as client, ThreadPoolExecutor(clients) as threads:

        def search(text: str) -> tuple[float, bool]:
            query = {"bool": {"must": {"match_all": {}}, "should": {"match": {"title": text}}}}
            started = time.perf_counter()
            hits = client.post("/media/_search", json={"query": query}).json()["hits"]["hits"]
            assert len(hits) == 10
            return 1000 * (time.perf_counter() - started), all("gtp" in hit for hit in hits)

        started = time.perf_counter()
        times, enriched = np.array(list(threads.map(search, texts))).T
        return times, float(enriched.mean()), len(texts) / (time.perf_counter() - started)


def embedding_times(texts: Sequence[str]) -> Iterator[float]:
    embedder = SentenceEmbedder(backbone_files(), "cpu")
    for text in texts:
        started = time.perf_counter()
        embedder.embed([text])
        yield 1000 * (time.perf_counter() - started)


def main(data: Path, work: Path) -> None:
    videos = sorted((data / "activitynet/videos").absolute().iterdir())[:10]
    index(videos, store=work)
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    texts = list(dict.fromkeys(json.loads(line)["query"] for line in lines))
    warm, one, many = (texts[n * SEARCHES : (n + 1) * SEARCHES] for n in range(3))

    with opensearch() as server:
        for video in videos:
            document = {"title": video.stem, "path": str(video)}
            httpx.post(f"{server}/media/_doc?refresh", json=document, timeout=60).raise_for_status()
        measure(server, warm * 10, 4)
        options = ["--upstream", server, "--video-field", "path", "--store", work]
        with listening("proxy", *options) as (proxy, _):
            measure(proxy, warm[:20], 1)
            print("clients  added median  added 95th  with thumbnails  searches/s")
            added = {}
            for clients, some in ((1, one), (16, many)):
                direct, _, _ = measure(server, some, clients)
                times, share, rate = measure(proxy, some, clients)
                added[clients] = np.percentile(times, [50, 95]) - np.percentile(direct, [50, 95])
                median, tail = added[clients]
                print(f"{clients:7}{median:11.0f} ms{tail:9.0f} ms{share:17.0%}{rate:12.1f}")
        embedding = float(np.median(list(embedding_times(one))))
    other = added[1][0] - embedding
    print(f"Embedding the sentence: {embedding:.0f} ms")
    print(f"All else: {other:.0f} ms, or {other / embedding:.2f} times that")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
