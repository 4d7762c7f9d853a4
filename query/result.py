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
    """A range of a video, with a score for how well it matches."""

    start: float
    """Where it starts, in seconds from the start of the video."""
    end: float
    """Where it ends, in seconds from the start of the video."""
    score: float
    """An estimate, from 0 to 1, that it shows what was asked for. Among a result's `clips`, it is 1
    if a person chose the clip, or if it holds matching words or the example picture.
    """


@dataclass(frozen=True)
class Explanation:
    """What the head, the network that picks a thumbnail's clips, computed for one result.

    Each table is a tuple of rows, with one column for each clip in `starts`.
    `Searcher.render_explanation` draws them.
    """

    starts: tuple[float, ...]
    """The start, in seconds, of each clip that the head read. It reads at most 128."""
    words: tuple[str, ...]
    """The words of the sentence. There are none if the search had no sentence."""
    attention: Table
    """A row for each word: the share of each clip's attention that goes to that word."""
    graph: Table
    """A row for each clip: the share of its information that it takes from every clip."""
    pointer: Table
    """A row for each step of picking: the probability of picking each clip. One more column, the
    last, holds the probability of stopping.
    """


@dataclass(frozen=True)
class Result:
    """A video that a search found, with the ranges that make its thumbnail.

    To render or export other ranges, make a copy with `dataclasses.replace` that has other `clips`
    or `spans`. The copy drops the `poster`, `moments`, `picked_by` and `why` of the old ranges.
    """

    id: str
    """The video's id. It is a hash of the file's content, so it survives a move or a rename."""
    path: Location
    """The video's file: a `pathlib.Path`, or a `upath.UPath` for an address such as `s3://`."""
    score: float
    """How well the video matches, from 0 to 1. From 0.5 it is a possible match, and from 0.9 it is
    `sure`. It is 1 in a search by filters alone.
    """
    duration: float
    """The length of the whole video, in seconds."""
    clips: tuple[Clip, ...]
    """The clips picked for the thumbnail, in time order: up to five, each 2 s long and starting at
    0, 2, 4 ... seconds. A video's last clip may be shorter.
    """
    offline: bool = False
    """Whether the video's file cannot be reached now. Searches and thumbnails still work. A file at
    an address is not checked.
    """
    line: Line | None = None
    """The subtitle, speech, tag or name that matched the sentence, or None if none did."""
    relevance: tuple[float, ...] = field(default=(), repr=False)
    """How well each part of the video matches, for drawing a graph. Up to 200 values cover the
    video in equal steps. They run from 0 to 1, where 1 is this video's best part.
    """
    explanation: Explanation | None = field(default=None, repr=False)
    """What the head computed. It is None unless the search had `explain=True`."""
    evidence: tuple[Evidence, ...] = field(default=(), repr=False, compare=False)
    """The reasons for the score. Each has a `kind` ("pictures", "words", "not", "frames" or
    "people", and more may be added) and a `logit` for its strength. Their other fields are private.
    """
    spans: tuple[Clip, ...] = ()
    """The ranges that the thumbnail plays: the `clips`, trimmed to the shots that match."""
    poster: float | None = None
    """The time of the thumbnail's best frame, in seconds."""
    moments: tuple[Clip, ...] | None = None
    """Every range of the video that matches, in time order. It is None unless the search had
    `moments=True`.
    """
    rough: bool = False
    """Whether the video has had only the quick pass of indexing. If so, its thumbnails are rows of
    stills, and their times may be several seconds off.
    """
    query: str | None = field(default=None, compare=False)
    """The sentence that was searched for, or None if there was none."""
    picked_by: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The kinds of evidence that chose the clips, such as "pictures" or "words"."""
    why: str = field(default="", repr=False, compare=False)
    """A few plain sentences on why these clips were chosen. The wording may change."""
    _made_with: tuple[object, ...] = field(default=(), repr=False, compare=False)

    @property
    def sure(self) -> bool:
        """Whether the video very likely matches, which means a `score` of at least 0.9."""
        return self.score >= SURE_SCORE

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and `sure` as a dictionary that `json.dumps` accepts."""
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
