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
from gtpsearch.indexer.sources.objects import Listed, objects_under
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
) -> Iterator[SourceFile]:
    """A file named outright is tried whatever its suffix."""
    for root in roots:
        if is_excluded(root, exclude):
            continue
        if isinstance(root, WebAddress):
            try:
                yield SourceFile.at(root, root.origin)
            except OSError as error:
                on_skip(root, str(UnreadableError(error)))
            continue
        if not isinstance(root, Path):
            yield from _listing(root, exclude, suffixes)
            continue
        is_folder = os.path.isdir(root)
        folder = str(root if is_folder else root.parent)
        for path in _walk(root, on_skip, exclude, suffixes) if is_folder else [root]:
            try:
                if not is_excluded(path, exclude):
                    yield SourceFile.at(path, folder)
            except OSError as error:
                on_skip(path, str(UnreadableError(error)))


def is_hidden(name: str) -> bool:
    return _HIDDEN.fullmatch(name) is not None


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (far quicker than a path's)


def is_excluded(path: Location, patterns: Sequence[str]) -> bool:
    """A pattern matches the end of the path. As plain text it does too, brackets and all."""
    if not patterns:
        return False
    plain = PurePath(*map(comparable, path.parts))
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
    def entries() -> Iterator[Listed]:
        try:
            with as_os_errors():
                yield from objects_under(root)
        except OSError as error:
            raise InputError(f"Cannot list {root}: {error.strerror}.") from error

    for name, info in entries():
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
    """Each folder once, and under its real name if it has one here: links are followed last.

    Only the folders at which a walk has begun are remembered. The rest follows from those.
    """

    def report(error: OSError) -> None:
        on_skip(Path(error.filename), str(UnreadableError(error)))

    def is_left_out(folder: Path) -> bool:
        is_ours = folder.name == PROXIES_FOLDER and os.path.isfile(folder.with_name(DATABASE_NAME))  # noqa: PTH113
        return is_hidden(folder.name) or is_ours or is_excluded(folder, exclude)

    def was_walked(real: Path) -> bool:
        if (above := next((one for one in (real, *real.parents) if one in begun), None)) is None:
            return False
        folder = begun[above]
        for name in real.relative_to(above).parts:
            if not os.access(folder, os.R_OK) or is_left_out(folder := folder / name):
                return False
        return True

    tops, begun = [root], dict[Path, Path]()  # From real paths to the names that they have here.
    for top in tops:
        if was_walked(real_top := top.resolve()):
            continue
        for name, folders, files in os.walk(top, onerror=report):
            folder, wanted = Path(name), sorted(folders)
            real = real_top / folder.relative_to(top)
            folders.clear()
            for child in wanted:
                if is_left_out(folder / child) or real / child in begun:
                    continue
                if os.path.realpath(folder / child) == str(real / child):
                    folders.append(child)
                else:  # A link, or a junction on Windows.
                    tops.append(folder / child)
            for file in sorted(files):
                if not is_hidden(file) and suffix_of(file) in suffixes:
                    yield folder / file
        begun[real_top] = top
