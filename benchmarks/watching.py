"""`serve --watch`: python -m benchmarks.watching DATA WORK

How soon a new file is found, what waiting costs, and how quick searches are beside indexing.
"""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.large_footage import FULL_HD, write_large
from benchmarks.measure import gigabytes_held
from scripts.servers import listening

IDLE_SECONDS = 30
SEARCHES = 30
VIDEOS = 24


def wait_until(condition: Callable[[], object]) -> float:
    started = time.monotonic()
    while not condition():
        time.sleep(0.25)
    return time.monotonic() - started


def median_ms(api: httpx.Client, texts: Iterator[str]) -> float:
    """Each sentence is new to the server, and gets ten results."""
    times = []
    for _ in range(SEARCHES):
        answer = api.get("search", params={"query": next(texts), "all": True, "k": 10})
        times.append(answer.raise_for_status().elapsed.total_seconds())
        time.sleep(0.2)
    return 1000 * statistics.median(times)


def main(data: Path, work: Path) -> None:
    long = write_large(work / "1080p.mp4", data / "clips", FULL_HD, 1200)
    shutil.rmtree(work := work / "watching", ignore_errors=True)
    (library := work / "library").mkdir(parents=True)
    for video in sorted((data / "msrvtt/videos").iterdir())[:VIDEOS]:
        shutil.copy(video, library)
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    texts, clips = (json.loads(line)["query"] for line in lines), (data / "clips").glob("*.mp4")

    def status() -> dict[str, Any]:
        return dict(api.get("status").json())

    def is_idle() -> bool:
        return not status()["indexing"]

    def is_in_pass(name: str) -> bool:
        now = status()["progress"]
        return bool(now and now["done"] and now["quick"] == (name == "quick"))

    def is_found(clip: Path) -> bool:
        results = api.get("search", params={"query": clip.stem}).json()["results"]
        return any(result["name"] == clip.name for result in results)

    def seconds_to_find(clip: Path) -> str:
        shutil.copy(clip, library)
        before = status()["videos"]
        seconds = wait_until(lambda: status()["videos"] != before and is_found(clip))
        return f"{clip.name} {seconds:.1f} s"

    with listening("serve", "--store", work / "store", "--watch", library) as (url, _):
        api = httpx.Client(base_url=f"{url}/api/v1", timeout=60)
        (server,), ordered = psutil.Process().children(), sorted(clips)
        wait_until(lambda: status()["videos"] == VIDEOS and is_idle())
        print(f"Idle server: a search takes {median_ms(api, texts):.0f} ms")
        spent = sum(server.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        share = (sum(server.cpu_times()[:2]) - spent) / IDLE_SECONDS
        memory, children = gigabytes_held(server.pid), len(server.children())
        print(f"  {share:.2%} of a core, {memory:.2f} GB, {children} child processes")
        for clip in ordered[:3]:
            print(f"Found by an idle watcher: {seconds_to_find(clip)}", flush=True)
            wait_until(is_idle)
        (library / long.name).hardlink_to(long)
        for name in ("quick", "full"):
            wait_until(partial(is_in_pass, name))
            print(f"During the {name} pass: a search takes {median_ms(api, texts):.0f} ms")
        print(f"  {gigabytes_held(server.pid):.2f} GB")
        for clip in ordered[3:]:
            print(f"Found during the full pass: {seconds_to_find(clip)}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
