"""Local files: which are videos, naming one by its content, and writing one all at once."""

import hashlib
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

VIDEO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".m2t", ".m2ts", ".m2v",
    ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt",
    ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv",
})  # fmt: skip

_OPEN_ELSEWHERE = (5, 32)  # Windows's ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION.
_PAUSES_SECONDS = (0.05, 0.2, 0.5, 1, 2, 4, 8)


def absolute(path: "str | os.PathLike[str]") -> Path:
    return Path(path).expanduser().absolute()


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return short_id(hashlib.file_digest(file, "sha256").hexdigest())


def short_id(sha256: str) -> str:
    return sha256[:20]


def folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # An indexer may be moving it.
            total += path.stat().st_size
    return total


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It becomes `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses while either is open, say in a server that sends it or a virus scanner."""
    for pause in _PAUSES_SECONDS:
        try:
            partial.replace(path)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _OPEN_ELSEWHERE:
                raise
            time.sleep(pause)
        else:
            return
    partial.replace(path)


def delete_unless_open(path: Path) -> bool:
    """Windows keeps a file that some program has open. Returns whether it is gone."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        return False
    return True


def cache_folder() -> Path:
    """Holds only what can be made again."""
    import platformdirs  # Here, so that the models need only torch and safetensors.

    folder = os.environ.get("GTPSEARCH_CACHE") or platformdirs.user_cache_path("gtpsearch")
    return absolute(folder)


def thumbnails_folder() -> Path:
    """A file here that shows one video is named by that video's id, a dash and more."""
    return cache_folder() / "thumbnails"
