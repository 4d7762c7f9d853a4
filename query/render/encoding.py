"""Decode spans of a video file and encode them again, with any sound."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.media.decode import open_source
from gtpsearch.indexer.media.frames import Frames
from gtpsearch.indexer.media.pixels import Pixels, Scaler
from gtpsearch.indexer.media.proxy_video import H264Writer
from gtpsearch.indexer.media.sound import Samples, sound_stream, sounds
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.result import Clip

Chapters = Sequence["av.container.Chapter"]

_MAX_FPS = 60
_EARLY_SECONDS = 1.5 * FRAME_TOLERANCE_SECONDS  # A cut can lie at the very edge of the tolerance.
_RATE = 48_000
_FADE_SAMPLES = 480  # A cut in the middle of a wave would click.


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
    """H.264 and AAC, upright and in ordinary colours. Spans that touch are already joined."""
    with open_source(source) as container:
        fps, heard = Frames(container, exact=True).fps, sound_stream(container) is not None
    fps = (fps / math.ceil(fps / _MAX_FPS)).limit_denominator(1001)
    fps *= math.ceil(least_fps / fps)
    with (
        av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "faststart"}) as target,
        ExitStack() as stack,
    ):
        target.set_chapters(list(chapters))
        writer = H264Writer(target, fps, {"crf": str(crf), "preset": "veryfast"}, threads=0)
        track = (
            target.add_stream("aac", _RATE, layout="stereo", bit_rate=192_000) if heard else None
        )
        samples, at = 0, 0.0
        for run in _forward_runs(spans):
            stack.close()
            frames = Frames(stack.enter_context(open_source(source)), exact=True)
            pieces = (
                _faded_sounds(stack.enter_context(open_source(source)), run) if heard else iter(())
            )
            for pixels in itertools.chain(_pictures(frames, run, fps, height, at), [None]):
                if pixels is not None:
                    writer.write(pixels)
                while track and (pixels is None or samples < _RATE * writer.written / fps):
                    if (piece := next(pieces, None)) is None:
                        break
                    frame = av.AudioFrame.from_ndarray(piece, "fltp", "stereo")
                    frame.sample_rate, frame.pts = _RATE, samples
                    samples += frame.samples
                    target.mux(track.encode(frame))
            at += sum(span.end - span.start for span in run)
        writer.finish()
        if track is not None:
            target.mux(track.encode(None))


def sized(size: tuple[int, int], height: int | None) -> tuple[int, int]:
    """In the same shape, and with the even sides that H.264 needs."""
    if height is None:
        return size[0] + size[0] % 2, size[1] + size[1] % 2
    return max(2, 2 * round(size[0] * height / size[1] / 2)), height


def _forward_runs(spans: Sequence[Clip]) -> list[list[Clip]]:
    """A file is only ever read forwards, so each step back opens it again."""
    runs: list[list[Clip]] = []
    for span in spans:
        if not runs or span.start < runs[-1][-1].end:
            runs.append([])
        runs[-1].append(span)
    return runs


def _pictures(
    frames: Frames, spans: Sequence[Clip], fps: Fraction, height: int | None, at: float
) -> Iterator[Pixels]:
    """For the output from `at` on. Rounding may repeat a span's last frame, but never passes it."""
    shown = iter(frames)
    frame, end = frames.first(shown)
    scale = Scaler(sized(frames.framing.size, height), frames.framing, quick=False)
    for span in spans:
        frames.skip_to(span.start)
        length, last = span.end - span.start, span.end - 2 * _EARLY_SECONDS
        for tick in range(max(at == 0, round((at + length) * fps) - round(at * fps))):
            time = max(span.start, min(span.start + tick / fps, last))
            while end <= time + _EARLY_SECONDS and (following := next(shown, None)):
                frame, end = following
            yield scale(frame)
        at += length


def _faded_sounds(container: InputContainer, spans: Sequence[Clip]) -> Iterator[Samples]:
    """A few seconds at a time, however long a span is."""
    pieces = [
        (span, start, end)
        for span in spans
        for count in [max(1, int((span.end - span.start) / CLIP_SECONDS))]
        for start, end in itertools.pairwise(np.linspace(span.start, span.end, count + 1))
    ]
    heard = sounds(container, (piece[1:] for piece in pieces), _RATE, "stereo")
    for (span, start, end), sound in zip(pieces, heard, strict=True):
        ramp = np.linspace(0, 1, min(_FADE_SAMPLES, sound.shape[1]))
        if start == span.start:
            sound[:, : len(ramp)] *= ramp
        if end == span.end:
            sound[:, -len(ramp) :] *= ramp[::-1]
        yield sound
