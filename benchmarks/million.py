"""Queries on a million clips: python -m benchmarks.million DATA WORK

Run nothing else meanwhile. The store is made once, in WORK, and takes about 3 GB.
"""

import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks import stock_query
from benchmarks.large_store import write_large_store
from benchmarks.measure import measure
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.store.clips import read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors import Match
from gtpsearch.indexer.vectors.base import VectorIndex
from gtpsearch.query import Filters, Searcher
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.ranking.inquiry import Inquiry
from gtpsearch.query.ranking.ranker import page_of
from gtpsearch.query.request import MAX_RESULTS, SearchRequest
from scripts.footage import play, write_video
from scripts.servers import GTPSEARCH

SENTENCES = 50
COLD_RUNS = 5

_CPU_OF_SEARCHES = """
import statistics, sys, time
from gtpsearch.query import Searcher
searcher, costs = Searcher(sys.argv[1]), []
for text in sys.argv[2:]:
    started = time.process_time()
    searcher.search(text, all=True)
    costs.append(1000 * (time.process_time() - started))
print(statistics.median(costs))
"""


class ExactIndex(VectorIndex):
    """Every clip's cosine to each of some vectors, straight from the store."""

    def __init__(self, store: Store, vectors: Sequence[Floats], numbers: Sequence[int]) -> None:
        super().__init__(store)
        self._matches: dict[bytes, list[Match]] = {vector.tobytes(): [] for vector in vectors}
        columns = np.stack(vectors, 1)
        for video, features in read_features(store, numbers):
            cosines = widened(features.rows) @ columns
            best = zip(
                features.clips[cosines.argmax(0)].tolist(), cosines.max(0).tolist(), strict=True
            )
            for matches, (clip, cosine) in zip(self._matches.values(), best, strict=False):
                matches.append(Match(video, clip, cosine))

    def search(self, vector: Floats, count: int, among: Sequence[int] | None = None) -> list[Match]:
        """Always as many as a search may ever ask for."""
        return sorted(self._matches[vector.tobytes()], key=lambda m: -m.cosine)[:MAX_RESULTS]

    def _update(self, *, thorough: bool) -> None:
        pass


def timed(function: Callable[[str], object], text: str) -> float:
    started = time.perf_counter()
    function(text)
    return 1000 * (time.perf_counter() - started)


def warm(folder: Path, texts: Sequence[str], out: Path) -> dict[str, set[str]]:
    """Each sentence is new, and each thumbnail is cut afresh. The two sides take turns."""
    found = {}
    shutil.rmtree(out, ignore_errors=True)
    for path in (folder / DATABASE_NAME, *folder.glob("vectors-*/*")):
        fingerprint(path)  # Warm means in the page cache, as the stock side's weights are.
    with Searcher(folder) as searcher:

        def ours(text: str) -> None:
            results = searcher.search(text, all=True)
            fresh = out / uuid.uuid4().hex
            thumbnails = {searcher.render(result, out=fresh) for result in results}
            assert len(thumbnails) == 10
            found[text] = {result.id for result in results}

        stock = stock_query.load()
        pairs = [(timed(stock, text), timed(ours, text)) for text in texts][-SENTENCES:]
    theirs, mine = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"Warm, medians: stock {theirs:.0f} ms; ours {mine:.0f} ms; {mine / theirs:.2f}x")
    return found


def overlap(folder: Path, found: dict[str, set[str]], under: Path) -> None:
    wanted = {text: RequestEmbedding(as_english(one)) for text, one in embed_cached(found).items()}
    directions = [one.direction for one in wanted.values() if one.direction is not None]
    with Store(folder) as store:
        paths = store.paths_of(store.videos(store.numbers()).values())
        numbers = [number for number, path in paths.items() if under in path.parents]
        exact, shares = ExactIndex(store, directions, numbers), []
        for text, embedding in wanted.items():
            request = SearchRequest(text, all=True)
            best = page_of(Inquiry(store, lambda: exact, request, embedding))
            shares.append(len(found[text] & {entry.video.id for entry in best}) / 10)
    print(
        f"Top ten shared with exact search over {len(numbers):,} videos: "
        f"mean {np.mean(shares):.3f}, least {min(shares)}"
    )


def filtered(folder: Path, texts: Sequence[str], under: Path) -> None:
    found = {}
    with Searcher(folder) as searcher:

        def search(text: str) -> None:
            results = searcher.search(text, filters=Filters(folder=under), all=True)
            found[text] = {result.id for result in results}

        times = [timed(search, text) for text in texts]
    print(f"Only {under.relative_to(folder)}, not rendered: {statistics.median(times):.0f} ms")
    overlap(folder, found, under)


def busy(folder: Path, texts: Sequence[str]) -> None:
    """The processor time of a search while other programs want every core, against one thread."""
    cores, others = os.sched_getaffinity(0), [sys.executable, "-c", "while True: pass"]
    command = [sys.executable, "-c", _CPU_OF_SEARCHES, str(folder), *texts]
    alone = float(subprocess.check_output(["taskset", "-c", str(min(cores)), *command]))
    spinners = [subprocess.Popen(others) for _ in range(2 * len(cores))]
    try:
        crowded = float(subprocess.check_output(command))
    finally:
        for spinner in spinners:
            spinner.kill()
    print(f"CPU of a search: one core {alone:.0f} ms; busy {crowded:.0f}; {crowded / alone:.2f}x")


def cold(folder: Path, texts: Sequence[str]) -> None:
    """New processes, with the files in the system's cache. Memory is watched in a run apart."""
    for package in ("gtp", "indexer", "query", "integrations"):  # As pip has done for theirs.
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    sides = ([sys.executable, stock_query.__file__], [GTPSEARCH, "query", "--store", folder])
    runs = [[measure(*side, text, every_seconds=60).seconds for side in sides] for text in texts]
    theirs, mine = (statistics.median(side) for side in zip(*runs, strict=True))
    print(f"Cold, medians: stock {theirs:.2f} s; ours {mine:.2f} s; {mine / theirs:.2f}x")
    for k in (10, 1000):
        cost = measure(*sides[1], texts[0], "--all", "-k", k, every_seconds=0.05)
        print(f"  Peak memory with -k {k}: {cost.gigabytes:.2f} GB")


def growth(folder: Path, data: Path, work: Path) -> None:
    before = {path: path.stat().st_mtime_ns for path in folder.glob("vectors-*/*")}
    video = write_video(work / "one-more.mp4", play(data / "clips/dog.mp4", 8))
    cost = measure(GTPSEARCH, "index", video, "--store", folder)
    kept = sum(path.exists() and path.stat().st_mtime_ns == ns for path, ns in before.items())
    print(f"Adding one video: {cost}; {kept} of {len(before)} segments untouched")
    print(f"  Again, unchanged: {measure(GTPSEARCH, 'index', video, '--store', folder)}")
    measure(GTPSEARCH, "prune", video, "--store", folder)


def main(data: Path, work: Path) -> None:
    folder = work / "million"
    if not folder.exists():
        write_large_store(folder, data, 1_000_000)
        build = measure(GTPSEARCH, "index", "--vectors", "faiss", "--store", folder)
        print(f"Building the vector index: {build}")
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    texts = list(dict.fromkeys(json.loads(line)["query"] for line in lines))
    overlap(folder, warm(folder, texts[: SENTENCES + 5], work / "thumbnails"), folder)
    for part in ("videos/3/7", "videos/3"):  # A hundredth and a tenth.
        filtered(folder, texts[:SENTENCES], folder / part)
    busy(folder, texts[:25])
    cold(folder, texts[-COLD_RUNS:])
    growth(folder, data, work)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
