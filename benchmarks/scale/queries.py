"""Queries on one and ten million clips: python -m benchmarks.scale.queries DATA MATERIAL WORK

Run nothing else meanwhile. The stores are made once, in WORK, and take about 23 GB. Name some of
the `PARTS` after WORK to run only those.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import stock_query
from benchmarks.fitting.material import json_lines
from benchmarks.measure import Cost, measure
from benchmarks.scale.overlap import Case, overlap
from benchmarks.scale.pictures import real_videos
from benchmarks.scale.store import write_large_store
from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.runtimes.on_numpy import Halves, widened
from gtpsearch.query import Filters, Searcher
from gtpsearch.query.embedder import RequestEmbedding
from scripts.servers import GTPSEARCH

SIZES = {"million": 10**6, "ten-million": 10**7}
PARTS = ("overlap", "warm", "memory", "busy", "cold")
SENTENCES = 50
COLD_RUNS = 5
UNWANTED = ("people", "text on the screen", "a cartoon", "indoors", "a car")

_ONE_HELD_OUT_IN = 150
_SYNC = """
import sys
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import open_vector_index
with open_writer(sys.argv[1]) as writer:
    open_vector_index(writer.store).sync()
"""
_MEMORY = """
import psutil, sys
from gtpsearch.query import Searcher
searcher = Searcher(sys.argv[1])
for text in sys.argv[2:]:
    for result in searcher.search(text, all=True):
        searcher.render(result)
maps = psutil.Process().memory_maps()
print(*(sum(one.pss for one in maps if name in one.path) / 1e9 for name in ("", "vectors-", ".db")))
"""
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


def split(videos: Sequence[Halves]) -> tuple[Halves, Halves]:
    """The pictures for the stores, and one of each source that is held out to search by."""
    kept = [rows for number, rows in enumerate(videos) if number % _ONE_HELD_OUT_IN]
    return np.concatenate(kept), np.stack([rows[0] for rows in videos[::_ONE_HELD_OUT_IN]])


def sync(folder: Path, every_seconds: float = 2) -> Cost:
    return measure(sys.executable, "-c", _SYNC, folder, every_seconds=every_seconds)


def prepare(folder: Path, data: Path, real: Halves, clips: int) -> None:
    if not folder.exists():
        write_large_store(folder, data, real, clips)
    if not any(folder.glob("vectors-*/*")):
        print(f"Building its vector index: {sync(folder)}")
    sizes = [path.stat().st_size for path in folder.glob("vectors-*/*")]
    print(f"{folder.name}: {sum(sizes) / clips:.1f} bytes for each clip, in {len(sizes)} files")


def cases_of(texts: Sequence[str], words: Sequence[str], pictures: Halves) -> dict[str, Case]:
    embedded = {t: as_english(one) for t, one in embed_cached([*texts, *words, *UNWANTED]).items()}
    sentences = [RequestEmbedding(embedded[text]) for text in texts]
    without = [
        RequestEmbedding(embedded[text], unwanted=[Probe.of(embedded[_unwanted(number)])])
        for number, text in enumerate(texts[:SENTENCES])
    ]
    return {
        "sentences": Case(sentences),
        "words": Case([RequestEmbedding(embedded[word]) for word in words]),
        "pictures": Case([RequestEmbedding(picture=row) for row in widened(pictures)]),
        "sentences, with a --not": Case(without),
        "sentences, in half": Case(sentences[:SENTENCES], "videos/1"),
        "sentences, in a hundredth": Case(sentences[:SENTENCES], "videos/1/3/7"),
    }


def _unwanted(number: int) -> str:
    return UNWANTED[number % len(UNWANTED)]


def in_turn(sides: Mapping[str, Callable[[str], object]], texts: Sequence[str]) -> dict[str, float]:
    """Each side's median milliseconds, after a few to warm up."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for text in texts[: SENTENCES + 5]:
        for name, side in sides.items():
            started = time.perf_counter()
            side(text)
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(some[-SENTENCES:]) for name, some in times.items()}


def warm(folders: Sequence[Path], texts: Sequence[str], out: Path) -> None:
    """Each sentence is new, as is each `--not`, and each thumbnail is cut afresh."""

    def search(searcher: Searcher, options: Mapping[str, Any], text: str) -> None:
        searcher.embedder._sentences.clear()
        unwanted = {"not_": _unwanted(texts.index(text))} if "not_" in options else {}
        results = searcher.search(text, all=True, **{**options, **unwanted})
        fresh = out / uuid.uuid4().hex
        assert len({searcher.render(result, out=fresh) for result in results}) == 10

    shutil.rmtree(out, ignore_errors=True)
    sides: dict[str, Callable[[str], object]] = {"stock": stock_query.load()}
    for folder in folders:
        searcher = Searcher(folder)
        kinds: dict[str, dict[str, Any]] = {
            "plain": {},
            "one --not": {"not_": ""},
            "half": {"filters": Filters(folder=folder / "videos/1")},
            "a hundredth": {"filters": Filters(folder=folder / "videos/1/3/7")},
        }
        sides |= {f"{folder.name}, {k}": partial(search, searcher, o) for k, o in kinds.items()}
    for title in ("First time, with some of the store on disk", "Warm, with the same sentences"):
        print(title)
        times = in_turn(sides, texts)
        for name, milliseconds in times.items():
            ratio = milliseconds / times[f"{folders[0].name}, plain"]
            print(f"  {name}: {milliseconds:.0f} ms, {ratio:.2f}x", flush=True)


def memory(folder: Path, texts: Sequence[str]) -> None:
    printed = subprocess.check_output([sys.executable, "-c", _MEMORY, folder, *texts])
    whole, index, database = map(float, printed.split())
    print(f"Memory after {len(texts)} searches in {folder.name}: {whole:.2f} GB")
    print(f"  Of that, mapped from the index {index:.2f}, and from the database {database:.2f}")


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
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    sides = ([sys.executable, stock_query.__file__], [GTPSEARCH, "query", "--store", folder])
    runs = [[measure(*side, text, every_seconds=60).seconds for side in sides] for text in texts]
    theirs, mine = (statistics.median(side) for side in zip(*runs, strict=True))
    print(f"Cold, medians: stock {theirs:.2f} s; ours {mine:.2f} s; {mine / theirs:.2f}x")
    for k in (10, 1000):
        cost = measure(*sides[1], texts[0], "--all", "-k", k, every_seconds=0.05)
        print(f"  Peak memory with -k {k}: {cost.gigabytes:.2f} GB")


def main(data: Path, material: Path, work: Path, parts: Sequence[str]) -> None:
    real, pictures = split(real_videos(data, material))
    folders = [work / name for name in SIZES]
    for folder, clips in zip(folders, SIZES.values(), strict=True):
        prepare(folder, data, real, clips)
    texts = list(dict.fromkeys(line["query"] for line in json_lines(data / "msrvtt/queries.jsonl")))
    words = (data / "msrvtt/words.txt").read_text(encoding="utf-8").split()
    for folder in folders if "overlap" in parts else ():
        overlap(folder, cases_of(texts[:200], words, pictures))
    if "warm" in parts:
        warm(folders, texts, work / "thumbnails")
    for folder in folders if "memory" in parts else ():
        memory(folder, texts[:300])
    if "busy" in parts:
        busy(folders[0], texts[:25])
    for folder in folders if "cold" in parts else ():
        cold(folder, texts[-COLD_RUNS:])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:] or PARTS)
