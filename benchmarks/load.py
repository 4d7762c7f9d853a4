"""The server under load: python -m benchmarks.load DATA STORE

Each client searches with a new sentence, fetches all twelve thumbnails, and never pauses.
Run nothing else meanwhile.
"""

import json
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil

from scripts.servers import listening

SEARCHES = {1: 60, 16: 160}
ROUNDS = 3


def one_search(client: httpx.Client, text: str) -> tuple[float, float, int]:
    """Milliseconds to the answer and to the last thumbnail, and how many requests failed."""
    started = time.perf_counter()
    answer = client.get("/api/v1/search", params={"query": text, "k": 12, "all": True})
    answered = time.perf_counter()
    results = answer.json().get("results", [])
    replies = [answer, *(client.get(result["urls"]["mp4"]) for result in results)]
    failed = sum(not reply.is_success for reply in replies) + (len(results) != 12)
    return 1000 * (answered - started), 1000 * (time.perf_counter() - started), failed


def sentences(data: Path) -> Iterator[str]:
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    return iter(dict.fromkeys(json.loads(line)["query"] for line in lines))


def main(data: Path, store: Path) -> None:
    texts = sentences(data)
    with (
        listening("serve", "--store", store) as (url, _),
        httpx.Client(base_url=url, timeout=60) as client,
    ):
        (server,) = psutil.Process().children()
        for clients in (1, *[16] * ROUNDS):
            some = [next(texts) for _ in range(SEARCHES[clients])]
            started = time.perf_counter()
            with ThreadPoolExecutor(clients) as threads:
                rows = np.array(list(threads.map(lambda text: one_search(client, text), some)))
            rate = len(some) / (time.perf_counter() - started)
            answer, whole = np.percentile(rows[:, :2], [50, 95], axis=0).T.round()
            print(
                f"{clients} clients: {rate:.1f} searches/s; median and p95 {answer} ms, "
                f"with thumbnails {whole} ms; {rows[:, 2].sum():.0f} errors; "
                f"{server.memory_info().rss / 1e9:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
