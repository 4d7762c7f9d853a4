"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import SURE_SCORE
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.plain import plain
from gtpsearch.query.ranking.evidence import Evidence

_STRIP_STEPS = 200

Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Clip:
    """A range of a video in seconds, with an estimate from 0 to 1 that it shows the sentence.

    Among a result's `clips`, the `score` is the head's. It is 1 where people chose the clip, or it
    holds a line that matched or the example's frame.
    """

    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Explanation:
    """What the head computed. In each table, the columns are the clips that it read, at `starts`.

    `attention` has a row for each of the `words`, and its columns add up to 1. `graph` has a row
    for each clip: the share that it takes from every clip. `pointer` has a row of probabilities
    for each step, with one more column for stopping.
    """

    starts: tuple[float, ...]
    words: tuple[str, ...]
    attention: Table
    graph: Table
    pointer: Table


@dataclass(frozen=True)
class Result:
    """A video and its thumbnail. `score` is from 0 to 1. The cut-off is 0.5, and 0.9 is `sure`.

    `clips` are the picks, on the grid of 2 s. The thumbnail plays `spans`: the picks, trimmed to
    the shots that match. `poster` is the time of its best frame. `moments`, if they were asked for,
    are all the ranges that match. Replace `clips` or `spans`, and the new ranges are rendered.

    It is `offline` if its file cannot be reached now. `line` has the words that matched, if any
    did. `relevance` runs over the whole video in equal steps, and is 1 where it looks most right.
    `evidence` has the reasons for its place. A `rough` video has had only the quick pass, so its
    thumbnail is a row of stills, and its times may be seconds off. `query` is the sentence that
    found it. `why` says in plain words why these clips are shown, and `picked_by` has the kinds of
    evidence that chose them.
    """

    id: str
    path: Location
    score: float
    duration: float
    clips: tuple[Clip, ...]
    offline: bool = False
    line: Line | None = None
    relevance: tuple[float, ...] = field(default=(), repr=False)
    explanation: Explanation | None = field(default=None, repr=False)
    evidence: tuple[Evidence, ...] = field(default=(), repr=False, compare=False)
    spans: tuple[Clip, ...] = ()
    poster: float | None = None
    moments: tuple[Clip, ...] | None = None
    rough: bool = False
    query: str | None = field(default=None, compare=False)
    picked_by: tuple[str, ...] = field(default=(), repr=False, compare=False)
    why: str = field(default="", repr=False, compare=False)
    _made_with: tuple[object, ...] = field(default=(), repr=False, compare=False)

    @property
    def sure(self) -> bool:
        """Whether it very likely shows what was asked for. Otherwise it is a possible match."""
        return self.score >= SURE_SCORE

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON has."""
        return plain(self)

    def __post_init__(self) -> None:
        """A copy must not keep what followed from the ranges that it replaces."""
        clips, spans, *rest = self._made_with or (self.clips, self.spans)
        if not self.spans or (self.clips != clips and self.spans == spans):
            object.__setattr__(self, "spans", tuple(self.clips))
        for name, before in zip(("poster", "moments"), rest, strict=False):
            if self.spans != spans and getattr(self, name) == before:
                object.__setattr__(self, name, None)
        if self._made_with and self.spans != spans:
            vars(self).update(picked_by=(), why="")
        object.__setattr__(self, "_made_with", (self.clips, self.spans, self.poster, self.moments))


def exported(result: Result) -> tuple[Clip, ...]:
    """What a timeline, or a cut from the source, holds of a result."""
    return result.spans if result.moments is None else result.moments


def times_in(result: Result) -> list[float]:
    """For each clip, a time in the longest part of it that the thumbnail plays."""
    times = []
    for clip in result.clips:
        last = min(clip.end, result.duration)
        parts = ((max(clip.start, s.start), min(last, s.end)) for s in result.spans)
        start, end = max(parts, key=lambda part: part[1] - part[0])
        times.append((start + end) / 2 if start < end else clip.start)
    return times


def joined(ranges: Iterable[Clip], gap_seconds: float = 0) -> tuple[Clip, ...]:
    """Those that touch, or nearly, become one with the best of their scores."""
    runs: list[Clip] = []
    for one in ranges:
        if runs and 0 <= one.start - runs[-1].end <= gap_seconds:
            runs[-1] = Clip(runs[-1].start, one.end, max(one.score, runs[-1].score))
        else:
            runs.append(one)
    return tuple(runs)


def clip_numbers(clips: Iterable[Clip]) -> list[int]:
    return [int(clip.start // CLIP_SECONDS) for clip in clips]


def strip(values: NDArray[np.floating]) -> tuple[float, ...]:
    """A value for each clip to few enough to draw. Each step keeps its highest."""
    steps = min(len(values), _STRIP_STEPS)
    peaks = np.maximum.reduceat(values, np.arange(steps) * len(values) // steps)
    return tuple(peaks.astype(float).round(2).tolist())
