"""Read a frame for every few seconds of a video, and decode as little else as possible.

The file is read once, from the start and without seeking, so this works for any container.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import av

from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.media.decode import middle_of_clip
from gtpsearch.indexer.media.frames import NO_FRAME, Frames, check_duration

# A short video gets more, since each of its few stills counts for more.
_SHORT_VIDEO_SECONDS, _SECONDS_APART_IF_SHORT, _SECONDS_APART = 60, 7, 10
_NEAR_ENOUGH_SECONDS = 8
_CHEAP_PIXELS = 15 * 1920 * 1080  # Decoding these takes half as long as a run of the backbone.
_REORDERED_SECONDS = 0.6  # A frame that is marked as unneeded may serve another this close to it.
_MAX_HELD_PACKETS = 5000
_TICKS_PER_SECOND = 10**6


class Still(NamedTuple):
    frame: av.VideoFrame
    seconds: float


class _Timed(NamedTuple):
    """It is `shown` at one time, and `decoded` at that or an earlier one."""

    packet: "av.Packet[Any]"
    shown: float
    decoded: float


@dataclass(frozen=True)
class _Stretch:
    """It gets at most one still, at best at the `target`: the middle of one of its clips."""

    start: float
    end: float
    target: float


class StillReader:
    """Each stretch of the video gets the first of these that is to be had:

    1. Its target, if that is cheap to reach. The full pass looks at the same frame.
    2. Its keyframe that is nearest to the target.
    3. Nothing, if the last still is near enough.
    4. Its target, whatever that costs.
    """

    def __init__(self, frames: Frames) -> None:
        self._frames, self._codec = frames, frames.codec
        self.end_seconds = 0.0
        """Of what has been read so far."""
        self._held: list[_Timed] = []  # Since the last keyframe, and not yet decoded.
        self._latest: _Timed | None = None
        self._has_jumped = self._has_keyframe = False
        self._wanted: deque[float] = deque()
        self._last_wanted = -math.inf
        self._on_screen: av.VideoFrame | None = None
        self._last_clip = -1

    def __iter__(self) -> Iterator[Still | None]:
        """In time order, and at most one for each clip. None only shows that work goes on."""
        stretches = self._stretches()
        stretch = next(stretches)
        for number, one in enumerate(self._timed()):
            keyframe = one if one.packet.is_keyframe else None
            while one.decoded >= stretch.end or (keyframe and one.shown > stretch.target):
                yield from self._choose(stretch, keyframe)
                stretch = next(stretches)
            if one is not self._latest:  # Else it was chosen, and has been decoded.
                self._hold(one)
            # Some files decode to garbage unless their start was read.
            if number == 0 or len(self._held) > _MAX_HELD_PACKETS:
                yield from self._decode(len(self._held), -math.inf)
            yield None
        if stretch.target < self.end_seconds or self._last_clip < 0:
            yield from self._choose(stretch, None)
        yield from self._drain()
        if self._last_clip < 0:
            raise VideoError(NO_FRAME)

    def _stretches(self) -> Iterator[_Stretch]:
        """They go on past the stated duration, which may be wrong or missing."""
        stated = self._frames.stated_seconds
        apart = _SECONDS_APART_IF_SHORT if stated <= _SHORT_VIDEO_SECONDS else _SECONDS_APART
        length = max(CLIP_SECONDS, stated / math.ceil(stated / apart)) if stated > 0 else apart
        for start in itertools.count(0.0, length):
            clip = int((start + length / 2) // CLIP_SECONDS)
            yield _Stretch(start, start + length, middle_of_clip(clip, self._frames.fps))

    def _timed(self) -> Iterator[_Timed]:
        """On the timeline that `Frames` gives, as far as packets tell it."""
        frames, due = self._frames, 0.0
        tick, origin = float(frames.time_base), frames.origin
        for packet in frames.packets:
            stamp = packet.dts if frames.is_avi or packet.pts is None else packet.pts
            if origin is None and stamp is not None:
                origin = stamp * frames.time_base
            shown = due if stamp is None else stamp * tick - float(origin or 0)
            check_duration(shown)
            due = shown + ((packet.duration or 0) * tick or float(1 / frames.fps))
            if not packet.is_discard:
                self.end_seconds = max(self.end_seconds, round(due, 6))
            delay = 0 if stamp is None or packet.dts is None else (stamp - packet.dts) * tick
            packet.pts = round(shown * _TICKS_PER_SECOND)  # The decoder hands it on to the frame.
            yield _Timed(packet, shown, shown - delay)

    def _hold(self, one: _Timed) -> None:
        if one.packet.is_keyframe:
            self._has_jumped |= bool(self._held)
            self._held, self._has_keyframe = [], True
        self._held.append(one)
        self._latest = one

    def _choose(self, stretch: _Stretch, coming: _Timed | None) -> Iterator[Still | None]:
        """`coming` is the keyframe that follows the packets that are held."""
        target = min(stretch.target, self.end_seconds - 2 * FRAME_TOLERANCE_SECONDS)
        pixels = self._count_until(target) * self._codec.width * self._codec.height
        keyframes = [
            one
            for one in (*self._held[:1], coming)
            if one and one.packet.is_keyframe and not one.packet.is_discard
            if stretch.start <= one.shown + FRAME_TOLERANCE_SECONDS < stretch.end
        ]
        if self._has_keyframe and pixels <= _CHEAP_PIXELS:
            yield from self._want(target)
        elif keyframes:
            if (nearest := min(keyframes, key=lambda one: abs(one.shown - target))) is coming:
                self._hold(nearest)
            yield from self._want(nearest.shown)
        elif self._last_wanted < 0:  # Not the very first frame, which is often black.
            yield from self._want(min(target, middle_of_clip(0, self._frames.fps)))
        elif target - self._last_wanted > _NEAR_ENOUGH_SECONDS:
            yield from self._want(target)

    def _count_until(self, seconds: float) -> int:
        """How many of the held packets must be decoded, to see what is shown at this time."""
        limit = seconds + FRAME_TOLERANCE_SECONDS
        return max((n for n, one in enumerate(self._held, 1) if one.shown <= limit), default=0)

    def _want(self, seconds: float) -> Iterator[Still | None]:
        yield from self._land()
        self._wanted.append(seconds)
        self._last_wanted = seconds
        yield from self._decode(self._count_until(seconds), seconds)

    def _land(self) -> Iterator[Still]:
        """After packets were left out, the decoder must start afresh."""
        if self._has_jumped:
            yield from self._drain()
            self._codec.flush_buffers()
            self._has_jumped, self._on_screen = False, None

    def _decode(self, count: int, wanted_seconds: float) -> Iterator[Still | None]:
        yield from self._land()
        some, self._held = self._held[:count], self._held[count:]
        for one in some:
            is_needed = one.shown > wanted_seconds - _REORDERED_SECONDS
            for frame in self._frames.decode(one.packet, skippable=not is_needed):
                yield from self._show(frame)
            yield None

    def _drain(self) -> Iterator[Still]:
        for frame in self._frames.decode(None):
            yield from self._show(frame)
        while self._wanted:
            yield from self._still(self._on_screen, self._wanted.popleft())

    def _show(self, frame: av.VideoFrame) -> Iterator[Still]:
        shown = (frame.pts or 0) / _TICKS_PER_SECOND
        while self._wanted and self._wanted[0] + FRAME_TOLERANCE_SECONDS < shown:
            seconds = self._wanted.popleft()
            yield from self._still(self._on_screen or frame, seconds if self._on_screen else shown)
        self._on_screen = frame

    def _still(self, frame: av.VideoFrame | None, seconds: float) -> Iterator[Still]:
        seconds = max(0, round(seconds, 4))
        if frame is not None and (clip := int(seconds // CLIP_SECONDS)) > self._last_clip:
            self._last_clip = clip
            yield Still(frame, seconds)
