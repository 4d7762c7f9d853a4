"""Read HTTP bodies without ever holding more than a limit."""

import gzip
import io
from collections.abc import AsyncIterator

MAX_BODY_BYTES = 4 * 2**20
"""Of a search or its response, compressed or not. Larger ones stream through plain."""


async def buffered(chunks: AsyncIterator[bytes], limit: int) -> bytes | AsyncIterator[bytes]:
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
