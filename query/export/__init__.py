"""Hand cuts over: as one film, as separate files, or as a timeline for an editor."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import replacing
from gtpsearch.indexer.sources.locations import locate
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.cut import Cut
from gtpsearch.query.export import films
from gtpsearch.query.export.edits import Edit, edits_of

FORMATS = ("mp4", "cuts", "zip", "otio", "fcpxml", "edl")
FILMS = {"mp4": films.write_film, "cuts": films.write_folder, "zip": films.write_zip}


def export(
    store: Store,
    cuts: Sequence[Cut],
    path: Path,
    format: str,
    *,
    name: str,
    handles_seconds: float = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> list[str]:
    """Write all of it or nothing, and give any warnings for the user.

    `progress` gets the share that is done. If it raises, the export stops.
    """
    if format not in FORMATS:
        raise InputError(f"Cannot export as {format!r}. The formats are {', '.join(FORMATS)}.")
    if not 0 <= handles_seconds < math.inf:
        raise InputError(f"Handles must be 0 seconds or more, not {handles_seconds:g}.")
    if not cuts and format != "otio":
        raise InputError("There are no cuts to export.")
    edits, warnings = edits_of(store, cuts, handles_seconds, to_decode=format in FILMS)
    try:
        _check_target(store, path, format, edits)
        progress(0)
        if format in FILMS:
            FILMS[format](edits, path, name, progress)
        else:
            text = _timeline(edits, format, name, warnings)
            with replacing(path) as partial:
                partial.write_bytes(text.encode())
                progress(1)
    except OSError as error:
        if error.errno is None:  # It comes from `progress`.
            raise
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return warnings


def export_format(path: Path) -> str:
    if (format := path.suffix.lower()[1:] or "cuts") not in FORMATS:
        endings = ", ".join(f".{one}" for one in FORMATS if one != "cuts")
        raise InputError(f"{path.name} must end in {endings}, or have no ending for a folder.")
    return format


def check_not_indexed(store: Store, path: Path) -> None:
    """An earlier export may be replaced, but never footage."""
    if path.is_file() and store.videos_at([str(locate(path)), str(path.resolve())]):
        raise InputError(f"{path} is an indexed video. Export to another name.")


def _check_target(store: Store, path: Path, format: str, edits: Sequence[Edit]) -> None:
    if not path.exists():
        return
    if path.is_dir() != (format == "cuts"):
        found, wanted = ("folder", "file") if path.is_dir() else ("file", "folder")
        raise InputError(f"{path} is a {found}. Name a {wanted} to export to.")
    for source in {edit.footage.path for edit in edits}:
        if isinstance(source, Path) and source.exists() and source.samefile(path):
            raise InputError(f"{path} is the source of a cut. Export to another name.")
    check_not_indexed(store, path)


def _timeline(edits: Sequence[Edit], format: str, name: str, warnings: list[str]) -> str:
    from gtpsearch.query.export import edl, fcpxml, timeline  # These load OpenTimelineIO.

    if format == "edl":
        warnings += edl.warnings_about(edits)
    return {"otio": timeline.as_otio, "fcpxml": fcpxml.as_fcpxml, "edl": edl.as_edl}[format](
        edits, name
    )
