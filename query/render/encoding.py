"""Decode ranges of video files and encode them again as one, with any sound."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.media.decode import open_source
from gtpsearch.indexer.media.frames import Frames
from gtpsearch.indexer.media.framing import Size
from gtpsearch.indexer.media.pixels import Pixels, Scaler, with_bars
from gtpsearch.indexer.media.proxy_video import H264Writer
from gtpsearch.indexer.media.sound import Samples, sound_stream, sounds
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.result import Clip

Chapters = Sequence["av.container.Chapter"]

SOURCE_CRF = 17
EARLY_SECONDS = 1.5 * FRAME_TOLERANCE_SECONDS  # A cut can lie at the very edge of the tolerance.

_MAX_FPS = 60
_RATE = 48_000
_FADE_SAMPLES = 480  # A cut in the middle of a wave would click.


@dataclass(frozen=True)
class Take:
    """So many `frames` of the output, which show a source from `start` to just before `end`.

    With the source's `fps`, its frames are taken in turn, and the first is shown in full. Without,
    they are taken by the clock. Times are in seconds.
    """

    source: Location
    start: float
    end: float
    frames: int
    sound_start: float
    fps: Fraction | None = None


def encode_spans(
    source: Location,
    spans: Sequence[Clip],
    path: Path,
    chapters: Chapters = (),
    height: int | None = None,
    *,
    crf: int,
    least_fps: int = 1,
) -> None:
    """It is as long as the spans, to the nearest frame. Those that touch are already joined."""
    with open_source(source) as container:
        fps, heard = Frames(container, exact=True).fps, sound_stream(container) is not None
    fps = capped(fps)
    fps *= math.ceil(least_fps / fps)
    ends = itertools.accumulate(span.end - span.start for span in spans)
    edges = itertools.pairwise([0, *(max(1, round(end * fps)) for end in ends)])
    takes = [
        Take(source, span.start, span.end, stop - first, span.start)
        for span, (first, stop) in zip(spans, edges, strict=True)
        if first < stop
    ]
    encode(takes, path, fps, partial(sized, height=height), chapters, heard=heard, crf=crf)


def encode(
    takes: Sequence[Take],
    path: Path,
    fps: Fraction,
    resize: Callable[[Size], Size],
    chapters: Chapters = (),
    *,
    heard: bool,
    crf: int,
    tags: Mapping[str, str] | None = None,
    on_frame: Callable[[int], None] = lambda written: None,
) -> None:
    """H.264 and AAC, upright and in ordinary colours. `resize` gives one size for all sources."""
    with av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "faststart"}) as target:
        target.set_chapters(list(chapters))
        target.metadata.update(tags or {})
        writer = H264Writer(target, fps, {"crf": str(crf), "preset": "veryfast"}, threads=0)
        track = (
            target.add_stream("aac", _RATE, layout="stereo", bit_rate=192_000) if heard else None
        )
        samples = 0
        for run in _forward_runs(takes):
            with ExitStack() as stack:
                frames = Frames(stack.enter_context(open_source(run[0].source)), exact=True)
                pieces: Iterator[Samples] = iter(())
                if heard:
                    container = stack.enter_context(open_source(run[0].source))
                    pieces = _faded_sounds(container, run, fps, writer.written)
                for pixels in itertools.chain(_pictures(frames, run, fps, resize), [None]):
                    if pixels is not None:
                        writer.write(pixels)
                        on_frame(writer.written)
                    while track and (pixels is None or samples < _RATE * writer.written / fps):
                        if (piece := next(pieces, None)) is None:
                            break
                        frame = av.AudioFrame.from_ndarray(piece, "fltp", "stereo")
                        frame.sample_rate, frame.pts = _RATE, samples
                        samples += frame.samples
                        target.mux(track.encode(frame))
        writer.finish()
        if track is not None:
            target.mux(track.encode(None))


def capped(fps: Fraction) -> Fraction:
    """Of a faster source, every nth frame is kept."""
    return (fps / math.ceil(fps / _MAX_FPS)).limit_denominator(1001)


def sized(size: Size, height: int | None) -> Size:
    """In the same shape, and with the even sides that H.264 needs."""
    if height is None:
        return size[0] + size[0] % 2, size[1] + size[1] % 2
    return max(2, 2 * round(size[0] * height / size[1] / 2)), height


def _forward_runs(takes: Sequence[Take]) -> list[list[Take]]:
    """A file is only ever read forwards, so each step back opens it again."""
    runs: list[list[Take]] = []
    for take in takes:
        if not runs or take.source != runs[-1][-1].source or take.start < runs[-1][-1].end:
            runs.append([])
        runs[-1].append(take)
    return runs


def _pictures(
    frames: Frames, takes: Sequence[Take], fps: Fraction, resize: Callable[[Size], Size]
) -> Iterator[Pixels | av.VideoFrame]:
    """Rounding may repeat a take's last frame, but never passes it."""
    shown = iter(frames)
    frame, end = frames.first(shown)
    size = resize(frames.framing.size)
    inner = _fitted(frames.framing.size, size)
    scale = Scaler(inner, frames.framing, quick=False)
    pixels: Pixels | av.VideoFrame | None = None
    for take in takes:
        frames.skip_to(take.start)
        first = take.start + EARLY_SECONDS
        times, last = iter([first]), max(first, take.end - EARLY_SECONDS)
        for tick in range(take.frames):
            time = min(next(times), last)
            while end <= time and (following := next(shown, None)):
                (frame, end), pixels = following, None
            if tick == 0:
                times = _later_times(take, fps, float(end))
            if pixels is None:
                as_it_is = inner == size and scale.has_nothing_to_do(frame)
                pixels = frame if as_it_is else with_bars(scale(frame), size)
            yield pixels


def _later_times(take: Take, fps: Fraction, first_frame_end: float) -> Iterator[float]:
    """What each frame after the first shows. Mid-frame, since timestamps are rounded or jitter."""
    first = take.start + EARLY_SECONDS
    for tick in itertools.count(1):
        if take.fps is None:
            yield first + tick / fps
        else:
            second = min(first_frame_end, first + 1 / take.fps)
            yield second + (math.floor(tick * take.fps / fps) - 0.5) / take.fps


def _fitted(own: Size, outer: Size) -> Size:
    """The largest size of its own shape that fits. Making the sides even is no reason for bars."""
    if outer in (sized(own, None), sized(own, outer[1])):
        return outer
    scale = min(outer[0] / own[0], outer[1] / own[1])
    return max(1, round(own[0] * scale)), max(1, round(own[1] * scale))


def _faded_sounds(
    container: InputContainer, takes: Sequence[Take], fps: Fraction, written: int
) -> Iterator[Samples]:
    """A few seconds at a time. Each take's sound ends with its last frame, so none drifts."""
    pieces = []
    for take in takes:
        length = round((written + take.frames) * _RATE / fps) - round(written * _RATE / fps)
        count, written = max(1, length // (CLIP_SECONDS * _RATE)), written + take.frames
        edges = [round(take.sound_start * _RATE) + length * n // count for n in range(count + 1)]
        pieces += [(a, b, a == edges[0], b == edges[-1]) for a, b in itertools.pairwise(edges)]
    heard: Iterable[Samples] = (np.zeros((2, b - a), np.float32) for a, b, *_ in pieces)
    if sound_stream(container) is not None:
        heard = sounds(container, ((a / _RATE, b / _RATE) for a, b, *_ in pieces), _RATE, "stereo")
    for (*_, starts, ends), sound in zip(pieces, heard, strict=True):
        ramp = np.linspace(0, 1, min(_FADE_SAMPLES, sound.shape[1]))
        if starts:
            sound[:, : len(ramp)] *= ramp
        if ends:
            sound[:, -len(ramp) :] *= ramp[::-1]
        yield sound
