"""Where a file's frames start: at which SMPTE timecode, and when on a player's timeline."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
from av.container import InputContainer
from av.stream import Discard

from gtpsearch.indexer.media.frames import main_stream

_LABEL = re.compile(r"(\d\d):([0-5]\d):([0-5]\d)([:;.,])(\d{1,3})", re.ASCII)


@dataclass(frozen=True)
class Timecode:
    """A count of frames since midnight, with `base` of them to each second of the label.

    Drop-frame timecode skips the first labels of nine minutes in ten, to keep up with the clock.
    """

    frame: int
    base: int
    drops: bool = False

    @classmethod
    def zero(cls, fps: Fraction) -> Self:
        return cls(0, round(fps) or 1)

    @classmethod
    def parse(cls, label: str, fps: Fraction) -> Self | None:
        """From "01:00:00:00". Any other mark before the frames means drop-frame."""
        if not (found := _LABEL.fullmatch(label.strip())):
            return None
        hours, minutes, seconds, frames = map(int, found.group(1, 2, 3, 5))
        base, minutes = round(fps) or 1, 60 * hours + minutes
        drops = found[4] != ":" and base % 30 == 0
        skipped = drops * base // 15 * (minutes - minutes // 10)
        return cls((60 * minutes + seconds) * base + frames - skipped, base, drops)

    def __add__(self, frames: int) -> "Timecode":
        return Timecode(self.frame + frames, self.base, self.drops)

    def __str__(self) -> str:
        seconds, frames = divmod(self._labels, self.base)
        hours, minutes, mark = seconds // 3600 % 24, seconds // 60 % 60, ";" if self.drops else ":"
        return f"{hours:02}:{minutes:02}:{seconds % 60:02}{mark}{frames:02}"

    @property
    def label_seconds(self) -> float:
        """The label read as a time of day."""
        return self._labels / self.base

    @property
    def _labels(self) -> int:
        skip = self.drops * self.base // 15
        tens, rest = divmod(self.frame, 600 * self.base - 9 * skip)
        return self.frame + skip * (9 * tens + max(0, rest - skip) // (60 * self.base - skip))


@dataclass(frozen=True)
class FirstFrame:
    """Its `timecode` is a label, if the file states one. It is late if the sound starts earlier."""

    timecode: str = ""
    seconds: float = 0.0

    @classmethod
    def of(cls, container: InputContainer) -> Self:
        """This may read packets, so give it a container of its own."""
        stream = main_stream(container)
        tags = [stream.metadata, container.metadata, *(one.metadata for one in container.streams)]
        labels = (v.strip() for some in tags for k, v in some.items() if k.lower() == "timecode")
        seconds = 0.0
        is_timed = container.format.name != "avi"  # See `Frames`.
        if is_timed and stream.start_time is not None and container.start_time is not None:
            start = stream.start_time * (stream.time_base or 0)
            seconds = max(0.0, round(float(start) - container.start_time / av.time_base, 5))
        label = next(filter(_LABEL.fullmatch, labels), "")
        return cls(_in_frames_of_video(label, container, stream.guessed_rate), seconds)

    @classmethod
    def from_state(cls, state: str) -> Self:
        seconds, _, timecode = state.partition(" ")
        return cls(timecode, float(seconds))

    @property
    def state(self) -> str:
        """As the store keeps it, for when the file is offline."""
        return f"{self.seconds} {self.timecode}"


def _in_frames_of_video(label: str, container: InputContainer, fps: Fraction | None) -> str:
    """Some cameras count 30 frames a second in the timecode track of a video that has 60.

    PyAV does not show that track's rate. But its one sample is the label as a number of frames.
    """
    tracks = (one for one in container.streams.data if one.metadata.get("timecode") == label)
    if fps is None or fps <= 30 or (track := next(tracks, None)) is None:
        return label
    for stream in container.streams:
        stream.discard = Discard.default if stream.index == track.index else Discard.all
    with suppress(av.FFmpegError, StopIteration):
        count = int.from_bytes(bytes(next(container.demux(track)))[:4])
        for factor in (2, 4, 8):
            slow = Timecode.parse(label, fps / factor)
            if slow and slow.frame == count >= slow.base:  # In the first second, any rate fits.
                return str(Timecode(factor * count, factor * slow.base, slow.drops))
    return label
