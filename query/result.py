"""What a search returns. The fields are the keys of `query --json`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """Times are in seconds. `score` is the head's estimate that the clip shows the sentence."""

    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Result:
    """A video and its thumbnail's clips. `score` is from 0 to 1, and 0.5 is the cut-off.

    It is `offline` if its file cannot be reached now.
    """

    id: str
    path: Path
    score: float
    duration: float
    clips: tuple[Clip, ...]
    offline: bool = False
