"""Take large request bodies within a bound on memory, and give up on those that stall."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from gtpsearch.integrations.http.library import overloaded
from gtpsearch.query.example import MAX_PICTURE_BYTES

MAX_BYTES_HELD = 3 * MAX_PICTURE_BYTES
SILENCE_SECONDS, TOTAL_SECONDS = 20, 300


class Uploads:
    """For one event loop. `Access` has seen to it that each body states its length."""

    def __init__(self) -> None:
        self._held_bytes = 0

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytes]:
        length = int(request.headers.get("content-length", 0))
        if self._held_bytes + length > MAX_BYTES_HELD:
            raise overloaded()
        self._held_bytes += length
        try:
            yield await _read(request)
        finally:
            self._held_bytes -= length


async def _read(request: Request) -> bytes:
    chunks = request.stream()
    with io.BytesIO() as content:  # Closed, since an error's traceback would keep it.
        try:
            async with asyncio.timeout(TOTAL_SECONDS):
                while chunk := await asyncio.wait_for(anext(chunks, b""), SILENCE_SECONDS):
                    content.write(chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The upload stopped.", {"Connection": "close"}) from None
        return content.getvalue()
