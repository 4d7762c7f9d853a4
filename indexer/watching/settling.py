"""Tell when a file has been fully written."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from gtpsearch.indexer.sources.files import Sighting, SourceFile
from gtpsearch.indexer.sources.locations import Location

QUIET_SECONDS = 2
_QUIET_SECONDS_IF_OPEN = 300  # Some programs keep a finished file open for good.


class _Waiting(NamedTuple):
    seen: Sighting
    since: float
    due: float


class Settling:
    """A file has settled when it has stopped changing, and no program is seen to be writing it.

    The time is our own, since a copy keeps its original's, and a server's clock may be off.
    """

    def __init__(self) -> None:
        self.files: dict[Location, _Waiting] = {}
        self._leaving: set[Location] = set()

    def holds(self, file: SourceFile) -> bool:
        return file.path in self.files and file.path not in self._leaving

    def add(self, files: Iterable[SourceFile]) -> None:
        for file in files:
            now = time.monotonic()
            if not isinstance(file.path, Path):  # An object appears whole.
                self.files[file.path] = _Waiting(Sighting(file, 0), now, now)
                continue
            try:
                self.files[file.path] = _Waiting(Sighting.now(file), now, now + QUIET_SECONDS)
            except OSError:
                self.files.pop(file.path, None)

    @contextlib.contextmanager
    def settled(self) -> Iterator[list[SourceFile]]:
        """They stay among the `files` until the block ends."""
        now, ready = time.monotonic(), []
        due = [one for one in self.files.values() if one.due <= now]
        being_written = _open_for_writing() if due else set()
        for one in due:
            path = one.seen.source.path
            if isinstance(path, Path) and one.seen.has_changed():
                self.add([one.seen.source])
            elif _identity(path) in being_written and now - one.since < _QUIET_SECONDS_IF_OPEN:
                self.files[path] = one._replace(due=now + QUIET_SECONDS)
            else:
                ready.append(one.seen.source)
        self._leaving = {file.path for file in ready}
        yield ready
        while self._leaving:
            del self.files[self._leaving.pop()]


def _open_for_writing() -> set[tuple[int, int]]:
    """Only Linux tells how a file is open, and only of the processes that we may look into."""
    found: set[tuple[int, int]] = set()
    if sys.platform != "linux":
        return found
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            files = (file for file in process.open_files() if file.flags & os.O_ACCMODE)
            found.update(filter(None, (_identity(Path(file.path)) for file in files)))
    return found


def _identity(path: Location) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        if isinstance(path, Path):
            return (status := path.stat()).st_dev, status.st_ino
    return None
