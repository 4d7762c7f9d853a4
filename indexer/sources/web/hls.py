"""An HLS rendition, as the parts that make one video file when they are joined."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import httpx
import m3u8  # type: ignore[import-untyped]

from gtpsearch.indexer.sources.web.client import Client

_MAX_PLAYLIST_BYTES = 20 * 2**20
_MOST_LINES = 1080  # More would only take longer to fetch.

Parsed = dict[str, Any]


@dataclass(frozen=True)
class Part:
    """A file, or a `span` of its bytes."""

    url: httpx.URL
    span: range | None


@dataclass(frozen=True)
class Rendition:
    parts: list[Part]
    segment_seconds: list[float]


def is_playlist(start: bytes) -> bool:
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"#EXTM3U")


def rendition(client: Client) -> Rendition:
    """The one that is named, or a master playlist's best. Raises OSError if we cannot read it."""
    try:
        playlist, base = _read(client, client.named)
        if playlist["playlists"]:
            playlist, base = _read(client, base.join(max(playlist["playlists"], key=_rank)["uri"]))
        segments = [one for one in playlist["segments"] if "uri" in one and not one["gap_tag"]]
        if refusal := _refusal(playlist, segments):
            raise OSError(None, refusal)
        return Rendition(list(_joined(_parts(segments, base))), [s["duration"] for s in segments])
    except (ArithmeticError, LookupError, TypeError, ValueError, httpx.InvalidURL):
        raise OSError(None, "the playlist is damaged") from None  # The error may quote a line.


def _read(client: Client, url: httpx.URL) -> tuple[Parsed, httpx.URL]:
    content = bytearray()
    with client.open(url) as response:
        for data in client.body(response):
            content += data
            if len(content) > _MAX_PLAYLIST_BYTES:
                raise OSError(None, f"the playlist is over {_MAX_PLAYLIST_BYTES // 2**20} MB")
    if not is_playlist(bytes(content)):
        raise OSError(None, "not an HLS playlist")
    return m3u8.parse(content.decode("utf-8-sig", "replace")), response.url


def _rank(variant: Parsed) -> tuple[bool, bool, int]:
    """One without a resolution may be sound alone."""
    about = variant["stream_info"]
    lines = min(map(int, about.get("resolution", "0").strip('"').lower().split("x")))
    fits, rate = lines <= _MOST_LINES, about.get("bandwidth", 0)
    return lines > 0, fits, rate if fits else -rate


def _refusal(playlist: Parsed, segments: list[Parsed]) -> str | None:
    if not segments:
        return "the playlist has no segments"
    if any(one.get("key", {}).get("method", "NONE") != "NONE" for one in segments):
        return "the playlist is encrypted, which is not supported"
    if not (playlist["is_endlist"] or playlist["playlist_type"] == "vod"):
        return "the playlist is live; index it once it has ended"
    header = segments[0].get("init_section")
    if any(
        s.get("init_section") != header or (header and s["discontinuity"]) for s in segments[1:]
    ):
        return "the playlist joins several fMP4 streams, which is not supported"
    return None


def _parts(segments: list[Parsed], base: httpx.URL) -> Iterator[Part]:
    header, end = segments[0].get("init_section"), 0
    for entry in [header, *segments] if header else segments:
        span = None
        if "byterange" in entry:
            length, _, offset = entry["byterange"].partition("@")
            start = int(offset or end)
            if start < 0 or not (span := range(start, end := start + int(length))):
                raise ValueError
        yield Part(base.join(entry["uri"]), span)


def _joined(parts: Iterator[Part]) -> Iterator[Part]:
    """Ranges that follow each other in one file take one request."""
    last = next(parts)
    for part in parts:
        if part.url == last.url and last.span and part.span and last.span.stop == part.span.start:
            last = replace(last, span=range(last.span.start, part.span.stop))
        else:
            yield last
            last = part
    yield last
