"""Source files: what tells that one has changed, and why one is not where it was."""

import io
import stat
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.indexer.sources.locations import Location, as_os_errors, locate_place
from gtpsearch.indexer.sources.mounts import mount_of, system_mounts
from gtpsearch.indexer.sources.spellings import are_one_file
from gtpsearch.indexer.sources.web.address import WebAddress

_NOT_THERE = (FileNotFoundError, NotADirectoryError)
_PIECE_BYTES = 8 * 2**20
_NOT_WHOLE = "signed"

_Drive = tuple[str, str]
"""The root and the mount of some files."""


@dataclass(frozen=True, slots=True)
class SourceFile:
    """Unchanged while its path, size and time are. It was found under the folder `root`.

    On the web, `root` is its origin, and `mount` tells whether its address had a signature.
    """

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
        return cls(path, info["size"] or 0, _time(seconds, str(info.get("ETag"))), root, "")

    @classmethod
    def at(cls, path: Location, root: str) -> Self:
        if isinstance(path, WebAddress):
            size, seconds, tag, _ = path.version()
            return cls(path, size, _time(seconds, tag), root, "" if path.is_whole else _NOT_WHOLE)
        if not isinstance(path, Path):
            with as_os_errors():
                return cls.listed(path, root, path.fs.info(path.path))
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "not a regular file")
        return cls(path, status.st_size, status.st_mtime_ns, root, mount_of(path, status.st_dev))

    @property
    def is_on_the_web(self) -> bool:
        return isinstance(self.path, WebAddress)

    @property
    def can_be_asked(self) -> bool:
        """Of a stored file. What a server says to an address without its query means nothing."""
        return self.mount != _NOT_WHOLE

    def is_unchanged(self) -> bool:
        try:
            return self.can_be_asked and self.at(self.path, self.root) == self
        except OSError:
            return False

    def was(self, old: "SourceFile") -> bool:
        """Of a file with the same content: whether that one has been moved here."""
        if old.root == self.root and old.path != self.path and are_one_file(old.path, self.path):
            return True  # Only its name's case has changed, and the old one still leads to it.
        near = old.root == self.root or old.modified_ns == self.modified_ns
        return near and old.mount == self.mount and isinstance(_fault(old), _NOT_THERE)


@dataclass(frozen=True)
class Sighting:
    """A file as it was before it was read. No program can set `changed_ns` back.

    The web is not asked again, one request after another. There, jobs hash what they fetch.
    """

    source: SourceFile
    changed_ns: int

    @classmethod
    def now(cls, source: SourceFile) -> Self:
        if source.is_on_the_web:
            return cls(source, 0)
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
    """Give it all the files of each root, since one that is there vouches for its drive.

    Those on the web are left out: see `absent_from_the_web`.
    """
    faults = {source: _fault(source) for source in sources}
    gone = {_drive(source) for source, fault in faults.items() if isinstance(fault, _NOT_THERE)}
    away = _drives_away(gone, (source for source, fault in faults.items() if fault is None))
    absent = Absent([], [])
    for source, fault in faults.items():
        if fault is not None:
            there = isinstance(fault, _NOT_THERE) and _drive(source) not in away
            (absent.missing if there else absent.offline).append(source.path)
    return absent


def count_absent(some: Iterable[SourceFile], stored: Iterable[SourceFile]) -> tuple[int, int]:
    """How many are missing, and how many offline. Any of the `stored` files may vouch for them."""
    gone, unreadable = Counter[_Drive](), 0
    for source in some:
        if isinstance(fault := _fault(source), _NOT_THERE):
            gone[_drive(source)] += 1
        elif fault is not None:
            unreadable += 1
    away = sum(gone[drive] for drive in _drives_away(gone, stored))
    return gone.total() - away, away + unreadable


def _drive(source: SourceFile) -> _Drive:
    return source.root, source.mount


def _drives_away(drives: Iterable[_Drive], witnesses: Iterable[SourceFile]) -> set[_Drive]:
    """An unplugged drive leaves no folder, an empty one, or another drive in its place."""

    def is_surely_there(root: str, mount: str) -> bool:
        try:
            with as_os_errors():
                return mount in ("", *system_mounts()) and any(locate_place(root).iterdir())
        except OSError:
            return False

    away, left = {drive for drive in drives if not is_surely_there(*drive)}, iter(witnesses)
    while away and (source := next(left, None)):
        if _drive(source) in away and _fault(source) is None:
            away.remove(_drive(source))
    return away


def pieces_of(path: Location) -> Iterator[bytes]:
    try:
        if isinstance(path, WebAddress):
            yield from path.pieces()
            return
        with as_os_errors(), path.open("rb") as file:
            while data := file.read(_PIECE_BYTES):
                yield data
    except OSError as error:
        raise UnreadableError(error) from error


@contextmanager
def seekable(path: Location) -> Iterator[Location]:
    """The file itself, or a copy of one that can be read only from start to end."""
    try:
        if isinstance(path, WebAddress):
            path.open("rb").close()
    except io.UnsupportedOperation:
        with tempfile.TemporaryDirectory(prefix="gtpsearch") as folder:
            with (copy := Path(folder, "source")).open("wb") as file:
                file.writelines(pieces_of(path))
            yield copy
        return
    except OSError as error:
        raise UnreadableError(error) from error
    yield path


def _time(seconds: int, tag: str) -> int:
    return seconds * 10**9 + zlib.crc32(tag.encode()) % 10**9


def _fault(source: SourceFile) -> OSError | None:
    if isinstance(source.path, WebAddress):
        return None
    try:
        with as_os_errors():
            source.path.stat()
    except OSError as error:
        return error.with_traceback(None)
    return None
