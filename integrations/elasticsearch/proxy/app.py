"""The search proxy: enrich searches, and stream everything else through unchanged."""

import asyncio
import logging
import re
import zlib
from collections.abc import AsyncIterator, Callable
from typing import Any
from urllib.parse import quote

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from gtpsearch.gtp.errors import GtpSearchError
from gtpsearch.integrations.elasticsearch.enricher import Enricher
from gtpsearch.integrations.elasticsearch.hits import Api, Exchange, Json, api_at
from gtpsearch.integrations.elasticsearch.outcomes import Unread
from gtpsearch.integrations.elasticsearch.proxy.bodies import (
    MAX_BODY_BYTES,
    Content,
    buffered,
    decoded,
    encoded,
    inflated,
)
from gtpsearch.integrations.elasticsearch.proxy.sentence_header import (
    SENTENCE_HEADER,
    allowing_it,
    asks_for_it,
    hiding_it,
    sentence_in,
)
from gtpsearch.integrations.elasticsearch.proxy.upstream import Headers, Upstream, without

_OURS = "/_gtp/"
_SMALL_BYTES = 8192  # Handing so few to a thread takes longer than reading them.

_log = logging.getLogger(__name__)


class SearchProxy:
    def __init__(self, upstream: Upstream, enricher: Enricher, own_routes: ASGIApp) -> None:
        self._upstream, self._enricher, self._own_routes = upstream, enricher, own_routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(_OURS):
            await self._own_routes(scope, receive, send)
            return
        request, read = Request(scope, receive), asyncio.Event()

        async def body() -> AsyncIterator[bytes]:
            async for chunk in request.stream():
                yield chunk
            read.set()

        async def client_leaves() -> None:
            await read.wait()
            await receive()

        # Closing the upstream connection is what makes a server cancel an abandoned search.
        answer = asyncio.create_task(self._answer(request, body(), send))
        left = asyncio.create_task(client_leaves())
        try:
            await asyncio.wait([answer, left], return_when=asyncio.FIRST_COMPLETED)
            if answer.done():
                answer.result()
        finally:
            answer.cancel()
            left.cancel()

    async def _answer(self, request: Request, chunks: AsyncIterator[bytes], send: Send) -> None:
        path, query = request.scope["raw_path"], request.scope["query_string"]
        api = api_at(path.decode("latin-1")) if request.method in ("GET", "POST") else None
        headers = hiding_it(request.headers.raw)
        if api:  # Only an encoding that we can read.
            accepted = b"gzip" if _takes_gzip(request) else b"identity"
            headers = [*without(headers, b"accept-encoding"), (b"accept-encoding", accepted)]
        target = path + b"?" + query if query else path
        try:
            body = await buffered(chunks, MAX_BODY_BYTES if api else 0)
            async with self._upstream.send(request.method, target, headers, body) as reply:
                if asks_for_it(request):
                    reply.headers = allowing_it(reply.headers)
                await _relay(reply, await self._content(api, request, body, reply), send)
        except ClientDisconnect:
            pass
        except _StreamBroke as error:
            _log.warning("The upstream broke off its response: %r", error.__cause__)
        except httpx.TransportError as error:
            await _gateway_error(error)(request.scope, request.receive, send)

    async def _content(
        self, api: Api | None, request: Request, body: Content, reply: httpx.Response
    ) -> Content:
        if api is None or not reply.is_success:
            return reply.aiter_raw()
        if "json" not in reply.headers.get("content-type", ""):
            self._enricher.tally.note(Unread.UNREADABLE, "It is not JSON.")
            return reply.aiter_raw()
        content = await buffered(reply.aiter_raw(), MAX_BODY_BYTES)
        if isinstance(body, bytes) and isinstance(content, bytes):
            return await self._enriched(api, request, body, reply, content)
        self._enricher.tally.note(Unread.TOO_LARGE)
        return content

    async def _enriched(
        self, api: Api, request: Request, body: bytes, reply: httpx.Response, content: bytes
    ) -> bytes:
        """The upstream's own bytes, unless a hit gained a thumbnail."""
        encoding = reply.headers.get("content-encoding")
        run = asyncio.to_thread if len(content) > _SMALL_BYTES else _here
        try:
            body = inflated(body, request.headers.get("content-encoding"))
            response = await run(decoded, content, encoding)
        except (ValueError, OSError, EOFError, zlib.error, RecursionError) as error:
            self._enricher.tally.note(Unread.UNREADABLE, type(error).__name__)
            return content
        parameters: dict[str, Any] = dict(request.query_params)
        if api is Api.SCROLL and (tail := request.scope["path"].partition("/scroll/")[2]):
            parameters["scroll_id"] = tail.rstrip("/")
        sentence = sentence_in(request)
        exchange = Exchange(api, body or parameters.get("source"), parameters, response, sentence)

        async def lookup(index: str, search: Json) -> Json:
            return await self._lookup(request.headers.raw, index, search)

        if not await self._enricher.enrich_async(exchange, lookup):
            return content
        pretty = parameters.get("pretty") in ("", "true")
        return await run(encoded, response, encoding, pretty)

    async def _lookup(self, headers: Headers, index: str, search: Json) -> Json:
        """With all of the caller's headers that could be credentials."""
        json = b"application/json"
        ours = {b"content-type": json, b"accept": json, b"accept-encoding": b"identity"}
        theirs = without(headers, *ours, b"content-length", b"content-encoding", SENTENCE_HEADER)
        target = f"/{quote(index, safe=',')}/_search".encode()
        body = encoded(search, None, False)
        async with self._upstream.send("POST", target, [*theirs, *ours.items()], body) as reply:
            await reply.aread()
        if not reply.is_success:
            raise GtpSearchError(f"The lookup of the video field got status {reply.status_code}.")
        return reply.json()


class _StreamBroke(Exception):
    """The status is already sent, so all that is left is to drop the connection."""


async def _relay(reply: httpx.Response, content: Content, send: Send) -> None:
    headers = without(reply.headers.raw)
    if isinstance(content, bytes):
        headers = [*without(headers, b"content-length"), (b"content-length", b"%d" % len(content))]
    await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
    if not isinstance(content, bytes):
        try:
            async for chunk in content:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except httpx.TransportError as error:
            raise _StreamBroke from error
        content = b""
    await send({"type": "http.response.body", "body": content})


async def _here(function: Callable[..., Any], *arguments: object) -> Any:
    return function(*arguments)


def _takes_gzip(request: Request) -> bool:
    accepted = request.headers.get("accept-encoding", "")
    return re.search(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", accepted) is not None


def _gateway_error(error: httpx.TransportError) -> Response:
    """In the shape of a search server's own errors."""
    _log.warning("The upstream did not answer: %r", error)
    slow = isinstance(error, httpx.TimeoutException)
    status, reason = (504, "did not answer in time") if slow else (502, "cannot be reached")
    cause = {"type": "gtpsearch_proxy_exception", "reason": f"The upstream server {reason}."}
    return JSONResponse({"error": {"root_cause": [cause], **cause}, "status": status}, status)
