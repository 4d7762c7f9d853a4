"""Find the files that lie beside videos and are named after them, such as subtitles."""

import re
from collections.abc import Callable, Iterable, Set
from pathlib import PurePosixPath

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, Place, as_os_errors
from gtpsearch.indexer.sources.scan import OnSkip, is_hidden, suffix_of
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


class SideFiles:
    """Finds those with one of the `suffixes`. `videos_in` gives the names of a folder's videos.

    It keeps the listing of only one folder, so ask for a folder's videos together.
    """

    def __init__(
        self, videos_in: Callable[[Place], Iterable[str]], suffixes: Set[str], on_skip: OnSkip
    ) -> None:
        self._videos_in, self._suffixes, self._on_skip = videos_in, suffixes, on_skip
        self._folder: Place | None = None
        self._owned: dict[str, list[Place]] | None = None

    def of(self, video: Location) -> list[Location] | None:
        """None if its folder cannot be listed."""
        if isinstance(video, WebAddress):
            return None
        if (folder := video.parent) != self._folder:
            self._folder, self._owned, videos = folder, None, self._videos_in(folder)
            try:
                with as_os_errors():
                    self._owned = _by_owner(folder, videos, self._suffixes)
            except OSError as error:
                self._on_skip(folder, f"{UnreadableError(error)}, so subtitles in it are not seen")
        if self._owned is None:
            return None
        keys = dict.fromkeys(map(folded, (video.stem, video.name)))
        return [path for key in keys for path in self._owned.get(key, ())]


def folders_served(side_file: Location) -> list[Location]:
    """Those whose videos it may belong to."""
    near = side_file.parents[:2]
    return [side_file.parent, *(f.parent for f in near if folded(f.name) in _SUBTITLE_FOLDERS)]


def _by_owner(folder: Place, videos: Iterable[str], suffixes: Set[str]) -> dict[str, list[Place]]:
    """`film.2.en.srt` goes with `film.2.mp4` if there is one, and otherwise with `film.mp4`.

    In `Subs/`, a file or its folder is named so. Or the video is the only one, and has them all.
    """
    entries = _names(folder)
    others = (name for name in entries if suffix_of(name) in VIDEO_SUFFIXES)
    names = {folded(name) for name in (*videos, *others)}
    owners = names | {PurePosixPath(name).stem for name in names}
    owned = [
        (_owner(name, owners), folder / name) for name in entries if suffix_of(name) in suffixes
    ]
    only = min(names) if len(names) == 1 else ""
    for subs in (folder / name for name in entries if folded(name) in _SUBTITLE_FOLDERS):
        for name in _names(subs) if subs.is_dir() else ():
            entry, owner = subs / name, _owner(name, owners) or only
            if suffix_of(name) in suffixes:
                owned.append((owner, entry))
            elif owner and entry.is_dir():
                owned += (
                    (owner, entry / one) for one in _names(entry) if suffix_of(one) in suffixes
                )
    by_owner: dict[str, list[Place]] = {}
    for owner, path in owned:
        by_owner.setdefault(owner, []).append(path)
    return by_owner


def _names(folder: Place) -> list[str]:
    return sorted(name for path in folder.iterdir() if not is_hidden(name := path.name))


def _owner(name: str, owners: Set[str]) -> str:
    owner = key = folded(name)
    if copy := _TAKEOUT_COPY.fullmatch(key):
        owner = copy.expand(r"\1\3\2")
    while owner and owner not in owners:
        owner = owner.rpartition(".")[0]
    if not owner and len(key) == _TAKEOUT_LONGEST_NAME and key.endswith(".json"):
        return min((one for one in owners if one.startswith(key.removesuffix(".json"))), default="")
    return owner
