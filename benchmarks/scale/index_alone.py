"""The vector index without a search around it: python -m benchmarks.scale.index_alone DATA WORK

WORK has the stores of `queries`. It needs 14 GB more of disk, and as much memory.
"""

import mmap
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.fitting.material import json_lines
from benchmarks.fitting.searches import probes_of
from benchmarks.scale.queries import SENTENCES, SIZES, in_turn, sync
from benchmarks.scale.store import Mixer, add_video
from gtpsearch.gtp.runtimes.on_numpy import Floats, one_blas_thread
from gtpsearch.indexer.store.clips import read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors.faiss.index import FaissIndex
from gtpsearch.indexer.vectors.faiss.parts import Part
from gtpsearch.indexer.vectors.faiss.search import coded_hits
from gtpsearch.indexer.vectors.faiss.segment import Segment

COPIES = 10
VIDEOS_WANTED = 300


def parts_of(folder: Path) -> list[Part]:
    with Store(folder) as store, FaissIndex(store) as index:
        index.follow()
        return index._parts


def copied(parts: Sequence[Part], folder: Path) -> list[Part]:
    """Each copy is a file of its own, and stands for other videos."""
    last, copies = max(part.segment.videos["number"].max() for part in parts), list(parts)
    folder.mkdir(exist_ok=True)
    for copy in range(1, COPIES):
        for part in parts:
            (path := folder / f"{copy}-{part.segment.name}").write_bytes(part.segment.memory)
            with path.open("rb") as file:
                memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            segment = Segment.read(part.segment.name, memory, part.segment.quantiser)
            (videos := segment.videos.copy())["number"] += copy * last
            copies.append(Part(replace(segment, videos=videos), part.kept))
    return copies


def scans(work: Path, directions: dict[str, Floats]) -> None:
    def scan(parts: Sequence[Part], text: str) -> None:
        hits = coded_hits(parts, directions[text], VIDEOS_WANTED, everything)
        assert len(np.unique(hits.videos)) >= VIDEOS_WANTED

    sizes = [parts_of(work / name) for name in SIZES]
    sizes.append(copied(sizes[-1], work / "copies"))
    everything = np.ones(2 + max(p.segment.videos["number"].max() for p in sizes[-1]), bool)
    names = [f"{sum(part.size for part in some):,} codes in {len(some)} segments" for some in sizes]
    sides = {name: partial(scan, some) for name, some in zip(names, sizes, strict=True)}
    with one_blas_thread:
        for _ in range(2):  # The first brings the files into memory.
            times = in_turn(sides, list(directions))
    for name, milliseconds in times.items():
        print(f"Scanning {name}: {milliseconds:.1f} ms")
    shutil.rmtree(work / "copies")


def changes(folder: Path, proxy_video: Path) -> None:
    """To an hour-long video, as an indexer and then an open searcher catch up with it."""

    def timed(step: Callable[[], object]) -> str:
        started = time.perf_counter()
        step()
        return f"{1000 * (time.perf_counter() - started):.0f} ms"

    def save() -> None:
        features, _ = mixer.video(1800)
        add_video(writer, "one-more.mp4", features, features[:, :4].copy(), proxy_video)

    def remove() -> None:
        writer.forget([folder / "one-more.mp4"])
        writer.drop_unlinked()

    with open_writer(folder) as writer, Store(folder) as store:
        mixer = Mixer(
            np.concatenate([one.rows for _, one in read_features(store, range(1, 50))]), 0
        )
        indexer, searcher = FaissIndex(writer.store), FaissIndex(store)
        indexer.sync()
        print(f"{folder.name}: opening takes {timed(searcher.follow)}")
        before = set(folder.glob("vectors-*/*"))
        for name, change in (("Adding", save), ("Refining", save), ("Removing", remove)):
            print(f"  {name}: store {timed(change)}", end=", ")
            print(f"indexer {timed(indexer.sync)}, searcher {timed(searcher.follow)}")
        print(f"  {len(before & set(folder.glob('vectors-*/*')))} of {len(before)} files untouched")


def main(data: Path, work: Path) -> None:
    texts = [line["query"] for line in json_lines(data / "msrvtt/queries.jsonl")]
    texts = list(dict.fromkeys(texts))[: SENTENCES + 5]
    scans(work, {text: one.direction for text, one in zip(texts, probes_of(texts), strict=True)})
    for name in SIZES:
        print(f"{name}: a new process that finds the index up to date: {sync(work / name, 0.05)}")
        changes(work / name, work / "proxies/1800.mp4")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
