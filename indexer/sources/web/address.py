"""A web address, which does for a path wherever sources are handled."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING, Literal
from urllib.parse import unquote

from gtpsearch.indexer.sources.web.reach import Reach
from gtpsearch.indexer.sources.web.spelling import PLAYLIST_SUFFIXES, spell

if TYPE_CHECKING:
    from gtpsearch.indexer.sources.web.client import Client
    from gtpsearch.indexer.sources.web.reading import Version

_BUFFER_BYTES = 2**20


class WebAddress:
    """It is shown, compared and stored by its spelling. Only requests get the address as given.

    It is no dataclass and has no `__dict__`, so that no report spills a signature. httpx is
    imported on use, since a query has no need of it.
    """

    __slots__ = ("_given", "_reach", "_spelling")

    def __init__(self, given: str, reach: Reach = Reach()) -> None:  # noqa: B008
        self._given, self._reach, self._spelling = given.strip(), reach, spell(given)

    def __str__(self) -> str:
        return str(self._spelling)

    as_posix = __str__

    def __repr__(self) -> str:
        return f"WebAddress({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WebAddress) and self._spelling[:3] == other._spelling[:3]

    def __hash__(self) -> int:
        return hash(self._spelling[:3])

    def __truediv__(self, name: str) -> "WebAddress":
        return WebAddress(f"{self.origin}{self._spelling.path}/{name}")

    def reaching(self, reach: Reach) -> "WebAddress":
        return WebAddress(self._given, reach)

    @property
    def origin(self) -> str:
        return self._spelling.origin

    @property
    def is_whole(self) -> bool:
        """Whether its spelling is enough to fetch it again."""
        return self._spelling.is_whole

    def is_as_spelt(self, reach: Reach) -> bool:
        """Whether its spelling and this reach give the very same requests."""
        return (self._given, self._reach) == (str(self), reach)

    @property
    def parts(self) -> tuple[str, ...]:
        return self.origin, *map(unquote, self._spelling.path.split("/")[1:])

    @property
    def name(self) -> str:
        return self.parts[-1].rpartition("/")[2]

    @property
    def suffix(self) -> str:
        """It is safe in the name of a local file."""
        return found[0] if (found := re.search(r"\.[A-Za-z0-9]{1,8}\Z", self.name)) else ""

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.suffix)

    @property
    def parents(self) -> tuple["WebAddress", ...]:
        path = self._spelling.path
        ends = [at for at, character in enumerate(path) if character == "/"]
        return tuple(WebAddress(self.origin + path[:end]) for end in reversed(ends))

    @property
    def parent(self) -> "WebAddress":
        return WebAddress(self.origin + self._spelling.path.rpartition("/")[0])

    def match(self, pattern: str) -> bool:
        return PurePosixPath("/".join(self.parts)).match(pattern)

    def version(self) -> "Version":
        """Like all that follows, it raises OSError."""
        from gtpsearch.indexer.sources.web.reading import version

        is_plain = self.is_whole and self.suffix.lower() not in PLAYLIST_SUFFIXES
        return version(self._client(), try_head=is_plain)

    def pieces(self) -> Iterator[bytes]:
        """Of the video's file. A playlist gives its segments, joined."""
        from gtpsearch.indexer.sources.web.reading import pieces

        return pieces(self._client())

    def read_bytes(self) -> bytes:
        return b"".join(self.pieces())

    def open(self, _: Literal["rb"]) -> IO[bytes]:
        """Raises UnsupportedOperation for a playlist, or if the server takes no ranges."""
        from gtpsearch.indexer.sources.web.reading import RangeFile, version

        if not (found := version(client := self._client(), try_head=False)).takes_ranges:
            raise io.UnsupportedOperation
        return io.BufferedReader(RangeFile(client, found.size_bytes), _BUFFER_BYTES)

    def _client(self) -> "Client":
        from gtpsearch.indexer.sources.web.client import Client

        if self._spelling.tag and "?" not in self._given:
            raise OSError(None, "its query is not kept, so give the whole address")
        return Client(self._given, self._reach)
