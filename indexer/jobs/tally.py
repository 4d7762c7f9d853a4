"""Count how far a pass is, in files and in footage, and estimate the time left."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from gtpsearch.indexer.report import IndexProgress, Stage

_SECONDS_BEFORE_ESTIMATING = 2


@dataclass(eq=False)
class Footage:
    """One file's. The `seconds` of a new one are 0 until it has been opened."""

    size_bytes: int
    seconds: float = 0
    share: float = 0


class Tally:
    """Files that are yet to be opened are taken to have the bit rate of those that have been."""

    def __init__(self, stage: Stage, *, quick: bool) -> None:
        self._stage, self._quick = stage, quick
        self._files = self._files_done = self._known_bytes = self._unknown_bytes = 0
        self._known_seconds = self._seconds_done = 0.0
        self._under_way: set[Footage] = set()
        self._first_move: tuple[float, float] | None = None

    @property
    def is_done(self) -> bool:
        return self._files_done == self._files

    def expect(self, files: Iterable[Footage]) -> None:
        for footage in files:
            self._files += 1
            self._count(footage, 1)

    def advance(self, footage: Footage, share: float, seconds: float) -> None:
        if seconds:
            self._count(footage, -1)
            footage.seconds = seconds
            self._count(footage, 1)
        footage.share = max(footage.share, share)
        self._under_way.add(footage)

    def end(self, footage: Footage) -> None:
        """A file that was never opened, such as a copy, is no footage."""
        self._under_way.discard(footage)
        self._files_done += 1
        self._seconds_done += footage.seconds
        self._unknown_bytes -= 0 if footage.seconds else footage.size_bytes

    def progress(self) -> IndexProgress:
        rate = self._known_seconds / self._known_bytes if self._known_bytes else 0
        total = self._known_seconds + self._unknown_bytes * rate
        under_way = sum(one.share * one.seconds for one in self._under_way)
        done = total if self.is_done else min(total, self._seconds_done + under_way)
        files = self._files_done + sum(one.share for one in self._under_way)
        left = self._seconds_left(done, total)
        return IndexProgress(files, self._files, self._stage, self._quick, done, total, left)

    def _count(self, footage: Footage, sign: int) -> None:
        if footage.seconds:
            self._known_seconds += sign * footage.seconds
            self._known_bytes += sign * footage.size_bytes
        else:
            self._unknown_bytes += sign * footage.size_bytes

    def _seconds_left(self, done: float, total: float) -> float | None:
        """At the pace since the first movement, so that Ray's start does not count."""
        if self.is_done:
            return 0
        if self._first_move is None:
            self._first_move = (time.monotonic(), done) if done else None
            return None
        spent, gained = time.monotonic() - self._first_move[0], done - self._first_move[1]
        is_known = spent >= _SECONDS_BEFORE_ESTIMATING and gained > 0
        return spent * (total - done) / gained if is_known else None
