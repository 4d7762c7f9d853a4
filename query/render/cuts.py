"""Cut clips from a source file, at its own size and with its sound."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from gtpsearch.indexer.media.decode import displayed_size, open_container
from gtpsearch.indexer.media.frames import ROUNDING_SECONDS, Frames
from gtpsearch.indexer.media.pixels import Orientation, Scaler
from gtpsearch.indexer.media.proxy_video import H264Writer
from gtpsearch.indexer.media.sound import Samples, sound_stream, sounds
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.result import Clip

_MAX_FPS = 60
_RATE = 48_000
_FADE_SAMPLES = 480  # A cut in the middle of a wave would click.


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
        heard = sound_stream(for_sound) is not None
        track = (
            target.add_stream("aac", _RATE, layout="stereo", bit_rate=192_000) if heard else None
        )
        pieces, samples = _faded_sounds(for_sound, clips), 0
        for _ in _write_pictures(frames, clips, fps, writer):
            if track is not None:
                frame = av.AudioFrame.from_ndarray(next(pieces), "fltp", "stereo")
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


def _faded_sounds(container: InputContainer, clips: Sequence[Clip]) -> Iterator[Samples]:
    spans = ((clip.start, clip.end) for clip in clips)
    for place, sound in enumerate(sounds(container, spans, _RATE, "stereo")):
        ramp = np.linspace(0, 1, min(_FADE_SAMPLES, sound.shape[1]))
        if place == 0 or clips[place - 1].end != clips[place].start:
            sound[:, : len(ramp)] *= ramp
        if place == len(clips) - 1 or clips[place + 1].start != clips[place].end:
            sound[:, -len(ramp) :] *= ramp[::-1]
        yield sound
