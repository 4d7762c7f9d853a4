"""Read the video at a web address, or only enough to tell whether it has changed."""

import contextlib
import errno
import io
import itertools
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from gtpsearch.indexer.sources.web import hls
from gtpsearch.indexer.sources.web.client import Client, NoAnswerError
from gtpsearch.indexer.sources.web.hls import Part

_START = range(1024)
_PIECE_BYTES, _PIECE_SECONDS = 8 * 2**20, 0.25
# Without these, a live stream would hold up the run until the disk is full.
_MOST_UNSTATED_GB, _MOST_UNSTATED_MINUTES = 20, 60
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[!?A-Za-z]|[{\[]\s*[\"{])")


class Version(NamedTuple):
    """What tells that a source has changed. A size or time that the server does not state is 0."""

    size_bytes: int
    modified_seconds: int
    tag: str
    takes_ranges: bool = False


def version(client: Client, *, try_head: bool) -> Version:
    """A signature is often for GET alone. Without HEAD, we hang up after the first bytes."""
    if try_head:
        try:
            with client.open(client.named, method="HEAD") as response:
                response.read()
                found, kind = _stated(response), response.headers.get("Content-Type", "").lower()
            may_be_text = re.search("text|mpegurl|json|xml", kind) or ".m3u" in response.url.path
            if found.size_bytes and (found.tag or found.modified_seconds) and not may_be_text:
                return found
        except NoAnswerError:
            raise
        except OSError:
            pass
    with client.open(client.named, _START) as response:
        start, _ = _peek(client.body(response))
    if not hls.is_playlist(start):
        _check_start(start)
        return _stated(response, start)
    # A playlist may be written anew for each request, with fresh signatures, so its parts tell.
    rendition, parts = hls.rendition(client), _Parts(client)
    first, last = (parts.version(rendition.parts[place]) for place in (0, -1))
    size = sum(len(part.span) if part.span else last.size_bytes for part in rendition.parts)
    return Version(
        size, last.modified_seconds, repr((first[:3], last[:3], rendition.segment_seconds))
    )


def pieces(client: Client) -> Iterator[bytes]:
    """Few enough to pass through Ray, and often enough to show that the job has not stalled."""
    held, since = bytearray(), time.monotonic()
    for data in _content(client):
        held += data
        if len(held) >= _PIECE_BYTES or time.monotonic() - since > _PIECE_SECONDS:
            yield bytes(held)
            held, since = bytearray(), time.monotonic()
    yield bytes(held)


def _content(client: Client) -> Iterator[bytes]:
    with client.open(client.named) as response:
        start, body = _peek(_bounded(client, response))
        if not hls.is_playlist(start):
            _check_start(start)
            yield from body
            return
    parts = _Parts(client)
    for part in hls.rendition(client).parts:
        yield from parts.content(part)


class _Parts:
    """Reads a playlist's parts. One that is refused is tried with the playlist's own signature."""

    def __init__(self, client: Client) -> None:
        self._client, self._inherits = client, False

    def version(self, part: Part) -> Version:
        with self._open(part.url, _START) as response:
            return _stated(response, _peek(self._client.body(response))[0])

    def content(self, part: Part) -> Iterator[bytes]:
        with self._open(part.url, part.span) as response:
            body = _bounded(self._client, response)
            start, body = _peek(_within(part.span, response, body) if part.span else body)
            _check_start(start)
            yield from body

    @contextmanager
    def _open(self, url: httpx.URL, span: range | None) -> Iterator[httpx.Response]:
        client, named = self._client, self._client.named
        is_own = (url.scheme, url.netloc) == (named.scheme, named.netloc) and not url.query
        signed = url.copy_with(query=named.query) if is_own and named.query else url
        try:
            with ExitStack() as stack:
                try:
                    response = stack.enter_context(
                        client.open(signed if self._inherits else url, span)
                    )
                except PermissionError as error:
                    if error.errno != errno.EACCES or self._inherits or signed is url:
                        raise
                    response, self._inherits = stack.enter_context(client.open(signed, span)), True
                yield response
        except OSError as error:  # It is not the source that is gone.
            raise OSError(None, f"a segment of the playlist: {error.strerror}") from None


class RangeFile(io.RawIOBase):
    """A file on a server that takes ranges. Each read is a request, so give it a buffer."""

    def __init__(self, client: Client, size_bytes: int) -> None:
        self._client, self._size, self._at = client, size_bytes, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        if not (span := range(self._at, min(self._size, self._at + len(buffer)))):
            return 0
        with self._client.open(self._client.named, span) as response:
            buffer[: len(span)] = b"".join(_within(span, response, self._client.body(response)))
        self._at = span.stop
        return len(span)


def _stated(response: httpx.Response, start: bytes = b"") -> Version:
    """Where the server gives neither an ETag nor a time, the file's `start` stands in."""
    headers, is_part, seconds = response.headers, response.status_code == 206, 0
    size = headers.get("Content-Range" if is_part else "Content-Length", "").rpartition("/")[2]
    with contextlib.suppress(ValueError, OverflowError):
        seconds = int(parsedate_to_datetime(headers.get("Last-Modified", "")).timestamp())
    seconds *= 0 < seconds < 2**33  # In nanoseconds, it must fit the store's 64 bits.
    tag = headers.get("ETag", "").removeprefix("W/")
    if start and not (tag or seconds):
        tag = str(zlib.crc32(start))
    size_bytes = int(size) if re.fullmatch("[0-9]{1,18}", size) else 0
    return Version(size_bytes, seconds, tag, is_part and size_bytes > 0)


def _peek(body: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all of the body still. A reply read to its end frees its connection."""
    start = b""
    while len(start) <= len(_START) and (data := next(body, b"")):
        start += data
    return start[: len(_START)], itertools.chain([start], body)


def _check_start(start: bytes) -> None:
    """These are not faults of a video, so a login page does not take a stored one's place."""
    if not start:
        raise OSError(None, "the server sends nothing")
    if _PAGE.match(start) and b"\0" not in start:
        raise OSError(None, "the server sends a web page or other text, not a video")
    if hls.is_playlist(start) or start.startswith(b"ffconcat"):
        raise OSError(None, "the server sends a list of other files, not a video")


def _bounded(client: Client, response: httpx.Response) -> Iterator[bytes]:
    count, deadline = 0, time.monotonic() + 60 * _MOST_UNSTATED_MINUTES
    is_stated = "Content-Length" in response.headers and "Content-Encoding" not in response.headers
    for data in client.body(response):
        count += len(data)
        if not is_stated and (count > _MOST_UNSTATED_GB * 1e9 or time.monotonic() > deadline):
            raise OSError(
                None,
                f"it has no stated length, and has not ended in {_MOST_UNSTATED_GB} GB or "
                f"{_MOST_UNSTATED_MINUTES} minutes",
            )
        yield data


def _within(span: range, response: httpx.Response, body: Iterator[bytes]) -> Iterator[bytes]:
    """A server that takes no ranges sends the file from its start."""
    at = span.start if response.status_code == 206 else 0
    for data in body:
        if wanted := data[max(0, span.start - at) : max(0, span.stop - at)]:
            yield wanted
        if (at := at + len(data)) > span.stop:
            return
    if at < span.stop:
        raise OSError(None, "the file ends before the bytes that were asked for")
