"""What `index` and `prune` tell their callers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gtpsearch.indexer.sources.locations import Location

Stage = Literal["indexing", "transcribing"]


@dataclass(frozen=True)
class Skipped:
    """A file that `index` could not read, in whole or in part."""

    path: Location
    """The file's path or address."""
    reason: str
    """What went wrong, in words for the user."""


@dataclass
class IndexReport:
    """What one call of `index` did."""

    indexed: int = 0
    """How many files were indexed: new ones, changed ones, and ones that were computed again."""
    unchanged: int = 0
    """How many files were already in the store, and did not have to be indexed again."""
    offline: int = 0
    """How many stored files under the given paths cannot be reached, as on an unplugged drive. They
    stay searchable.
    """
    missing: int = 0
    """How many stored files under the given paths are gone from a drive that is still there. They
    stay searchable until `prune` removes them.
    """
    reencoded: int = 0
    """How many stored videos were prepared again for a new head."""
    subtitles: int = 0
    """How many subtitle files were read."""
    transcribed: int = 0
    """How many videos went through speech recognition."""
    skipped: list[Skipped] = field(default_factory=list)
    """The files that could not be read, each with the reason."""
    upgraded: int = 0
    """How many stored videos had their shots found and their proxy videos made again, as after a
    change of `proxy_height` or an upgrade of the store.
    """
    rough: int = 0
    """How many videos in the whole store have had only the quick pass so far."""


@dataclass(frozen=True)
class IndexProgress:
    """How far `index` has got. It is passed to `on_progress`.

    The counts are for the current pass, and start again with each: the quick pass, the full pass,
    then speech recognition.
    """

    done: float
    """How many files are done. A file that is under way counts as a fraction."""
    total: int
    """How many files this pass has."""
    stage: Stage = "indexing"
    """"transcribing" during speech recognition, and otherwise "indexing"."""
    quick: bool = False
    """Whether this is the quick pass."""
    done_seconds: float = 0
    """How many seconds of video are done."""
    total_seconds: float = 0
    """How many seconds of video this pass has. In the quick pass it is an estimate, which is 0
    until a file has been opened.
    """
    seconds_left: float | None = None
    """An estimate of how long this pass will still take. It is None until the speed is known."""


OnProgress = Callable[[IndexProgress], None]


@dataclass(frozen=True)
class PruneReport:
    """What `prune` removed from the store, or with `dry_run`, what it would remove."""

    files: list[Location]
    """The paths and addresses that were removed."""
    videos: int
    """How many videos were removed. A video stays while the store has another copy of its file."""
    offline: int
    """How many unreachable files were kept, because their drive may only be unplugged."""
