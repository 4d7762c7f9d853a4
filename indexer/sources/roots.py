"""The paths that a run covers, each with the patterns that it leaves out."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.layout import PROXY_VIDEO_NAME
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, as_os_errors
from gtpsearch.indexer.sources.scan import OnSkip, is_excluded, is_hidden, scan
from gtpsearch.indexer.sources.web.address import WebAddress


@dataclass(frozen=True)
class Roots:
    """The patterns in `exclude` hold everywhere, also for stored files outside of these paths."""

    patterns: Mapping[Location, Sequence[str]]
    exclude: Sequence[str] = ()

    def holding(self, path: Location) -> "Location | None":
        """The nearest of them that is this path, or lies above it."""
        return next((one for one in (path, *path.parents) if one in self.patterns), None)

    def patterns_for(self, path: Location) -> list[str]:
        root = self.holding(path)
        return [*self.exclude, *(() if root is None else self.patterns[root])]

    def excludes(self, path: Location) -> bool:
        """By its own name, or by that of a folder between it and its root."""
        patterns = self.patterns_for(path)
        return bool(patterns) and any(is_excluded(step, patterns) for step in self._steps(path))

    def lists(self, path: Location) -> bool:
        """Whether a scan of its root would come to it."""
        hidden = any(is_hidden(s.name) for s in self._steps(path) if s not in self.patterns)
        return not (hidden or PROXY_VIDEO_NAME.search(path.as_posix()) or self.excludes(path))

    def _steps(self, path: Location) -> list[Location]:
        root = self.holding(path)
        return [path, *path.parents[: 0 if root is None else len(path.parts) - len(root.parts)]]

    def walk(
        self, paths: Iterable[Location], on_skip: OnSkip, suffixes: Set[str] = VIDEO_SUFFIXES
    ) -> Iterator[SourceFile]:
        """A file comes once for each of the paths that it lies under."""
        for path in paths:
            yield from scan([path], on_skip, self.patterns_for(path), suffixes)

    def scan(
        self, paths: Iterable[Location], on_skip: OnSkip, suffixes: Set[str] = VIDEO_SUFFIXES
    ) -> list[SourceFile]:
        return list({file.path: file for file in self.walk(paths, on_skip, suffixes)}.values())

    def outermost(self) -> list[Location]:
        """Those that lie in none of the others."""
        return [path for path in self.patterns if self.patterns.keys().isdisjoint(path.parents)]

    def others(self, unseen: Iterable[SourceFile]) -> Iterator[SourceFile]:
        """The stored files that a scan did not find, as they are now. Most were named outright.

        Those on the web are left to a survey.
        """
        for source in unseen:
            if not (source.is_on_the_web or self.excludes(source.path)):
                with contextlib.suppress(OSError):
                    yield SourceFile.at(source.path, source.root)


def is_folder(path: Location) -> bool:
    if isinstance(path, WebAddress):
        return False
    with contextlib.suppress(OSError), as_os_errors():
        return path.is_dir() if isinstance(path, Path) else bool(path.fs.isdir(path.path))
    return False
