"""What a search returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.ranking.evidence import Evidence

_STRIP_STEPS = 200

Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Clip:
    """Times are in seconds. `score` is the head's estimate that the clip shows the sentence.

    It is 1 where people chose the clip, or it holds a line that matched or the example's frame.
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
    """A video and its thumbnail's clips. `score` is from 0 to 1, and 0.5 is the cut-off.

    It is `offline` if its file cannot be reached now. `line` has the words that matched, if any
    did. `relevance` runs over the whole video in equal steps, and is 1 where it looks most right.
    `evidence` has the reasons for its place.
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


def sure_clips(numbers: Iterable[int], duration_seconds: float) -> tuple[Clip, ...]:
    return tuple(Clip(*clip_span(number, duration_seconds), 1.0) for number in numbers)


def spans(clips: Sequence[Clip]) -> list[tuple[float, float]]:
    """The start and end of each run of clips that touch."""
    starts, ends = [clip.start for clip in clips], [clip.end for clip in clips]
    firsts = [start for start in starts if start not in ends]
    return list(zip(firsts, [end for end in ends if end not in starts], strict=True))


def strip(values: NDArray[np.floating]) -> tuple[float, ...]:
    """A value for each clip to few enough to draw. Each step keeps its highest."""
    steps = min(len(values), _STRIP_STEPS)
    peaks = np.maximum.reduceat(values, np.arange(steps) * len(values) // steps)
    return tuple(peaks.astype(float).round(2).tolist())
