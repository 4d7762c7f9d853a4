"""Cut detection against PySceneDetect: python -m benchmarks.cuts DATA KINETICS WORK

It needs `pip install scenedetect`, whose adaptive detector runs with its defaults. A transition is
found if a detection lies within 0.2 s of it, and more detections inside it cost nothing. A side's
cost is its processor time beyond bare decoding. Run nothing else meanwhile.
"""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import scenedetect  # type: ignore[import-not-found,import-untyped,unused-ignore]
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from benchmarks.edited import FPS, SEEDS, Footage, edit, footage, frames_of
from benchmarks.large_footage import FULL_HD, write_large
from gtpsearch.indexer.media.decode import open_video
from gtpsearch.indexer.media.shots.changes import Changes
from gtpsearch.indexer.media.shots.splitter import Shot, Splitter
from scripts.edits import flashed, moved, write_frames

TOLERANCE_SECONDS = 0.2

Gap = tuple[float, float]


def ours(path: Path) -> tuple[list[float], float]:
    """The middle of each transition, and the seconds of all that the pass does to find them."""
    spent, shots = 0.0, list[Shot]()

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            nonlocal spent
            started, answer = time.thread_time(), function(*arguments)
            spent += time.thread_time() - started
            return answer

        return run

    with open_video(path) as reader, patch.object(Changes, "to", timed(Changes.to)):
        splitter = Splitter(reader.previews_per_clip, lambda *_: None, shots.append)
        for clip in reader.clips():
            for pair in zip(clip.previews, clip.changes, strict=True):
                timed(splitter.add)(*pair)
        timed(splitter.finish)(clip.end_seconds)
    return [(a.end + b.start) / 2 for a, b in itertools.pairwise(shots)], spent


def theirs(path: Path) -> tuple[list[float], float]:
    started, video = time.process_time(), scenedetect.open_video(str(path))
    while video.read(decode=False):
        pass
    decoded = time.process_time()
    scenes = scenedetect.detect(str(path), scenedetect.AdaptiveDetector())
    return [start.seconds for start, _ in scenes[1:]], time.process_time() - 2 * decoded + started


def tally(found: Sequence[float], gaps: Sequence[Gap]) -> Counter[str]:
    near = np.array(
        [[a - TOLERANCE_SECONDS <= t <= b + TOLERANCE_SECONDS for t in found] for a, b in gaps]
    ).reshape(len(gaps), len(found))
    hits = int(near.any(1).sum())
    return Counter(found=hits, missed=len(gaps) - hits, false=len(found) - int(near.any(0).sum()))


def disturbed(some: Footage, work: Path) -> Iterator[tuple[str, Path]]:
    """Each clip with three flashes, with fast pans to and fro, and with a shake."""
    for seed, (name, file) in enumerate(some.files.items()):
        frames, random = frames_of(file)[: 7 * FPS], np.random.default_rng(seed)
        ticks = np.arange(len(frames))
        pans = (3 * np.sin(2 * np.pi * ticks / (2 * FPS))).clip(-1, 1) / 2 + 0.5  # In 0.2 s.
        shake = (0.5 + random.normal(0, 0.07, (len(frames), 2))).clip(0, 1)
        for kind in ("flashes", "fast pans", "shake"):
            if not (path := work / f"{name}-{kind}.mp4").exists():
                made = frames
                if kind == "flashes":
                    for first, strengths in (
                        (30, [0.9]),
                        (75, [0.6, 0.6]),
                        (120, [1, 0.7, 0.4, 0.2]),
                    ):
                        made = flashed(made, first, strengths)
                else:
                    places = shake.tolist() if kind == "shake" else [(pan, 0.5) for pan in pans]
                    made = moved(frames, places)
                write_frames(path, made, FPS)
            yield kind, path


def cases(data: Path, kinetics: Path, work: Path) -> Iterator[tuple[str, Path, list[Gap]]]:
    for some in footage(data, kinetics):
        for soft, seed in itertools.product((False, True), SEEDS):
            path, shots = edit(some, work, seed, soft=soft)
            gaps = [(a.end, b.start) for a, b in itertools.pairwise(shots)]
            yield "dissolves and fades" if soft else "hard cuts", path, gaps
        yield from (("unbroken", path, []) for path in some.files.values())
        yield from ((kind, path, []) for kind, path in disturbed(some, work))


def main(data: Path, kinetics: Path, work: Path) -> None:
    detectors = {"gtpsearch": ours, "PySceneDetect": theirs}
    counts: dict[tuple[str, str], Counter[str]] = {}
    costs = dict.fromkeys(detectors, 0.0)
    for kind, path, gaps in list(cases(data, kinetics, work)):
        for name, detect in detectors.items():
            found, seconds = detect(path)
            costs[name] += seconds
            for row in (kind, "total"):
                counts.setdefault((row, name), Counter()).update(tally(found, gaps))
    for (kind, name), count in sorted(counts.items()):
        f1 = 2 * count["found"] / max(1, count["found"] + count.total())
        print(f"{kind:20}{name:15}F1 {f1:.3f}  {dict(count)}")
    large = write_large(work / "1080p-tenth.mp4", data / "clips", FULL_HD, 60)
    for title, (mine, other) in {
        "All of those": costs.values(),
        "A minute of 1080p": (detect(large)[1] for detect in detectors.values()),
    }.items():
        print(f"{title}: {mine:.2f} s against {other:.2f} s, or {mine / other:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):  # As in Ray's workers.
        main(*map(Path, sys.argv[1:]))
