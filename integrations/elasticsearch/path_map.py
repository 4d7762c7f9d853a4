"""From a path or an address in someone's document to the paths to try in the store.

No file is touched.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from gtpsearch.indexer.sources.locations import StrPath, is_address, locate, stored_spelling
from gtpsearch.indexer.sources.spellings import comparable, composed, folded
from gtpsearch.indexer.sources.web.spelling import WEB_VIDEO_SUFFIXES

_OF_WINDOWS = re.compile(r"[A-Za-z]:/(?!/)|//")


class PathMap:
    def __init__(self, folders: Mapping[str, StrPath]) -> None:
        prefixes = {
            spelling and spelling.replace("\\", "/").rstrip("/") + "/": str(locate(folder))
            for prefix, folder in folders.items()
            for spelling in (unquote(prefix), prefix)
        }
        self._prefixes = sorted(prefixes.items(), key=lambda pair: -pair[0].count("/"))

    def paths(self, value: str) -> list[str]:
        """A file's name may really hold "?" or "%20", so the value as it is written goes first."""
        mapped = (self._mapped(spelling) for spelling in _spellings(value))
        return list(
            dict.fromkeys(
                stored_spelling(path) if is_address(path) else str(locate(path))
                for path in (*filter(None, mapped), value)
                if _is_whole(path)
            )
        )

    def _mapped(self, value: str) -> str | None:
        """None for an address such as /watch, whose query may have been what named the video."""
        slashed = value.replace("\\", "/")
        for prefix, folder in self._prefixes:
            rest = slashed.split("/", prefix.count("/"))[-1]
            start = slashed.removesuffix(rest)
            if _same(start, prefix) and (prefix or not _is_whole(value)):
                return f"{folder.rstrip('/')}/{rest}"
        return value if names_video(value) or not is_address(value) else None


def without_query(value: str) -> str:
    return re.split("[?#]", value, maxsplit=1)[0]


def names_video(value: str) -> bool:
    return Path(without_query(value)).suffix.lower() in WEB_VIDEO_SUFFIXES


def _spellings(value: str) -> Iterator[str]:
    """S3's own links write a space as "+"."""
    bare = without_query(value)
    decoded = (decode(bare, errors="surrogateescape") for decode in (unquote, unquote_plus))
    yield from dict.fromkeys((value, bare, *decoded))


def _same(start: str, prefix: str) -> bool:
    """Case counts in an address, and never in a path from Windows."""
    key = composed if is_address(prefix) else folded if _OF_WINDOWS.match(prefix) else comparable
    return key(start) == key(prefix)


def _is_whole(value: str) -> bool:
    return is_address(value) or Path(value).is_absolute()
