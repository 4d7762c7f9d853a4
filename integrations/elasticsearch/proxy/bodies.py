"""Read and write HTTP bodies, without ever holding more than a limit."""

import gzip
import io
from collections.abc import AsyncIterator
from typing import Any

import simplejson

Content = bytes | AsyncIterator[bytes]

MAX_BODY_BYTES = 4 * 2**20
"""Of a search or its response, compressed or not. Larger ones stream through plain."""


async def buffered(chunks: AsyncIterator[bytes], limit: int) -> Content:
    """All of a stream as bytes, or past `limit`, a stream with the same content."""
    start = bytearray()

    async def rest() -> AsyncIterator[bytes]:
        yield bytes(start)
        async for chunk in chunks:
            yield chunk

    async for chunk in chunks:
        start += chunk
        if len(start) > limit:
            return rest()
    return bytes(start)


def inflated(content: bytes, encoding: str | None) -> bytes:
    if encoding != "gzip":
        return content
    content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BODY_BYTES + 1)
    if len(content) > MAX_BODY_BYTES:
        raise ValueError("too large once inflated")
    return content


def decoded(content: bytes, encoding: str | None) -> Any:
    """Numbers with a fraction or an exponent stay as they were written."""
    return simplejson.loads(inflated(content, encoding), parse_float=simplejson.RawJSON)


def encoded(value: object, encoding: str | None, pretty: bool) -> bytes:
    separators = None if pretty else (",", ":")
    content = simplejson.dumps(value, indent=2 if pretty else None, separators=separators).encode()
    return gzip.compress(content, 3) if encoding == "gzip" else content
