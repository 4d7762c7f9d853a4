"""Split a stream of frames into shots, holding back only the few seconds that this needs."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.media.pixels import Pixels
from gtpsearch.indexer.media.shots.changes import Change
from gtpsearch.indexer.media.shots.transitions import Transition, find_transitions

_SECONDS_BEHIND, _SECONDS_AT_ONCE, _SECONDS_AHEAD = 5, 8, 2.5
_SEEN_FROM_SECONDS = 0.35  # Half a second, less what may be lost at its two ends.
_SHARP_SHARE = 0.6
_CANDIDATES = 7


class Shot(NamedTuple):
    """The pictures of `clips` lie in it. A short shot may have a `picture` of its own instead."""

    start: float
    end: float
    clips: range
    picture: Pixels | None = None
    picture_seconds: float | None = None


class Splitter:
    """Each frame goes on to `on_frame`, with whether a shot starts there. Frames go by number."""

    def __init__(
        self,
        frames_per_clip: int,
        on_frame: Callable[[Pixels, bool], None],
        on_shot: Callable[[Shot], None],
    ) -> None:
        self._per_clip, self._fps = frames_per_clip, frames_per_clip / CLIP_SECONDS
        self._on_frame, self._on_shot = on_frame, on_shot
        self._waiting: deque[Pixels] = deque()
        self._changes: list[Change] = []
        self._forgotten = self._passed = 0
        self._first, self._start = 0, 0.0
        self._opening: list[Pixels] = []  # Of the shot, for as long as it may prove short.

    def add(self, preview: Pixels, change: Change) -> None:
        self._waiting.append(preview)
        self._changes.append(change)
        if len(self._waiting) >= self._frames(_SECONDS_AT_ONCE + _SECONDS_AHEAD):
            self._pass_on(self._frames(_SECONDS_AT_ONCE))

    def finish(self, end_seconds: float) -> None:
        self._pass_on(len(self._waiting))
        self._end_shot(self._passed - 1, end_seconds, is_final=True)

    def _pass_on(self, count: int) -> None:
        sketches = np.stack([change.sketch for change in self._changes])
        transitions = deque(
            Transition(last + self._forgotten, first + self._forgotten)
            for last, first in find_transitions(sketches, self._fps)
            # Seen again with more frames, one may have moved back a little.
            if first + self._forgotten >= self._passed - self._frames(1)
        )
        for number in range(self._passed, self._passed + count):
            while transitions and transitions[0].first <= number:
                if self._first <= (last := transitions.popleft().last) < number:
                    self._cut(last, number)
            preview = self._waiting.popleft()
            self._on_frame(preview, number == self._first)
            if number - self._first < 2 * self._per_clip:
                self._opening.append(preview)
        self._passed += count
        forgotten = max(0, self._passed - self._frames(_SECONDS_BEHIND))
        del self._changes[: forgotten - self._forgotten]
        self._forgotten = forgotten

    def _cut(self, last: int, first: int) -> None:
        end = self._changes[last + 1 - self._forgotten].end
        self._end_shot(last, min(end, self._seconds_of(last + 1, end)), is_final=False)
        start = self._seconds_of(first, self._changes[first - self._forgotten].start)
        self._first, self._start, self._opening = first, start, []

    def _seconds_of(self, frame: int, seconds: float) -> float:
        """In whole milliseconds, and such that the proxy video shows this frame next."""
        due, half = frame / self._fps, FRAME_TOLERANCE_SECONDS / 2
        return round(min(max(seconds, due - 1 / self._fps + 4 * half), due + half), 3)

    def _end_shot(self, last: int, end: float, *, is_final: bool) -> None:
        first, middle, end = self._first, self._per_clip // 2, round(end, 3)
        # A last clip that ends before its middle has its first frame for a picture.
        places = range(first // self._per_clip, last // self._per_clip + 1)
        seen = {clip: clip * self._per_clip + middle for clip in places}
        if is_final and seen[places[-1]] > last:
            seen[places[-1]] -= middle
        clips = [clip for clip, frame in seen.items() if first <= frame <= last]
        shot = Shot(self._start, end, range(clips[0], clips[-1] + 1) if clips else range(0))
        if len(clips) < 2 and end - self._start >= _SEEN_FROM_SECONDS:
            frames = self._opening[: last + 1 - first]
            best, sharpness = _sharpest(frames)
            if not clips or _sharpness(frames[seen[clips[0]] - first]) < _SHARP_SHARE * sharpness:
                seconds = math.ceil(1000 * (first + best) / self._fps) / 1000
                shot = Shot(self._start, end, range(0), frames[best], seconds)
        if end > self._start:
            self._on_shot(shot)

    def _frames(self, seconds: float) -> int:
        return math.ceil(seconds * self._fps)


def _sharpest(frames: list[Pixels]) -> tuple[int, float]:
    """The place and sharpness of the best frame in the middle half. Ties go to the middle."""
    last = len(frames) - 1
    places = sorted({round(last * share) for share in np.linspace(0.25, 0.75, _CANDIDATES)})
    found = {place: _sharpness(frames[place]) for place in places}
    best = max(
        places, key=lambda place: (found[place] + 1) * (4 * last + 1 - abs(2 * place - last))
    )
    return best, found[best]


def _sharpness(pixels: Pixels) -> float:
    """The mean squared step from a pixel to its neighbours, on every fourth line."""
    lines = (pixels[::4, :, 1], pixels[:, ::4, 1].T)
    return sum(float(np.square(np.diff(some.astype(np.float32))).mean()) for some in lines)
