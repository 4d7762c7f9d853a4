"""Find the files that lie beside videos and are named after them, such as subtitles."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import PurePosixPath

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location, Place, as_os_errors
from gtpsearch.indexer.sources.scan import OnSkip
from gtpsearch.indexer.sources.web.address import WebAddress

MAX_SIDE_FILE_BYTES = 20 * 2**20


def read_side_file(file: SourceFile) -> bytes:
    if file.size_bytes > MAX_SIDE_FILE_BYTES:
        raise InputError(f"over the limit of {MAX_SIDE_FILE_BYTES // 2**20} MB for subtitles")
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
                names = [path.name for path in folder.iterdir()]
        except OSError as error:
            on_skip(folder, f"{UnreadableError(error)}, so subtitles in it are not seen")
            continue
        owned = _by_owner(names, [video.name for video in videos], suffixes)
        for video in videos:
            keys = dict.fromkeys(map(_key, (video.stem, video.name)))
            yield video, [folder / name for key in keys for name in owned.get(key, ())]


def _by_owner(
    names: Sequence[str], videos: Sequence[str], suffixes: Set[str]
) -> dict[str, list[str]]:
    """`film.2.en.srt` goes with `film.2.mp4` if there is one, and otherwise with `film.mp4`."""
    wanted = [name for name in names if PurePosixPath(name).suffix.lower() in suffixes]
    if not wanted:
        return {}
    others = (name for name in names if PurePosixPath(name).suffix.lower() in VIDEO_SUFFIXES)
    owners = {_key(n) for name in (*videos, *others) for n in (name, PurePosixPath(name).stem)}
    owned: dict[str, list[str]] = {}
    for name in sorted(wanted):
        owner = _key(name)
        while owner and owner not in owners:
            owner = owner.rpartition(".")[0]
        owned.setdefault(owner, []).append(name)
    return owned


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
