"""Find known scenes in real video files: python -m benchmarks.scenes DATA WORK

1. Each of the six clips in DATA/clips should come first for a plain sentence about it.
2. A reel of 8 s of each should give each sentence its own scene, in the rendered file too.
3. So should an hour of MSR-VTT footage with the six scenes inside, off the clip grid.

Videos and stores are kept in WORK, so a second run only repeats the queries.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.gtp.training.metrics import moment_f1, right_clips
from gtpsearch.indexer import index
from gtpsearch.query import Result, Searcher, Summary
from scripts.footage import FPS, play, write_video

SENTENCES = {
    "bottles": "plastic water bottles on a table",
    "cars": "a car drives through a parking lot",
    "cockatoo": "a white parrot looks into the camera",
    "coffee": "someone pours coffee into a blue mug",
    "dog": "a woman plays with her dog",
    "football": "a man juggles a football in a park",
}
# The hour's other footage has a car in a parking lot too, so only this tells the two apart.
CARS_FROM_ABOVE = "a car seen from above on grey asphalt"
SCENE_SECONDS = 8
HOUR_FPS = 4
HOUR_STARTS = dict(zip(SENTENCES, (300.5, 903.25, 1500, 2101.5, 2702.75, 3400.25), strict=True))


def hour(data: Path) -> Iterator[Image.Image]:
    lines = (data / "msrvtt/captions.jsonl").read_text(encoding="utf-8").splitlines()
    rows = sorted(map(json.loads, lines), key=lambda row: row["split"] != "val")
    other = (p for row in rows for p in play(data / "msrvtt" / row["video"], 30, HOUR_FPS))
    now = 0.0
    for name, start in HOUR_STARTS.items():
        yield from itertools.islice(other, round((start - now) * HOUR_FPS))
        yield from play(data / f"clips/{name}.mp4", SCENE_SECONDS, HOUR_FPS)
        now = start + SCENE_SECONDS
    yield from itertools.islice(other, round((3600 - now) * HOUR_FPS))


def f1(result: Result, start: float) -> float:
    picks = [int(clip.start // CLIP_SECONDS) for clip in result.clips]
    return moment_f1(picks, right_clips(start, start + SCENE_SECONDS, result.duration))


def small_frames(path: Path) -> np.ndarray:
    with av.open(path) as container:
        frames = container.decode(video=0)
        return np.stack([f.to_ndarray(width=32, height=18, format="rgb24") for f in frames])


def pixel_error(result: Result | Summary, thumbnail: Path) -> float:
    """The largest mean difference of a frame from the listed one, out of 255."""
    listed = np.concatenate(
        [np.arange(round(s.start * FPS), round(s.end * FPS)) for s in result.spans]
    )
    difference = small_frames(Path(str(result.path)))[listed].astype(int) - small_frames(thumbnail)
    return float(np.abs(difference).mean((1, 2, 3)).max())


def write_reel(data: Path, work: Path) -> Path:
    if not (reel := work / "reel.mp4").exists():
        scenes = (play(data / f"clips/{name}.mp4", SCENE_SECONDS) for name in SENTENCES)
        write_video(reel, itertools.chain(*scenes))
    return reel


def main(data: Path, work: Path) -> None:
    reel, long = write_reel(data, work), work / "hour.mp4"
    if not long.exists():
        write_video(long, hour(data), HOUR_FPS)
    index(data / "clips", store=work / "clips")
    index([reel, long], store=work / "joined")

    print(f"{'scene':10}{'first result':15}{'reel F1':9}{'pixel error':13}hour F1")
    with Searcher(work / "clips") as clips, Searcher(work / "joined") as joined:
        for place, (name, sentence) in enumerate(SENTENCES.items()):
            first = next((result.path.name for result in clips.search(sentence)), "no match")
            (in_reel,), (in_hour,) = (joined.search(sentence, video=v) for v in (reel, long))
            error = pixel_error(in_reel, joined.render(in_reel, out=work / "thumbnails"))
            print(
                f"{name:10}{first:15}{f1(in_reel, place * SCENE_SECONDS):<9.2f}{error:<13.1f}"
                f"{f1(in_hour, HOUR_STARTS[name]):.2f}"
            )
        (in_hour,) = joined.search(CARS_FROM_ABOVE, video=long)
        print(f"{CARS_FROM_ABOVE:47}{f1(in_hour, HOUR_STARTS['cars']):.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
