"""Turn a thumbnail's MP4 into an animated WebP or GIF."""

import io
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import av
import numpy as np
from PIL import Image

MAX_GIF_BYTES = 2_000_000

_GIF_SHORT_SIDE = 240
_SLOWEST_GIF_FPS = 6
_UNSEEN_CHANGE = 10  # Of 255. A pixel that keeps its colour costs a GIF next to nothing.
_SHORTEST_HUNDREDTHS = 2  # Browsers show a briefer frame for a tenth of a second.


class _Frame(NamedTuple):
    """Its time is in hundredths of a second, as GIF counts."""

    picture: Image.Image
    time: int
    is_key: bool


def webp(movie: bytes) -> bytes:
    frames, end = _read(movie)
    return _saved(frames, end, "webp")


def gif(movie: bytes, *, limited: bool) -> bytes:
    """If `limited`, it loses frames and then size until it is under MAX_GIF_BYTES."""
    frames, end = _read(movie)
    size = frames[0].picture.size
    scale = min(1, _GIF_SHORT_SIDE / min(size)) if limited else 1
    while True:
        width, height = (max(1, round(side * scale)) for side in size)
        content = _saved(list(_in_few_colours(frames, (width, height))), end, "gif")
        if not limited or len(content) < MAX_GIF_BYTES or width * height == 1:
            return content
        excess = len(content) / MAX_GIF_BYTES
        if excess > 1.3 and 100 * len(frames) / end >= 2 * _SLOWEST_GIF_FPS:
            frames = [frame for place, frame in enumerate(frames) if frame.is_key or place % 2 == 0]
            excess /= 1.7
        scale *= min(1, 0.97 / math.sqrt(excess))


def _read(movie: bytes) -> tuple[list[_Frame], int]:
    """With the time of its end. Rounding the times, not the steps, keeps the length."""
    with av.open(io.BytesIO(movie), "r") as source:
        end = max(_SHORTEST_HUNDREDTHS, round(100 * (source.duration or 0) / av.time_base))
        frames = [
            _Frame(frame.to_image(), round(100 * frame.time), frame.key_frame)
            for frame in source.decode(video=0)
        ]
    ends = [*(frame.time for frame in frames[1:]), end]
    kept = [
        f for f, until in zip(frames, ends, strict=True) if until - f.time >= _SHORTEST_HUNDREDTHS
    ]
    return kept or frames[:1], end


def _in_few_colours(frames: Sequence[_Frame], size: tuple[int, int]) -> Iterator[_Frame]:
    """One palette from each keyframe to the next, so that pixels can stay as they are."""
    keys = [place for place, frame in enumerate(frames) if frame.is_key and place]
    for first, stop in itertools.pairwise([0, *keys, len(frames)]):
        pixels = [
            np.asarray(f.picture.resize(size, Image.Resampling.HAMMING)) for f in frames[first:stop]
        ]
        sample = Image.fromarray(np.concatenate([some[::3, ::3] for some in pixels[::4]]))
        palette, held = sample.quantize(255), pixels[0].copy()
        for frame, wanted in zip(frames[first:stop], pixels, strict=True):
            change = np.abs(wanted.astype(np.int16) - held)
            moved = np.maximum.reduce(change.transpose(2, 0, 1).copy()) > _UNSEEN_CHANGE
            np.copyto(held, wanted, where=moved[..., None])
            picture = Image.fromarray(held).quantize(palette=palette, dither=Image.Dither.NONE)
            yield frame._replace(picture=picture)


def _saved(frames: Sequence[_Frame], end: int, format: str) -> bytes:
    times = [0, *(frame.time for frame in frames[1:]), end]
    steps = [10 * (after - before) for before, after in itertools.pairwise(times)]
    first, *others = (frame.picture for frame in frames)
    content = io.BytesIO()
    first.save(content, format, save_all=True, append_images=others, duration=steps, loop=0)
    return content.getvalue()
