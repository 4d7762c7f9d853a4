"""What `index` and `prune` tell their callers."""

from collections.abc import Callable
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
    `rough` counts the store's videos that are left with only the quick pass.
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
    rough: int = 0


@dataclass(frozen=True)
class IndexProgress:
    """Of one pass, which may be the `quick` one. `done` and `total` count files, and parts of them.

    `done_seconds` and `total_seconds` count footage. In the quick pass the total is an estimate,
    which is 0 until a file has been opened. `seconds_left` is None until there is a pace to go by.
    """

    done: float
    total: int
    stage: Stage = "indexing"
    quick: bool = False
    done_seconds: float = 0
    total_seconds: float = 0
    seconds_left: float | None = None


OnProgress = Callable[[IndexProgress], None]


@dataclass(frozen=True)
class PruneReport:
    """The `files` forgotten, how many `videos` went with them, and the `offline` files kept."""

    files: list[Location]
    videos: int
    offline: int
