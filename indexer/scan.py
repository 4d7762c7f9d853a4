"""Find the video files under the paths that a user names."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from pathlib import Path

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.indexer.database import DATABASE_NAME, PROXIES_FOLDER
from gtpsearch.indexer.sources import SourceFile

VIDEO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".m2t", ".m2ts", ".m2v",
    ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt",
    ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv",
})  # fmt: skip

StrPath = str | os.PathLike[str]
OnSkip = Callable[[Path, str], None]


def absolute(path: StrPath) -> Path:
    """The one spelling of a path in the store. Links keep the name that the user gave them."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def relative_to(file: Path, name: str) -> Path:
    """A path that a file of labels or queries gives."""
    return absolute(file.parent / name)


def exists(path: Path) -> bool:
    return os.path.exists(path)


def absolutes(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [absolute(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def is_under(path: Path, roots: Set[Path]) -> bool:
    return path in roots or not roots.isdisjoint(path.parents)


def scan(roots: Iterable[Path], on_skip: OnSkip, exclude: Sequence[str] = ()) -> list[SourceFile]:
    """A file named outright is tried whatever its suffix."""
    found: dict[Path, SourceFile] = {}
    for root in roots:
        is_folder = os.path.isdir(root)
        folder = str(root if is_folder else root.parent)
        for path in _walk(root, on_skip, exclude) if is_folder else [root]:
            try:
                if not is_excluded(path, exclude):
                    found[path] = SourceFile.at(path, folder)
            except OSError as error:
                on_skip(path, str(UnreadableError(error)))
    return list(found.values())


def is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern matches the end of the path. As plain text it does too, brackets and all."""
    for pattern in patterns:
        parts = Path(pattern).parts
        if path.match(pattern) or path.parts[-len(parts) :] == parts:
            return True
    return False


def exclusions(patterns: str | Iterable[str]) -> list[str]:
    """`trash/`, `trash/*` and `**/trash/**` all mean what is in any folder named trash."""
    cleaned = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        path = Path(os.path.expanduser(pattern.removeprefix("**/")))  # noqa: PTH111
        if not path.parts:
            raise InputError(f"The pattern to exclude, {pattern!r}, names nothing.")
        cleaned.append(str(path))
    return cleaned


def _walk(root: Path, on_skip: OnSkip, exclude: Sequence[str]) -> Iterator[Path]:
    """Each folder once, and under its real name if it has one here: links are followed last."""

    def report(error: OSError) -> None:
        on_skip(Path(error.filename), str(UnreadableError(error)))

    tops, seen = [root], set()
    for top in tops:
        for name, folders, files in os.walk(top, onerror=report):
            folder = Path(name)
            if (real := folder.resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            ours = PROXIES_FOLDER if DATABASE_NAME in files else None  # Proxies are videos too.
            folders[:] = sorted(
                child
                for child in folders
                if not (
                    child.startswith(".") or child == ours or is_excluded(folder / child, exclude)
                )
            )
            tops += filter(os.path.islink, (folder / child for child in folders))
            for file in sorted(files):
                if not file.startswith(".") and Path(file).suffix.lower() in VIDEO_SUFFIXES:
                    yield folder / file
