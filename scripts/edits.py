"""Join footage into an edit whose shots are known, for tests and benchmarks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple

import av
import numpy as np

from gtpsearch.indexer.media.pixels import Pixels


@dataclass(frozen=True)
class Take:
    """Its first `overlap` frames are mixed with the last of the take before."""

    subject: str
    frames: Sequence[Pixels]
    transition: Literal["cut", "dissolve", "fade"] = "cut"
    overlap: int = 0


class TrueShot(NamedTuple):
    """In seconds, and without its transitions."""

    subject: str
    start: float
    end: float


def write_edit(path: Path, takes: Sequence[Take], fps: int | Fraction = 25) -> list[TrueShot]:
    shots, first = [], 0
    for take, leaving in zip(takes, [*(take.overlap for take in takes[1:]), 0], strict=True):
        start, first = first + take.overlap, first + len(take.frames) - leaving
        shots.append(TrueShot(take.subject, float(start / fps), float(first / fps)))
    write_frames(path, _mixed(takes), fps)
    return shots


def write_frames(path: Path, frames: Iterable[Pixels], fps: int | Fraction) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", fps, options={"crf": "21", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width, _ = pixels.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return path


def read_frames(path: Path, size: tuple[int, int], seconds: float, fps: float = 25) -> list[Pixels]:
    """The start of a video, at this size and rate."""
    frames: list[Pixels] = []
    with av.open(f"file:{path}") as container:
        for frame in container.decode(video=0):
            if frame.time >= seconds:
                break
            if count := int(frame.time * fps + 1.5) - len(frames):
                pixels = frame.to_ndarray(width=size[0], height=size[1], format="rgb24")
                frames += [pixels.astype(np.uint8)] * count
    return frames


def flashed(frames: Sequence[Pixels], first: int, strengths: Sequence[float]) -> list[Pixels]:
    """From the `first` on, each frame moves so far towards white."""
    lit = list(frames)
    for place, strength in enumerate(strengths, first):
        lit[place] = (lit[place] + strength * (255 - lit[place])).astype(np.uint8)
    return lit


def moved(frames: Sequence[Pixels], places: Iterable[tuple[float, float]]) -> list[Pixels]:
    """Half of each side, as a camera would see it. A place is from 0 to 1, across and down."""
    height, width = frames[0].shape[0] // 2, frames[0].shape[1] // 2
    corners = ((round(down * height), round(across * width)) for across, down in places)
    return [
        frame[top : top + height, left : left + width].repeat(2, 0).repeat(2, 1)
        for frame, (top, left) in zip(frames, corners, strict=True)
    ]


def _mixed(takes: Sequence[Take]) -> Iterator[Pixels]:
    held: Sequence[Pixels] = []
    for take, leaving in zip(takes, [*(take.overlap for take in takes[1:]), 0], strict=True):
        for place, (old, new) in enumerate(zip(held, take.frames, strict=False), 1):
            share = place / (take.overlap + 1)
            weights = (1 - share, share)
            if take.transition == "fade":
                weights = (max(0, 1 - 2 * share), max(0, 2 * share - 1))
            yield (np.float32(weights[0]) * old + np.float32(weights[1]) * new).astype(np.uint8)
        stop = len(take.frames) - leaving
        yield from take.frames[take.overlap : stop]
        held = take.frames[stop:]
