"""What a search returns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gtpsearch.indexer.locations import Location

_STRIP_STEPS = 200


@dataclass(frozen=True)
class Clip:
    """Times are in seconds. `score` is the head's estimate that the clip shows the sentence."""

    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Result:
    """A video and its thumbnail's clips. `score` is from 0 to 1, and 0.5 is the cut-off.

    It is `offline` if its file cannot be reached now. `relevance` runs over the whole video in
    equal steps, and is 1 where it fits the sentence best.
    """

    id: str
    path: Location
    score: float
    duration: float
    clips: tuple[Clip, ...]
    offline: bool = False
    relevance: tuple[float, ...] = field(default=(), repr=False)


def strip(values: NDArray[np.floating]) -> tuple[float, ...]:
    """A value for each clip to few enough to draw. Each step keeps its highest."""
    steps = min(len(values), _STRIP_STEPS)
    peaks = np.maximum.reduceat(values, np.arange(steps) * len(values) // steps)
    return tuple(peaks.astype(float).round(2).tolist())
