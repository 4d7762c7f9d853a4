"""Find the files that lie beside videos and are named after them, such as subtitles."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import PurePosixPath

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, Place, as_os_errors
from gtpsearch.indexer.sources.scan import OnSkip, is_hidden
from gtpsearch.indexer.sources.spellings import folded
from gtpsearch.indexer.sources.web.address import WebAddress

MAX_SIDE_FILE_BYTES = 20 * 2**20

_SUBTITLE_FOLDERS = ("sub", "subs", "subtitle", "subtitles", "captions")
# Google Takeout pairs `a(1).mp4` with `a.mp4.supplemental-metadata(1).json`, and cuts long names.
_TAKEOUT_COPY = re.compile(r"(.+?)(\.\w{3,4})(?:\.[a-z-]+)?(\(\d+\))\.json", re.DOTALL)
_TAKEOUT_LONGEST_NAME = 51


def read_side_file(file: SourceFile) -> bytes:
    if file.size_bytes > MAX_SIDE_FILE_BYTES:
        raise InputError(f"over the limit of {MAX_SIDE_FILE_BYTES // 2**20} MB")
    try:
        with as_os_errors():
            return file.path.read_bytes()
    except OSError as error:
        raise UnreadableError(error) from error


def side_files(
    found: Iterable[SourceFile], suffixes: Set[str], on_skip: OnSkip
) -> Iterator[tuple[Location, list[Location]]]:
    """Each video whose folder can be listed, with its files that have one of these suffixes."""
    folders: dict[Place, list[Location]] = {}
    for source in found:
        if not isinstance(source.path, WebAddress):
            folders.setdefault(source.path.parent, []).append(source.path)
    for folder, videos in folders.items():
        try:
            with as_os_errors():
                owned = _by_owner(folder, [video.name for video in videos], suffixes)
        except OSError as error:
            on_skip(folder, f"{UnreadableError(error)}, so subtitles in it are not seen")
            continue
        for video in videos:
            keys = dict.fromkeys(map(folded, (video.stem, video.name)))
            yield video, [path for key in keys for path in owned.get(key, ())]


def folders_served(side_file: Location) -> list[Location]:
    """Those whose videos it may belong to."""
    near = side_file.parents[:2]
    return [side_file.parent, *(f.parent for f in near if folded(f.name) in _SUBTITLE_FOLDERS)]


def _by_owner(folder: Place, videos: Sequence[str], suffixes: Set[str]) -> dict[str, list[Place]]:
    """`film.2.en.srt` goes with `film.2.mp4` if there is one, and otherwise with `film.mp4`.

    In `Subs/`, a file or its folder is named so. Or the video is the only one, and has them all.
    """
    entries = _listed(folder)
    others = (path.name for path in entries if path.suffix.lower() in VIDEO_SUFFIXES)
    names = {folded(name) for name in (*videos, *others)}
    owners = names | {PurePosixPath(name).stem for name in names}
    owned = [(_owner(p.name, owners), p) for p in entries if p.suffix.lower() in suffixes]
    only = min(names) if len(names) == 1 else ""
    for subs in (p for p in entries if folded(p.name) in _SUBTITLE_FOLDERS and p.is_dir()):
        for entry in _listed(subs):
            if entry.suffix.lower() in suffixes:
                owned.append((_owner(entry.name, owners) or only, entry))
            elif (owner := _owner(entry.name, owners) or only) and entry.is_dir():
                owned += ((owner, p) for p in _listed(entry) if p.suffix.lower() in suffixes)
    by_owner: dict[str, list[Place]] = {}
    for owner, path in owned:
        by_owner.setdefault(owner, []).append(path)
    return by_owner


def _listed(folder: Place) -> list[Place]:
    names = sorted(path.name for path in folder.iterdir())
    return [folder / name for name in names if not is_hidden(name)]


def _owner(name: str, owners: Set[str]) -> str:
    owner = key = folded(name)
    if copy := _TAKEOUT_COPY.fullmatch(key):
        owner = copy.expand(r"\1\3\2")
    while owner and owner not in owners:
        owner = owner.rpartition(".")[0]
    if not owner and len(key) == _TAKEOUT_LONGEST_NAME and key.endswith(".json"):
        return min((one for one in owners if one.startswith(key.removesuffix(".json"))), default="")
    return owner
