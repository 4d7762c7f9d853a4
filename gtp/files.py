"""Naming a file by its content, and writing one so that readers never see half of it."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return short_id(hashlib.file_digest(file, "sha256").hexdigest())


def short_id(sha256: str) -> str:
    return sha256[:20]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It becomes `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
