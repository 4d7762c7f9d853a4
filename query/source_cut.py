"""Cut clips from a source file, at its own size and with its sound."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from gtpsearch.indexer.decode import displayed_size, open_container
from gtpsearch.indexer.frames import ROUNDING_SECONDS, Frames
from gtpsearch.indexer.locations import Location
from gtpsearch.indexer.packets import Packets
from gtpsearch.indexer.pixels import Orientation, Scaler
from gtpsearch.indexer.proxy import H264Writer
from gtpsearch.query.result import Clip

_MAX_FPS = 60
_RATE = 48_000
_FADE_SAMPLES = 480  # A cut in the middle of a wave would click.
_DRIFT_SAMPLES = 2400  # Timestamps are rounded, so nearer than this the sound simply runs on.

Samples = NDArray[np.float32]


def cut_source(
    source: Location,
    clips: Sequence[Clip],
    path: Path,
    chapters: Sequence["av.container.Chapter"] = (),
) -> None:
    """H.264 and AAC, upright and in ordinary colours. The clips are in time order."""
    with (
        _opened(source) as for_pictures,
        _opened(source) as for_sound,
        av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "faststart"}) as target,
    ):
        target.set_chapters(list(chapters))
        frames = Frames(for_pictures, exact=True)
        fps = (frames.fps / math.ceil(frames.fps / _MAX_FPS)).limit_denominator(1001)
        fps *= math.ceil(1 / fps)
        writer = H264Writer(target, fps, {"crf": "17", "preset": "veryfast"}, threads=0)
        heard = any(stream.codec_context for stream in for_sound.streams.audio)
        track = (
            target.add_stream("aac", _RATE, layout="stereo", bit_rate=192_000) if heard else None
        )
        sounds, samples = _sounds(for_sound, clips), 0
        for _ in _write_pictures(frames, clips, fps, writer):
            if track is not None:
                frame = av.AudioFrame.from_ndarray(next(sounds), "fltp", "stereo")
                frame.sample_rate, frame.pts = _RATE, samples
                samples += frame.samples
                target.mux(track.encode(frame))
        writer.finish()
        if track is not None:
            target.mux(track.encode(None))


@contextmanager
def _opened(source: Location) -> Iterator[InputContainer]:
    with ExitStack() as stack:
        file = source if isinstance(source, Path) else stack.enter_context(source.open("rb"))
        yield stack.enter_context(open_container(file))


def _write_pictures(
    frames: Frames, clips: Sequence[Clip], fps: Fraction, writer: H264Writer
) -> Iterator[None]:
    """Pauses after each clip."""
    shown = iter(frames)
    frame, end = frames.first(shown)
    orientation = Orientation(frame)
    width, height = (side + side % 2 for side in displayed_size(frames.stream, frame, orientation))
    scale, at = Scaler((width, height), orientation, quick=False), 0.0
    for clip in clips:
        frames.skip_to(clip.start)
        first, length = math.ceil(at * fps), clip.end - clip.start
        for tick in range(first, math.ceil((at + length) * fps)):
            time = clip.start + (tick - first) / fps
            while end <= time + ROUNDING_SECONDS and (following := next(shown, None)):
                frame, end = following
            writer.write(scale(frame))
        at += length
        yield


def _sounds(container: InputContainer, clips: Sequence[Clip]) -> Iterator[Samples]:
    """Each clip's samples (2, N), silent wherever the source has none."""
    stream = next(stream for stream in container.streams.audio if stream.codec_context)
    packets, pieces = Packets(container, stream), []
    remaining = iter(packets)
    resamplers: dict[object, av.AudioResampler] = {}  # Broadcasts switch layouts midway.
    due = -math.inf
    for place, clip in enumerate(clips):
        start, stop = round(clip.start * _RATE), round(clip.end * _RATE)
        packets.approach(clip.start)
        while due < stop and (packet := next(remaining, None)):
            if (seconds := packets.seconds(packet)) < clip.start - 1:
                continue
            if abs(seconds * _RATE - due) > _DRIFT_SAMPLES:
                due = round(seconds * _RATE)
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                key = (frame.format.name, frame.layout.name, frame.sample_rate)
                if key not in resamplers:
                    resamplers[key] = av.AudioResampler("fltp", "stereo", _RATE)
                frame.pts = None
                for part in resamplers[key].resample(frame):
                    pieces.append((int(due), part.to_ndarray()))
                    due += part.samples
        sound = np.zeros((2, max(1, stop - start)), np.float32)
        pieces = [(at, piece) for at, piece in pieces if at + piece.shape[1] > start]
        for at, piece in pieces:
            inside = piece[:, max(0, start - at) : max(0, stop - at)]
            sound[:, max(0, at - start) :][:, : inside.shape[1]] = inside
        ramp = np.linspace(0, 1, min(_FADE_SAMPLES, sound.shape[1]))
        if place == 0 or clips[place - 1].end != clip.start:
            sound[:, : len(ramp)] *= ramp
        if clip is clips[-1] or clips[place + 1].start != clip.end:
            sound[:, -len(ramp) :] *= ramp[::-1]
        yield sound
