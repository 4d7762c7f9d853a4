"""Source files: what tells that one has changed, and why one is not where it was."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class SourceFile:
    """Unchanged while its path, size and time are. It was found under the folder `root`."""

    path: Path
    size_bytes: int
    modified_ns: int
    root: str = field(compare=False)
    mount: str = field(compare=False)

    @classmethod
    def at(cls, path: Path, root: str) -> Self:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "not a regular file")
        return cls(path, status.st_size, status.st_mtime_ns, root, _mount(path, status.st_dev))

    def is_unchanged(self) -> bool:
        try:
            return self.at(self.path, self.root) == self
        except OSError:
            return False

    def was(self, old: "SourceFile") -> bool:
        """Of a file with the same content: whether that one has been moved here."""
        absent = absent_files([old])
        return bool(absent.missing or (absent.offline and old.modified_ns == self.modified_ns))


@dataclass(frozen=True)
class Failure:
    """Why a file is not indexed. Without a size and time, the fault was not in its content."""

    size_bytes: int | None
    modified_ns: int | None
    reason: str

    @property
    def lasting(self) -> bool:
        return self.size_bytes is not None

    def holds_for(self, source: SourceFile) -> bool:
        return (self.size_bytes, self.modified_ns) == (source.size_bytes, source.modified_ns)


@dataclass(frozen=True)
class Absent:
    """`missing` files are gone from a drive that is there. `offline` ones may well come back."""

    missing: list[Path]
    offline: list[Path]


def absent_files(sources: Iterable[SourceFile]) -> Absent:
    @cache
    def drive_is_there(root: str, mount: str) -> bool:
        try:  # A drive that is unplugged leaves no folder, or an empty one.
            with os.scandir(root) as entries:
                return any(entries) and os.path.ismount(mount)
        except OSError:
            return False

    absent = Absent([], [])
    for source in sources:
        try:
            source.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            there = drive_is_there(source.root, source.mount)
            (absent.missing if there else absent.offline).append(source.path)
        except OSError:
            absent.offline.append(source.path)
    return absent


def _mount(path: Path, device: int) -> str:
    return _mount_above((path.resolve() if path.is_symlink() else path).parent, device)


@lru_cache(64)
def _mount_above(folder: Path, _device: int) -> str:
    real = folder.resolve()
    return str(next(filter(os.path.ismount, (real, *real.parents)), real.anchor))
