"""Search by picture, and with exclusions: python -m benchmarks.examples DATA

It searches all videos of DATA. The frame matching was chosen on MSR-VTT's training videos, so no
frame comes from those.
"""

import io
import json
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.captioned import SHOWN_FROM_CAPTIONS
from gtpsearch.gtp.files import cache_folder
from gtpsearch.gtp.text import read_json_lines
from gtpsearch.indexer import index
from gtpsearch.query import Searcher

TRIES = 200
EXCLUSIONS = (
    ("an animal", "dog"), ("a vehicle", "car"), ("a sport", "basketball"), ("a sport", "soccer"),
    ("music is played", "guitar"), ("a video game", "minecraft"), ("a child", "baby"),
    ("someone cooks", "bowl"), ("a performance", "stage"), ("outdoors", "water"),
)  # fmt: skip


def spoilt_frame(video: Path, random: np.random.Generator) -> tuple[float, bytes]:
    """Any frame, not only one that was embedded: 70 to 90% of each side, as a poor JPEG."""
    with av.open(video) as container:
        count = sum(packet.size > 0 for packet in container.demux(video=0))
    with av.open(video) as container:
        wanted = random.integers(count)
        frame = next(f for n, f in enumerate(container.decode(video=0)) if n == wanted)
        picture: Image.Image = frame.to_image()
    size = random.uniform(0.7, 0.9, 2) * picture.size
    corner = random.uniform(0, picture.size - size)
    picture.crop((*corner, *(corner + size))).save(content := io.BytesIO(), "jpeg", quality=40)
    return frame.time, content.getvalue()


def frames(searcher: Searcher, videos: Sequence[Path], name: str) -> None:
    random, outcomes, times = np.random.default_rng(0), [], []
    for place in random.integers(len(videos), size=TRIES):
        seconds, image = spoilt_frame(videos[place], random)
        started = time.perf_counter()
        results = searcher.search(image=image, k=1)
        times.append(time.perf_counter() - started)
        first = bool(results) and results[0].path.name == videos[place].name
        outcomes.append(
            (first, first and any(c.start <= seconds < c.end for c in results[0].clips))
        )
    video, moment = np.mean(outcomes, 0)
    print(f"{name}: its video is first for {video:.1%}; and its clip is picked, {moment:.1%}")
    print(f"  Seconds: median {np.median(times):.2f}, most {max(times[1:]):.2f}")


def exclusions(searcher: Searcher, captions: dict[str, list[str]]) -> None:
    def share(query: str, word: str, not_: Sequence[str]) -> float:
        results = searcher.search(query, not_=not_, all=True)
        texts = [captions.get(result.path.name, []) for result in results]
        named = [sum(bool(re.search(rf"\b{word}s?\b", text)) for text in one) for one in texts]
        return float(np.mean(np.array(named) >= SHOWN_FROM_CAPTIONS))

    shares = {f"{q}, not {w}": (share(q, w, []), share(q, w, [w])) for q, w in EXCLUSIONS}
    before, after = np.mean(list(shares.values()), 0)
    print(f"Of the top ten, {before:.0%} show the thing, and {after:.0%} with --not.")
    print(json.dumps(shares))


def main(data: Path) -> None:
    store = cache_folder() / "labelled"
    index([data / "msrvtt/videos", data / "activitynet/videos"], store=store)
    rows = read_json_lines(data / "msrvtt/captions.jsonl", dict)
    sets = {
        "MSR-VTT val": [data / "msrvtt" / row["video"] for row in rows if row["split"] == "val"],
        "ActivityNet": sorted((data / "activitynet/videos").iterdir()),
        "The six clips": sorted((data / "clips").glob("*.mp4")),
    }
    with tempfile.TemporaryDirectory() as work:
        index(sets["The six clips"], store=(copy := shutil.copytree(store, Path(work, "store"))))
        with Searcher(copy) as searcher:
            for name, videos in sets.items():
                frames(searcher, videos, name)
    with Searcher(store) as searcher:
        exclusions(searcher, {Path(row["video"]).name: row["captions"] for row in rows})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
