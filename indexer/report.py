"""What `index` tells its caller."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass
class IndexReport:
    """`indexed` counts new and changed files; `reencoded`, videos brought to a new head."""

    indexed: int = 0
    unchanged: int = 0
    reencoded: int = 0
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class IndexProgress:
    """`done` counts parts of files too, so that it moves during a long video."""

    done: float
    total: int
