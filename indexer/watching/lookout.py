"""Notice new and changed files, and tell of each once it has been fully written."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import watchfiles

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.analyses.passes import SIDE_FILE_SUFFIXES
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.roots import Roots, is_folder
from gtpsearch.indexer.sources.side_files import folders_served
from gtpsearch.indexer.watching.settling import Settling

_TICK_MS = 500
_LEAST_SECONDS_BETWEEN_SCANS, _LEAST_SECONDS_BETWEEN_LISTINGS = 5, 60  # A listing may be billed.
_REST_PER_SCAN = 100  # Times its processor time, and a tenth of that times its duration.
_TICKS_BEFORE_WATCHING_AGAIN = 120
_SUFFIXES = VIDEO_SUFFIXES | SIDE_FILE_SUFFIXES

_log = logging.getLogger(__name__)


class Lookout:
    """It watches the `roots` by their file system's events, and scans them now and then.

    Network drives and addresses give no events. `on_ready` gets videos only: a change to a side
    file counts as one to the videos beside it.
    """

    def __init__(
        self, roots: Roots, on_ready: Callable[[list[SourceFile]], None], stop: threading.Event
    ) -> None:
        self._roots, self._on_ready, self._stop = roots, on_ready, stop
        self._seen: dict[Location, dict[Location, SourceFile]] = {r: {} for r in roots.patterns}
        self._next_scan = dict.fromkeys(roots.patterns, 0.0)
        self._settling = Settling()
        self._asked: deque[Callable[[], list[SourceFile]]] = deque()
        self._said: set[str] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._asked or not all(self._next_scan.values()) or self._settling.files)

    def ask(self, find: Callable[[], list[SourceFile]]) -> None:
        """From any thread: also tell of the files that this finds."""
        self._asked.append(find)

    def run(self) -> None:
        for events in self._ticks():
            for change, path in events:
                self._follow(change, path)
            for root, due in self._next_scan.items():
                if time.monotonic() >= due:
                    self._scan(root)
            while self._asked:
                self._settling.add(self._guarded(self._asked[0]))
                self._asked.popleft()
            with self._settling.settled() as files:
                self._tell(files)

    def warn(self, path: Location, reason: str) -> None:
        self._say_once(f"Skipped {path}: {reason}")

    def _ticks(self) -> Iterator[list[tuple[watchfiles.Change, Path]]]:
        """Twice a second, with the events since the last."""
        while not self._stop.is_set():
            local = (root for root in self._seen if isinstance(root, Path) and is_folder(root))
            names = {root.resolve(): root for root in local}  # macOS reports real paths.
            try:
                for changes in self._watch(names) if names else ():
                    yield [
                        (change, root / Path(name).relative_to(real))
                        for change, name in changes
                        for real, root in names.items()
                        if Path(name).is_relative_to(real)
                    ]
            except (OSError, RuntimeError) as error:  # Such as the limit on watched folders.
                self._say_once(f"For now, new files are found only by scanning: {error}")
            for _ in range(_TICKS_BEFORE_WATCHING_AGAIN):
                if self._stop.wait(_TICK_MS / 1000):
                    return
                yield []

    def _watch(self, folders: Iterable[Path]) -> Iterator[set[tuple[watchfiles.Change, str]]]:
        return watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=_TICK_MS,
            step=_TICK_MS // 2,
            stop_event=self._stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )

    def _follow(self, change: watchfiles.Change, path: Path) -> None:
        is_new_folder = change is watchfiles.Change.added and is_folder(path)
        is_ours = is_new_folder or path.suffix.lower() in _SUFFIXES
        if not is_ours or (root := self._roots.holding(path)) is None:
            return
        seen = self._seen[root]
        if not os.path.exists(path):
            self._tell(self._side_files([seen.pop(path)] if path in seen else []))
        elif self._roots.lists(path) and (is_new_folder or not is_folder(path)):
            found = self._roots.scan([path], self.warn, _SUFFIXES)
            files = [replace(f, root=str(root)) for f in found if self._roots.lists(f.path)]
            seen.update({file.path: file for file in files})
            self._settling.add(files)

    def _scan(self, root: Location) -> None:
        def find() -> list[SourceFile]:
            return self._roots.scan([root], self.warn, _SUFFIXES) if is_folder(root) else []

        started, spent, before = time.monotonic(), time.thread_time(), self._seen[root]
        self._seen[root] = now = {file.path: file for file in self._guarded(find)}
        rest = _REST_PER_SCAN * max(time.thread_time() - spent, (time.monotonic() - started) / 10)
        self._settling.add(file for path, file in now.items() if before.get(path) != file)
        self._tell(self._side_files(file for path, file in before.items() if path not in now))
        is_local = isinstance(root, Path)
        least = _LEAST_SECONDS_BETWEEN_SCANS if is_local else _LEAST_SECONDS_BETWEEN_LISTINGS
        self._next_scan[root] = time.monotonic() + max(least, rest)

    def _tell(self, files: list[SourceFile]) -> None:
        sides = set(self._side_files(files))
        videos = [file for file in files if file not in sides]
        if folders := {folder for file in sides for folder in folders_served(file.path)}:
            beside = (
                f for s in self._seen.values() for f in s.values() if f.path.parent in folders
            )
            videos += (
                file
                for file in beside
                if file.path.suffix.lower() in VIDEO_SUFFIXES and not self._settling.holds(file)
            )
        if videos:
            self._on_ready(videos)

    @staticmethod
    def _side_files(files: Iterable[SourceFile]) -> list[SourceFile]:
        return [file for file in files if file.path.suffix.lower() in _SUFFIXES - VIDEO_SUFFIXES]

    def _guarded(self, find: Callable[[], list[SourceFile]]) -> list[SourceFile]:
        try:
            return find()
        except (InputError, OSError) as error:
            self._say_once(str(error))
            return []

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            _log.warning("%s", message)
