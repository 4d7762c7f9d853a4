"""Index files as they arrive. In between, hold neither Ray nor the store's lock."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from gtpsearch.gtp.errors import GtpSearchError, InputError, NoStoreError
from gtpsearch.gtp.runtimes.packages import require
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.report import IndexProgress, OnProgress
from gtpsearch.indexer.run import NOTHING_NAMED, keeping_up, located_in, remember
from gtpsearch.indexer.scheduling.schedule import Schedule
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, Named, StrPath
from gtpsearch.indexer.sources.roots import Roots, is_folder
from gtpsearch.indexer.sources.scan import exclusions
from gtpsearch.indexer.sources.web.address import WebAddress
from gtpsearch.indexer.store.found import Found
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import open_vector_index
from gtpsearch.indexer.watching.lookout import Lookout

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 60
_SECONDS_TO_STOP = 3

_log = logging.getLogger(__name__)

Reporting = Callable[[], AbstractContextManager[OnProgress]]
"""Gives the listener for one spell of work."""


class _StoppedError(Exception):
    pass


def folders_to_watch(
    store: StrPath | None, paths: "Iterable[Named] | None", exclude: Iterable[str] = ()
) -> Roots:
    """Without `paths` or `exclude`, those that the store remembers."""
    known, patterns = Roots({}), exclusions(exclude)
    with contextlib.suppress(NoStoreError), Store(store) as opened:
        known = Roots(opened.remembered_folders())
    if paths is None:
        if not known.patterns:
            raise InputError(NOTHING_NAMED)
        return Roots(known.patterns, patterns)
    folders = located_in(store, paths)
    for folder in folders:
        # A remembered one may be on an unplugged drive, and an address need hold nothing yet.
        if isinstance(folder, Path) and not (is_folder(folder) or folder in known.patterns):
            raise InputError(f"{folder} is not a folder.")
    return Roots({folder: patterns or known.patterns_for(folder) for folder in folders})


class Watcher:
    """`progress` is that of the most urgent pass under way, if there is one."""

    def __init__(
        self,
        store: StrPath | None,
        roots: Roots,
        options: Options,
        *,
        quick: bool = False,
        retry_failed: bool = False,
        reporting: Reporting = lambda: contextlib.nullcontext(lambda _: None),
    ) -> None:
        require("ray", "Indexing")
        options.check(quick=quick)
        for root in roots.patterns:
            if isinstance(root, WebAddress):
                raise InputError(f"{root} cannot be watched, since the web has no listings.")
        self.progress: IndexProgress | None = None
        self._store, self._roots, self._options = store, roots, options
        self._quick, self._retry_failed, self._reporting = quick, retry_failed, reporting
        self._stop, self._wake, self._lock = threading.Event(), threading.Event(), threading.Lock()
        self._arrived: dict[Location, SourceFile] = {}
        self._under_way: list[Sequence[SourceFile]] = []
        self._is_first = True
        self.lookout = Lookout(roots, self._receive, self._stop)

    @property
    def is_busy(self) -> bool:
        if self.lookout.is_busy:  # Asked first, since files pass from there to here.
            return True
        with self._lock:
            return bool(self._arrived or self._under_way)

    def run(self) -> None:
        """Until it is interrupted. After an error, such as a full disk, it tries again."""
        if self._roots.patterns:
            self._wake.set()  # The folders are remembered even while they are empty.
        with self._beside(self.lookout.run), contextlib.suppress(_StoppedError):
            pause, last_error = _FIRST_PAUSE_SECONDS, ""
            while not self._stop.is_set():
                if not self._wake.wait(1):  # On Windows, only Ctrl-C between waits is seen.
                    continue
                try:
                    self._work()
                    pause, last_error = _FIRST_PAUSE_SECONDS, ""
                except (GtpSearchError, OSError) as error:
                    if last_error != (last_error := str(error)):
                        _log.warning("%s The watcher will try again.", error)
                    self._stop.wait(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                    self._wake.set()

    def in_background(self) -> AbstractContextManager[None]:
        return self._beside(self.run)

    @contextlib.contextmanager
    def _beside(self, work: Callable[[], None]) -> Iterator[None]:
        def run() -> None:
            try:
                work()
            except Exception:  # noqa: BLE001 (a server goes on answering)
                _log.exception("Watching has stopped, because of a bug in gtpsearch.")
                self._stop.set()

        (thread := threading.Thread(target=run, daemon=True)).start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join(_SECONDS_TO_STOP)

    def _receive(self, files: Iterable[SourceFile]) -> None:
        with self._lock:
            self._arrived.update({file.path: file for file in files})
        self._wake.set()

    def _work(self) -> None:
        """One spell, which lasts until nothing is left to do."""
        self._wake.clear()
        try:
            with (
                open_writer(self._store) as writer,
                self._reporting() as report,
                open_vector_index(writer.store, device=self._options.device) as vector_index,
            ):
                remember(writer, self._roots)
                on_progress = partial(self._note, report)
                listeners = keeping_up(writer.store, vector_index, on_progress, quick=self._quick)
                schedule = Schedule(writer, self._options, listeners, quick=self._quick)
                self._admit(schedule)
                schedule.run(partial(self._admit, schedule))
                while not vector_index.sync(wait=False):  # It is being trained or tidied.
                    time.sleep(0.2)
                    self._admit(schedule)
                    if self._under_way:
                        schedule.run(partial(self._admit, schedule))
        finally:
            self.progress = None
            with self._lock:
                left = {file.path: file for files in self._under_way for file in files}
                self._arrived, self._under_way = left | self._arrived, []
        if count := len(schedule.ledger.indexed):
            _log.info("Up to date, after indexing %d file%s.", count, "s" * (count != 1))

    def _admit(self, schedule: Schedule) -> None:
        if self._stop.is_set():
            raise _StoppedError
        with self._lock:
            if not (files := list(self._arrived.values())):
                return
            self._arrived = {}
            self._under_way.append(files)
            self._wake.clear()
        schedule.add(
            Found(files),
            self._roots,
            retry_failed=self._retry_failed and self._is_first,
            everywhere=self._is_first,
            on_done=partial(self._under_way.remove, files),
        )
        self._is_first = False

    def _note(self, report: OnProgress, progress: IndexProgress) -> None:
        self.progress = progress
        report(progress)
