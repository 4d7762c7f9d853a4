"""Source files: what tells that one has changed, and why one is not where it was."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.indexer.sources.locations import Location, as_os_errors, from_stored

_NOT_THERE = (FileNotFoundError, NotADirectoryError)
_PIECE_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class SourceFile:
    """Unchanged while its path, size and time are. It was found under the folder `root`."""

    path: Location
    size_bytes: int
    modified_ns: int
    root: str = field(compare=False)
    mount: str = field(compare=False)

    @classmethod
    def listed(cls, path: Location, root: str, info: dict[str, Any]) -> Self:
        """From fsspec. Object stores time to the second, so the rest comes from any ETag."""
        time = info.get("LastModified") or info.get("last_modified") or info.get("mtime") or 0
        seconds = int(time.timestamp() if isinstance(time, datetime) else time)
        tag = zlib.crc32(str(info.get("ETag")).encode()) % 10**9
        return cls(path, info["size"] or 0, seconds * 10**9 + tag, root, "")

    @classmethod
    def at(cls, path: Location, root: str) -> Self:
        if not isinstance(path, Path):
            with as_os_errors():
                return cls.listed(path, root, path.fs.info(path.path))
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
        near = old.root == self.root or old.modified_ns == self.modified_ns
        return near and old.mount == self.mount and isinstance(_fault(old), _NOT_THERE)


@dataclass(frozen=True)
class Sighting:
    """A file as it was before it was read. No program can set `changed_ns` back."""

    source: SourceFile
    changed_ns: int

    @classmethod
    def now(cls, source: SourceFile) -> Self:
        path = source.path
        return cls(
            source.at(path, source.root), path.stat().st_ctime_ns if isinstance(path, Path) else 0
        )

    def has_changed(self) -> bool:
        try:
            return self.now(self.source) != self
        except OSError:
            return True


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

    missing: list[Location]
    offline: list[Location]


def absent_files(sources: Iterable[SourceFile]) -> Absent:
    """Give it all the files of each root, since one that is there vouches for its drive."""
    faults = {source: _fault(source) for source in sources}
    vouched = {(source.root, source.mount) for source, fault in faults.items() if fault is None}

    @cache
    def drive_is_there(root: str, mount: str) -> bool:
        # An unplugged drive leaves no folder, an empty one, or another drive in its place.
        try:
            with as_os_errors():
                return (root, mount) in vouched or (
                    mount in ("", "/") and any(from_stored(root).iterdir())
                )
        except OSError:
            return False

    absent = Absent([], [])
    for source, fault in faults.items():
        if fault is not None:
            there = isinstance(fault, _NOT_THERE) and drive_is_there(source.root, source.mount)
            (absent.missing if there else absent.offline).append(source.path)
    return absent


def pieces_of(path: Location) -> Iterator[bytes]:
    try:
        with as_os_errors(), path.open("rb") as file:
            while data := file.read(_PIECE_BYTES):
                yield data
    except OSError as error:
        raise UnreadableError(error) from error


def _fault(source: SourceFile) -> OSError | None:
    try:
        with as_os_errors():
            source.path.stat()
    except OSError as error:
        return error.with_traceback(None)
    return None


def _mount(path: Path, device: int) -> str:
    return _mount_above((path.resolve() if path.is_symlink() else path).parent, device)


@lru_cache(64)
def _mount_above(folder: Path, _device: int) -> str:
    real = folder.resolve()
    return str(next(filter(os.path.ismount, (real, *real.parents)), real.anchor))
