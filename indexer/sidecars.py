"""Keep the store up with the subtitle files that lie beside videos."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.locations import Location, as_os_errors
from gtpsearch.indexer.scan import OnSkip, is_excluded
from gtpsearch.indexer.sources import SourceFile
from gtpsearch.indexer.subtitles import MAX_SUBTITLE_BYTES, SUBTITLE_SUFFIXES, read_subtitles
from gtpsearch.indexer.tracks import Tracks
from gtpsearch.indexer.writer import StoreWriter


def take_sidecars(
    writer: StoreWriter, found: Sequence[SourceFile], exclude: Sequence[str], on_skip: OnSkip
) -> int:
    """Returns how many were read. One that cannot be read keeps the lines that it had."""
    tracks, count = Tracks(writer.store), 0
    known = tracks.sidecars()
    for video, paths in _beside(found, on_skip):
        wanted = [path for path in paths if not is_excluded(path, exclude)]
        for gone in known.get(video, {}).keys() - wanted:
            tracks.drop_sidecar(video, gone)
        for path in wanted:
            try:
                sidecar = SourceFile.at(path, "")
                if known.get(video, {}).get(path) != (sidecar.size_bytes, sidecar.modified_ns):
                    count += tracks.set_sidecar(video, sidecar, _read(sidecar))
            except OSError as error:
                on_skip(path, str(UnreadableError(error)))
            except InputError as error:
                on_skip(path, str(error))
    return count


def _read(sidecar: SourceFile) -> list[Line]:
    if sidecar.size_bytes > MAX_SUBTITLE_BYTES:
        raise InputError(f"over the limit of {MAX_SUBTITLE_BYTES // 2**20} MB for subtitles")
    with as_os_errors():
        content = sidecar.path.read_bytes()
    return read_subtitles(content)


def _beside(
    found: Sequence[SourceFile], on_skip: OnSkip
) -> Iterator[tuple[Location, list[Location]]]:
    folders: dict[Location, list[Location]] = {}
    for source in found:
        folders.setdefault(source.path.parent, []).append(source.path)
    for folder, videos in folders.items():
        try:
            with as_os_errors():
                names = [path.name for path in folder.iterdir()]
        except OSError as error:
            on_skip(folder, f"{UnreadableError(error)}, so subtitles in it are not seen")
            continue
        owned = _by_owner(names, [video.name for video in videos])
        for video in videos:
            keys = dict.fromkeys(map(_key, (video.stem, video.name)))
            yield video, [folder / name for key in keys for name in owned.get(key, ())]


def _by_owner(names: Sequence[str], videos: Sequence[str]) -> dict[str, list[str]]:
    """`film.2.en.srt` goes with `film.2.mp4` if there is one, and otherwise with `film.mp4`."""
    subtitles = [name for name in names if PurePosixPath(name).suffix.lower() in SUBTITLE_SUFFIXES]
    if not subtitles:
        return {}
    others = (name for name in names if PurePosixPath(name).suffix.lower() in VIDEO_SUFFIXES)
    owners = {_key(n) for name in (*videos, *others) for n in (name, PurePosixPath(name).stem)}
    owned: dict[str, list[str]] = {}
    for name in sorted(subtitles):
        owner = _key(name)
        while owner and owner not in owners:
            owner = owner.rpartition(".")[0]
        owned.setdefault(owner, []).append(name)
    return owned


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
