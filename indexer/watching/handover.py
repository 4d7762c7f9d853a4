"""Paths that a program hands to a running watcher. They must lie under the operator's roots."""

import contextlib
import os
import re
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from gtpsearch.gtp.errors import GtpSearchError, InputError, NoStoreError
from gtpsearch.indexer.report import Skipped
from gtpsearch.indexer.sources.changes import exists
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import (
    Location,
    StrPath,
    is_address,
    is_under,
    locate,
    stored_spelling,
)
from gtpsearch.indexer.sources.roots import Roots
from gtpsearch.indexer.sources.scan import OnSkip
from gtpsearch.indexer.sources.web.address import WebAddress
from gtpsearch.indexer.sources.web.reach import Reach
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.rough import rough_videos
from gtpsearch.indexer.watching.watcher import Watcher

# A step upwards, or a chain to another file system.
_LEAVES_ADDRESS = re.compile(r"(^|[/\\])\.\.([/\\]|$)|::")


class OutsideError(GtpSearchError):
    """A path is not under any of the roots."""


@dataclass
class PathState:
    """The video files at or under a path. Those that are `rough` or `done` can be searched."""

    path: Location
    waiting: int = 0
    rough: int = 0
    done: int = 0
    failed: list[Skipped] = field(default_factory=list)


class Handover:
    def __init__(self, store: StrPath | None, roots: Roots, watcher: Watcher) -> None:
        self._store, self._roots, self.watcher = store, roots, watcher
        web = (root for root in roots.patterns if isinstance(root, WebAddress))
        self._reach = Reach(folders=tuple(f"{root}/" for root in web))
        watcher.lookout.ask(self._unfinished)

    def checked(self, name: str) -> Location:
        """Nothing outside the roots is looked at, so the answer does not tell what is there."""
        if not self._is_inside(shown := stored_spelling(name)):
            raise OutsideError(f"{shown} is not under a folder that this server may index.")
        if not exists(path := locate(name)):
            raise InputError(f"{path} does not exist.")
        return path

    def take(self, path: Location) -> None:
        self.watcher.lookout.ask(partial(self._files, path, self.watcher.lookout.warn))

    def state(self, path: Location) -> PathState:
        state, unread = PathState(path), list[Skipped]()
        files = self._files(path, lambda *fault: unread.append(Skipped(*fault)))
        with contextlib.suppress(NoStoreError), Store(self._store) as store:
            video = store.video_at(path)
            held = store.source_files([video.number]) if video else store.source_files(folder=path)
            rough, failures, is_busy = rough_videos(store), store.failures(), self.watcher.is_busy
            for file in files:
                if file in held:
                    state.rough += held[file] in rough
                    state.done += held[file] not in rough
                elif (failure := failures.get(file.path)) and (
                    failure.holds_for(file) or not (failure.lasting or is_busy)
                ):
                    state.failed.append(Skipped(file.path, failure.reason))
        state.waiting = len(files) - state.rough - state.done - len(state.failed)
        state.failed += unread if isinstance(path, WebAddress) else ()
        return state

    def _is_inside(self, name: str) -> bool:
        roots = self._roots.patterns
        if is_address(name):  # As text, since `locate` may connect to it.
            prefixes = [f"{str(root).rstrip('/')}/" for root in roots if is_address(root)]
            is_plain = not _LEAVES_ADDRESS.search(unquote(name))
            return is_plain and f"{name}/".startswith(tuple(prefixes))
        if not (
            name.isprintable() and Path(name).is_absolute() and is_under(locate(name), {*roots})
        ):
            return False
        real_roots = {Path(os.path.realpath(root)) for root in roots if isinstance(root, Path)}
        return is_under(Path(os.path.realpath(name)), real_roots)

    def _files(self, path: Location, on_skip: OnSkip) -> list[SourceFile]:
        """Without any that a link leads to from outside."""
        found = self._roots.scan([self._confined(path)], on_skip)
        return [
            file if file.is_on_the_web else replace(file, root=str(self._roots.holding(path)))
            for file in found
            if self._is_inside(str(file.path)) and self._roots.lists(file.path)
        ]

    def _confined(self, path: Location) -> Location:
        """Redirects and playlists must stay under the roots too."""
        return path.reaching(self._reach) if isinstance(path, WebAddress) else path

    def _unfinished(self) -> list[SourceFile]:
        """What an earlier server left rough."""
        with contextlib.suppress(NoStoreError), Store(self._store) as store:
            rough = rough_videos(store)
            files = (file for file, number in store.source_files().items() if number in rough)
            return [
                replace(file, path=self._confined(file.path))
                for file in files
                if file.can_be_asked and self._roots.holding(file.path)
            ]
        return []
