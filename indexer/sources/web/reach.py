"""Where redirects and playlists may lead, and how long a server may take."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.web.spelling import spell

_TIMEOUT_SECONDS = 30
_ORIGIN = re.compile(r"https?://[^/?#@\s]+/?", re.I)


@dataclass(frozen=True)
class Reach:
    """A source's own origin, and those that match `origins`. Given `folders`, only those."""

    origins: tuple[str, ...] = ()
    folders: tuple[str, ...] | None = None
    timeout_seconds: float = _TIMEOUT_SECONDS

    @classmethod
    def of(cls, origins: str | Iterable[str], stall_seconds: float) -> Self:
        """A silent server is noticed well before its job counts as stalled."""
        given = [origins] if isinstance(origins, str) else origins
        return cls(tuple(map(_pattern, given)), None, min(_TIMEOUT_SECONDS, stall_seconds / 2))


def _pattern(origin: str) -> str:
    if origin == "*":
        return origin
    if not _ORIGIN.fullmatch(origin):
        raise InputError(
            "An origin to allow is a scheme and a host with no path, such as "
            "https://cdn.example.com or https://*.example.com."
        )
    return spell(origin).origin.replace("[", "[[]")  # Of IPv6, and not a pattern's.
