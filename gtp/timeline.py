"""Clips: clip k is the interval [2k, 2k + 2) of the timeline that a player shows."""

import math
import re
from collections.abc import Iterator

from gtpsearch.gtp.errors import InputError

CLIP_SECONDS = 2
MAX_PICKS = 5
SHORTEST_SPAN_SECONDS = 0.5
WINDOW_CLIPS = 128
"""The most clips that the head reads at once, in training and in use."""
FRAME_TOLERANCE_SECONDS = 0.001
"""A frame that starts this soon after a time counts as starting at it, since times are rounded."""

_UNIT_SECONDS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
}
_AMOUNT = r"(\d{0,9}\.?\d{1,20})\s*([a-z]*)"


def clip_count(duration_seconds: float) -> int:
    return math.ceil(duration_seconds / CLIP_SECONDS)


def clip_span(clip: int, duration_seconds: float) -> tuple[float, float]:
    """Start and end in seconds. Only the last clip can be shorter than the others."""
    start = float(clip * CLIP_SECONDS)
    return start, min(start + CLIP_SECONDS, duration_seconds)


def clip_at(seconds: float, duration_seconds: float) -> int:
    if not 0 <= seconds <= duration_seconds:
        raise InputError(f"{seconds:g} s lies outside the video's {duration_seconds:g} s.")
    return min(int(seconds // CLIP_SECONDS), clip_count(duration_seconds) - 1)


def seconds_of(time: str | float) -> float | None:
    """From a number of seconds, or as typed: "90s", "3 minutes", "1m30s" or "1:30". Else None."""
    text = str(time).strip().lower()
    if re.fullmatch(r"\d{1,4}(:[0-5]\d){1,2}(\.\d{1,20})?", text):
        return sum(float(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))
    parts = [re.fullmatch(_AMOUNT, part) for part in re.split(r"(?<=[a-z])\s*(?=\d)", text)]
    amounts = [(float(p[1]), _UNIT_SECONDS[p[2]]) for p in parts if p and p[2] in _UNIT_SECONDS]
    units = [unit for _, unit in amounts]
    if len(amounts) < len(parts) or units != sorted(set(units), reverse=True):
        return None
    if len(parts) > 1 and text[-1].isdigit():  # The 30 of "1h30" is no number of seconds.
        return None
    return sum(amount * unit for amount, unit in amounts)


def clips_starting_at(starts: object) -> list[int]:
    """A thumbnail's clips, from the times that someone gave."""
    if not isinstance(starts, list) or not 1 <= len(starts) <= MAX_PICKS:
        raise InputError(f"A thumbnail is a list of 1 to {MAX_PICKS} clips.")
    for start in starts:
        if type(start) not in (int, float) or start < 0 or start % CLIP_SECONDS != 0:
            raise InputError(f"No clip starts at {start!r:.30}. They start at 0, 2, 4 ... seconds.")
    return sorted({int(start // CLIP_SECONDS) for start in starts})


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def encoding_windows(clips: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping windows for the video encoder, none longer than those it was trained on.

    Yields the clips to read, and the part of that window to keep. Each clip is kept once, with
    context on both sides.
    """
    if clips <= WINDOW_CLIPS:
        yield slice(0, clips), slice(0, clips)
        return
    margin = WINDOW_CLIPS // 4
    stride = WINDOW_CLIPS - 2 * margin
    for first in range(0, clips, stride):
        start = max(0, first - margin)
        read = slice(start, min(clips, first + stride + margin))
        yield read, slice(first - start, min(clips, first + stride) - start)


def around(clip: int, length: int, clips: int) -> slice:
    """`length` clips centred on `clip`, moved to lie inside a video of `clips` clips."""
    start = max(0, min(clip - length // 2, clips - length))
    return slice(start, min(clips, start + length))
