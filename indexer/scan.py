"""Find the video files under the paths that a user names."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.database import DATABASE_NAME, PROXIES_FOLDER

VIDEO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".m2t", ".m2ts", ".m2v",
    ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt",
    ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv",
})  # fmt: skip

OnSkip = Callable[[Path, str], None]


@dataclass(frozen=True)
class SourceFile:
    """A file is unchanged while all three fields are."""

    path: Path
    size_bytes: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> "SourceFile":
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "not a regular file")
        return cls(path, status.st_size, status.st_mtime_ns)


def absolute(path: str | os.PathLike[str]) -> Path:
    """The one spelling of a path in the store. Links keep the name that the user gave them."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def existing(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    roots = [absolute(path) for path in paths]
    for root in roots:
        if not os.path.exists(root):  # noqa: PTH110 (Path.exists raises on some names)
            raise InputError(f"{root} does not exist.")
    return roots


def scan(roots: Iterable[Path], on_skip: OnSkip) -> list[SourceFile]:
    """A file named outright is tried whatever its suffix."""
    found: dict[Path, SourceFile] = {}
    for root in roots:
        for path in _walk(root, on_skip) if root.is_dir() else [root]:
            try:
                found[path] = SourceFile.at(path)
            except OSError as error:
                on_skip(path, unreadable(error))
    return list(found.values())


def unreadable(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"


def _walk(root: Path, on_skip: OnSkip) -> Iterator[Path]:
    def report(error: OSError) -> None:
        on_skip(Path(error.filename), unreadable(error))

    for name, folders, files in os.walk(root, onerror=report, followlinks=True):
        folder = Path(name)
        real = folder.resolve()
        if any(real == above.resolve() for above in folder.parents if above.is_relative_to(root)):
            folders.clear()  # A link has led back to where it started.
            continue
        ours = PROXIES_FOLDER if DATABASE_NAME in files else None  # Proxies are videos too.
        folders[:] = sorted(
            child for child in folders if not child.startswith(".") and child != ours
        )
        for file in sorted(files):
            if not file.startswith(".") and Path(file).suffix.lower() in VIDEO_SUFFIXES:
                yield folder / file
