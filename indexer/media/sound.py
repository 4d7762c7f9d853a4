"""Read a file's sound on the timeline that a player shows."""

import math
from collections.abc import Iterable, Iterator

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from gtpsearch.indexer.media.packets import Packets

_DRIFT_SECONDS = 0.05  # Timestamps are rounded, so nearer than this the sound simply runs on.
_TALKS_OVER = Disposition.comment | Disposition.visual_impaired | Disposition.descriptions

Samples = NDArray[np.float32]


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The default track, or else the first, but one that talks over the film only as the last."""
    return max(
        (stream for stream in container.streams.audio if stream.codec_context),
        key=lambda s: (not s.disposition & _TALKS_OVER, bool(s.disposition & Disposition.default)),
        default=None,
    )


def sounds(
    container: InputContainer, spans: Iterable[tuple[float, float]], rate: int, layout: str
) -> Iterator[Samples]:
    """For spans of seconds in time order, samples (channels, N). Where there are none, silence."""
    stream = sound_stream(container)
    assert stream is not None
    packets, pieces = Packets(container, stream), []
    remaining = iter(packets)
    resamplers: dict[object, av.AudioResampler] = {}  # Broadcasts switch layouts midway.
    due = -math.inf
    for start_seconds, end_seconds in spans:
        start, stop = round(start_seconds * rate), round(end_seconds * rate)
        packets.approach(start_seconds)
        while due < stop and (packet := next(remaining, None)):
            if (seconds := packets.seconds(packet)) < start_seconds - 1:
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                continue
            if frames and frames[0].pts is not None:  # The decoder drops an encoder's lead-in.
                seconds = float(frames[0].pts * (stream.time_base or 0)) - packets.start_seconds
            if frames and abs(seconds * rate - due) > _DRIFT_SECONDS * rate:
                due = round(seconds * rate)
            for frame in frames:
                key = (frame.format.name, frame.layout.name, frame.sample_rate)
                if key not in resamplers:
                    resamplers[key] = av.AudioResampler("fltp", layout, rate)
                frame.pts = None
                for part in resamplers[key].resample(frame):
                    pieces.append((int(due), part.to_ndarray()))
                    due += part.samples
        sound = np.zeros((av.AudioLayout(layout).nb_channels, max(1, stop - start)), np.float32)
        pieces = [(at, piece) for at, piece in pieces if at + piece.shape[1] > start]
        for at, piece in pieces:
            inside = piece[:, max(0, start - at) : max(0, stop - at)]
            sound[:, max(0, at - start) :][:, : inside.shape[1]] = inside
        yield sound
