"""Find the video files under the paths that a user names."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.layout import DATABASE_NAME, PROXIES_FOLDER, PROXY_VIDEO_NAME
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, as_os_errors, from_stored
from gtpsearch.indexer.sources.spellings import comparable
from gtpsearch.indexer.sources.web.address import WebAddress

if TYPE_CHECKING:
    from upath import UPath

OnSkip = Callable[[Location, str], None]

# Where Synology, QNAP, NetApp, Samba, Windows, macOS and Linux keep previews, snapshots and bins.
_HIDDEN = re.compile(
    r"\..*|@eaDir|@tmp|@sharesnap|@Recycle|@Recently-Snapshot|@Transcode|@__thumb|@GMT-[\d.-]+"
    r"|#recycle|#snapshot|~snapshot|\$RECYCLE\.BIN|RECYCLER|System Volume Information"
    r"|Network Trash Folder|__MACOSX|lost\+found",
    re.IGNORECASE | re.DOTALL,
)


def scan(
    roots: Iterable[Location],
    on_skip: OnSkip,
    exclude: Sequence[str] = (),
    suffixes: Set[str] = VIDEO_SUFFIXES,
) -> list[SourceFile]:
    """A file named outright is tried whatever its suffix."""
    found: dict[Location, SourceFile] = {}
    for root in roots:
        if is_excluded(root, exclude):
            continue
        if isinstance(root, WebAddress):
            try:
                found[root] = SourceFile.at(root, root.origin)
            except OSError as error:
                on_skip(root, str(UnreadableError(error)))
            continue
        if not isinstance(root, Path):
            found |= {source.path: source for source in _listing(root, exclude, suffixes)}
            continue
        is_folder = os.path.isdir(root)
        folder = str(root if is_folder else root.parent)
        for path in _walk(root, on_skip, exclude, suffixes) if is_folder else [root]:
            try:
                if not is_excluded(path, exclude):
                    found[path] = SourceFile.at(path, folder)
            except OSError as error:
                on_skip(path, str(UnreadableError(error)))
    return list(found.values())


def is_hidden(name: str) -> bool:
    return _HIDDEN.fullmatch(name) is not None


def is_excluded(path: Location, patterns: Sequence[str]) -> bool:
    """A pattern matches the end of the path. As plain text it does too, brackets and all."""
    plain = PurePath(*map(comparable, path.parts if patterns else ()))
    for pattern in patterns:
        parts = PurePath(same := comparable(pattern)).parts
        if path.match(pattern) or plain.match(same) or plain.parts[-len(parts) :] == parts:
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


def _listing(root: "UPath", exclude: Sequence[str], suffixes: Set[str]) -> Iterator[SourceFile]:
    try:
        with as_os_errors():
            entries = root.fs.find(root.path, detail=True)
    except OSError as error:
        raise InputError(f"Cannot list {root}: {error.strerror}.") from error
    for name, info in entries.items():
        if not (
            parts := [part for part in name.removeprefix(root.path.rstrip("/")).split("/") if part]
        ):
            yield SourceFile.listed(root, str(root.parent), info)
            continue
        steps = [root.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)]
        left_out = any(is_hidden(step.name) or is_excluded(step, exclude) for step in steps)
        if steps[-1].suffix.lower() in suffixes and not (left_out or PROXY_VIDEO_NAME.search(name)):
            yield SourceFile.listed(from_stored(str(steps[-1])), str(root), info)


def _walk(
    root: Path, on_skip: OnSkip, exclude: Sequence[str], suffixes: Set[str]
) -> Iterator[Path]:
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
            ours = PROXIES_FOLDER if DATABASE_NAME in files else None  # They are videos too.
            folders[:] = sorted(
                child
                for child in folders
                if not (is_hidden(child) or child == ours or is_excluded(folder / child, exclude))
            )
            tops += filter(os.path.islink, (folder / child for child in folders))
            for file in sorted(files):
                if not is_hidden(file) and Path(file).suffix.lower() in suffixes:
                    yield folder / file
