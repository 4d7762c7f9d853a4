"""Where a file is: on this machine, on the web, or at an fsspec address such as s3://b/a.mp4."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.web.address import WebAddress
from gtpsearch.indexer.sources.web.spelling import is_web, spell

if TYPE_CHECKING:
    from upath import UPath

Place: TypeAlias = "Path | UPath"
"""It can be listed and written to."""
Location: TypeAlias = "Place | WebAddress"
StrPath = str | os.PathLike[str]
Named: TypeAlias = "StrPath | UPath | WebAddress"

_ADDRESS = re.compile(r"([A-Za-z][\w+.:-]+)://([^/]*)")
_CHAIN = re.compile(r"::[A-Za-z][\w+.-]+://")
_IN_NO_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # Other surrogates stand for bytes.


def is_address(name: object) -> bool:
    return _ADDRESS.match(str(name)) is not None


def can_be_a_name(text: str) -> bool:
    return _IN_NO_NAME.search(text) is None


def locate(name: Named) -> Location:
    """The one spelling of a path in the store. Links keep the name that the user gave them."""
    if isinstance(name, WebAddress):
        return name
    text = os.fspath(name) if isinstance(name, os.PathLike) and not is_address(name) else str(name)
    if not (found := _ADDRESS.match(text)):
        return Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    scheme, authority = found.groups()
    if is_web(text):
        if "@" in authority.partition("?")[0]:
            raise InputError("Leave credentials out of the web address. Use a signed one instead.")
        return WebAddress(text)
    has_password = "@" in text and re.match(r"[^@]*:(?!\d+$)", authority)  # It may hold a slash.
    if has_password or ("http" in scheme.lower() and ("?" in text or "@" in authority)):
        raise InputError(
            f"Leave credentials out of the {scheme} address, which the store keeps. Give them in "
            "the environment, such as AWS_ACCESS_KEY_ID, or in fsspec's configuration."
        )
    try:
        address = _address(text)
        address.fs  # noqa: B018 (it imports the protocol's package)
    except (ImportError, ValueError) as error:
        raise InputError(
            f"Cannot use {scheme} addresses: {error}. For S3, install gtpsearch's `cluster` extra."
        ) from error
    return address


def locate_place(name: Named) -> Place:
    if isinstance(place := locate(name), WebAddress):
        raise InputError(f"Files cannot be kept at {place}. Name a folder, or an s3:// address.")
    return place


def stored_spelling(address: str) -> str:
    """The text under which a store would hold an address from anywhere, signed or not."""
    if is_web(address):
        return str(spell(address))
    return address.rstrip("/") if is_address(address) else address


def locate_all(names: "Named | Iterable[Named]") -> list[Location]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [locate(name) for name in names]
    return [locate(names)]


def relative_to(file: Path, name: str) -> Location:
    """A path that a file of labels or queries gives."""
    return locate(name if is_address(name) else file.parent / name)


def to_bytes(location: Location) -> bytes:
    return os.fsencode(str(location))


def folder_prefix(folder: Location) -> bytes:
    """What the stored paths in a folder start with. It ends in one separator, even for a root."""
    return to_bytes(folder / "x")[:-1]


def from_stored(name: bytes | str) -> Location:
    text = os.fsdecode(name)
    if is_web(text):
        return WebAddress(text)
    return _address(text) if is_address(text) else Path(text)


def is_reachable(location: Location) -> bool:
    """An address is taken on trust: asking would slow every query, and need credentials."""
    return not isinstance(location, Path) or os.path.exists(location)


def is_under(location: Location, roots: Set[Location]) -> bool:
    return location in roots or not roots.isdisjoint(location.parents)


@contextmanager
def as_os_errors() -> Iterator[None]:
    """The clients behind fsspec share no base class, and seldom fill in `strerror`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
        raise kind(None, f"{type(error).__name__}: {error}") from error


def _address(text: str) -> "UPath":
    from upath import UPath

    kind = UPath if _CHAIN.search(text) else _unchained(text.partition("://")[0])
    return kind(text.rstrip("/"), use_listings_cache=False)  # A kept listing hides changes.


@cache
def _unchained(protocol: str) -> "type[UPath]":
    """UPath cuts a key at any "::", as if it joined two file systems. These paths keep it whole."""
    from upath import UPath
    from upath._chain import FSSpecChainParser
    from upath.registry import get_upath_class

    base: Any = get_upath_class(protocol) or UPath
    parser = FSSpecChainParser()
    parser.link = "\0"

    class Address(base):  # type: ignore[misc]
        __slots__ = ()

        def __new__(cls, *parts: Any, **options: Any) -> Any:
            path = base.__new__(base, *parts, **options)  # It makes only registered classes.
            path.__class__ = cls
            return path

        def __init__(self, *parts: Any, **options: Any) -> None:
            super().__init__(*parts, chain_parser=parser, **options)

        def __reduce__(self) -> tuple[Any, ...]:
            return _address, (str(self),)

    return UPath if base is UPath else Address
