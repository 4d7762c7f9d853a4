"""Encode cuts from their sources: as one film, or each as a file in a folder or a zip."""

import itertools
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gtpsearch.gtp.errors import InputError, VideoError
from gtpsearch.gtp.files import replacing
from gtpsearch.indexer.sources.files import seekable
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.export.edits import Edit, film_rate, film_size
from gtpsearch.query.export.text import name_part, one_line, plain, shortened
from gtpsearch.query.render.encoding import SOURCE_CRF, Chapters, Take, encode

Progress = Callable[[float], None]
Files = Mapping[Location, Location]
"""For each source, the file to read."""

_TITLE_BYTES = 255  # All that MP4's list of chapters holds.
_NAME_PART_BYTES = 60


def write_film(edits: Sequence[Edit], path: Path, name: str, progress: Progress) -> None:
    fps = film_rate(edits)
    edges = itertools.pairwise([0, *itertools.accumulate(edit.frames_at(fps) for edit in edits)])
    chapters: Chapters = [
        {"id": number, "start": start, "end": end, "time_base": 1 / fps, "metadata": _title(edit)}
        for number, (edit, (start, end)) in enumerate(zip(edits, edges, strict=True), 1)
    ]
    with replacing(path) as partial, _seekable(edits) as files:
        _encode(edits, files, partial, chapters, {"title": one_line(name)}, progress)


def write_folder(edits: Sequence[Edit], path: Path, name: str, progress: Progress) -> None:
    names = _file_names(edits)
    if taken := next((one for one in names if os.path.lexists(path / one)), None):
        raise InputError(f"{path / taken} exists already. Move it, or export to another folder.")
    with ExitStack() as undo:
        if not path.exists():
            path.mkdir(parents=True)
            undo.callback(path.rmdir)
        with tempfile.TemporaryDirectory(".partial", ".", path) as folder:
            for file in list(_each_file(edits, Path(folder), name, progress)):
                undo.callback(file.rename(path / file.stem).unlink)
        undo.pop_all()


def write_zip(edits: Sequence[Edit], path: Path, name: str, progress: Progress) -> None:
    with (
        replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_STORED) as archive,
        tempfile.TemporaryDirectory(".partial", ".", path.parent) as folder,
    ):
        for file in _each_file(edits, Path(folder), name, progress):
            archive.write(file, file.stem)
            file.unlink()


def _file_names(edits: Sequence[Edit]) -> list[str]:
    """Such as "01 a red car - C0042.mp4". The number keeps them in order, and apart."""
    names, digits = [], max(2, len(str(len(edits))))
    for number, edit in enumerate(edits, 1):
        parts = (name_part(t, _NAME_PART_BYTES) for t in (edit.cut.note, edit.footage.path.stem))
        names.append(f"{number:0{digits}} {' - '.join(filter(None, parts))}".strip() + ".mp4")
    return names


def _each_file(
    edits: Sequence[Edit], folder: Path, name: str, progress: Progress
) -> Iterator[Path]:
    """Each in its source's own size and rate. A second ending hides them from an indexer."""
    done, total = 0, sum(edit.frames for edit in edits)

    def report(share: float) -> None:
        progress((done + share * edit.frames) / total)

    with _seekable(edits) as files:
        for edit, file_name in zip(edits, _file_names(edits), strict=True):
            tags = _title(edit) | {"comment": plain(edit.cut.note), "album": one_line(name)}
            if edit.footage.timecode.frame and film_rate([edit]) == edit.footage.fps:
                tags["timecode"] = str(edit.footage.timecode + edit.first)
            _encode([edit], files, file := folder / f"{file_name}.partial", (), tags, report)
            done += edit.frames
            yield file


def _title(edit: Edit) -> dict[str, str]:
    title = one_line(edit.cut.note) or one_line(edit.footage.path.name)
    return {"title": shortened(title, _TITLE_BYTES)}


@contextmanager
def _seekable(edits: Sequence[Edit]) -> Iterator[Files]:
    with ExitStack() as stack:
        files = {}
        for source in dict.fromkeys(edit.footage.path for edit in edits):
            try:
                files[source] = stack.enter_context(seekable(source))
            except VideoError as error:
                raise InputError(f"{source} {error}.") from error
        yield files


def _encode(
    edits: Sequence[Edit],
    files: Files,
    path: Path,
    chapters: Chapters,
    tags: Mapping[str, str],
    progress: Progress,
) -> None:
    fps, size, written = film_rate(edits), film_size(edits), 0
    takes = []
    for edit in edits:
        footage, frames = edit.footage, edit.frames_at(fps)
        seconds = footage.origin + edit.first / footage.fps
        takes.append(Take(files[footage.path], edit.start, edit.end, frames, seconds, footage.fps))
    ends = list(itertools.accumulate(take.frames for take in takes))

    def on_frame(count: int) -> None:
        nonlocal written
        progress((written := count) / ends[-1])

    heard = any(edit.footage.video.has_sound for edit in edits)
    try:
        encode(
            takes,
            path,
            fps,
            lambda _: size,
            chapters,
            heard=heard,
            crf=SOURCE_CRF,
            tags=tags,
            on_frame=on_frame,
        )
    except VideoError as error:
        at_fault = edits[sum(end <= written for end in ends[:-1])]
        raise InputError(f"{at_fault.footage.path} {error}.") from error
