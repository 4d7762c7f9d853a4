"""A manifest: videos' addresses, each with the id by which the user's own system knows it."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import read_json_lines
from gtpsearch.indexer.sources.locations import (
    Location,
    Named,
    StrPath,
    can_be_a_name,
    is_address,
    locate,
    stored_spelling,
)

Manifest: TypeAlias = "StrPath | Mapping[Any, Named] | Iterable[tuple[str | int, Named]]"

_MAX_ID_BYTES = 512  # As for Elasticsearch's _id.
_SHAPE = 'Each line is like {"id": "17", "url": "https://example.com/a.mp4"}.'

_log = logging.getLogger(__name__)


def read_manifest(manifest: Manifest) -> dict[str, Location]:
    """A file's bad line is an error. A bad pair is logged: it may be one of a million documents."""
    if isinstance(manifest, str | os.PathLike):
        return _read_file(manifest)
    listed: dict[str, Location] = {}
    for name, url in manifest.items() if isinstance(manifest, Mapping) else manifest:
        try:
            _add(listed, name, url, Path())
        except InputError as error:
            _log.warning("Left out the id %.80s: %s", stored_spelling(str(name)), error)
    return listed


def _read_file(name: StrPath) -> dict[str, Location]:
    if is_address(name):
        raise InputError(
            "A manifest must be a file on this machine. To read the list from a search index, "
            "name its field of addresses with --url-field."
        )
    file, listed = Path(str(locate(name))), dict[str, Location]()

    def parse(fields: dict[str, Any]) -> None:
        for key in ("id", "url"):
            if key not in fields:
                raise InputError(f'"{key}" is missing. {_SHAPE}')
        _add(listed, fields["id"], fields["url"], file.parent)

    read_json_lines(file, parse)
    return listed


def _add(listed: dict[str, Location], name: object, url: object, folder: Path) -> None:
    path = _location(url, folder)
    if listed.setdefault(_id(name), path) != path:
        raise InputError("This id already has another url.")


def _id(name: object) -> str:
    if isinstance(name, float) and name.is_integer() and abs(name) < 2**53:
        name = int(name)  # As pandas writes a column that has gaps.
    if isinstance(name, bool) or not isinstance(name, str | int) or name == "":
        raise InputError('"id" must be text or a whole number.')
    if len(stored_spelling(str(name)).encode(errors="surrogatepass")) > _MAX_ID_BYTES:
        raise InputError(f'"id" is over the limit of {_MAX_ID_BYTES} bytes.')
    return str(name)


def _location(url: object, folder: Path) -> Location:
    """No message quotes it, since it may be signed."""
    text = str(url).strip()
    if not (isinstance(url, str | os.PathLike) or is_address(url)) or not text:
        raise InputError('"url" must be one address or path, as text.')
    if not can_be_a_name(text):
        raise InputError('"url" holds a character that no address or path can.')
    if is_address(text):
        return locate(text)
    if re.search(r"\?.*=|^https?:", text, re.I) and not os.path.exists(folder / text):
        raise InputError('"url" looks like a web address, but does not start with https://.')
    return locate(folder / os.path.expanduser(text))  # noqa: PTH111
