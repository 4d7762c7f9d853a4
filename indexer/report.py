"""What `index` and `prune` tell their callers."""

from dataclasses import dataclass, field
from typing import Literal

from gtpsearch.indexer.sources.locations import Location

Stage = Literal["indexing", "transcribing"]


@dataclass(frozen=True)
class Skipped:
    path: Location
    reason: str


@dataclass
class IndexReport:
    """`indexed` counts files that were new, changed or computed again.

    `reencoded` counts videos brought to a new head, `subtitles` the files of them that were read,
    and `transcribed` videos. `upgraded` videos gained shots, or a proxy video of another height.
    `offline` and `missing` count files of the store, under the paths given, that were not found.
    """

    indexed: int = 0
    unchanged: int = 0
    offline: int = 0
    missing: int = 0
    reencoded: int = 0
    subtitles: int = 0
    transcribed: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    upgraded: int = 0


@dataclass(frozen=True)
class IndexProgress:
    """`done` counts parts of files too, so that it moves during a long video."""

    done: float
    total: int
    stage: Stage = "indexing"


@dataclass(frozen=True)
class PruneReport:
    """The `files` forgotten, how many `videos` went with them, and the `offline` files kept."""

    files: list[Location]
    videos: int
    offline: int
