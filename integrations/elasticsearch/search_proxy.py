"""The search proxy: enrich searches, and stream everything else through unchanged."""

import asyncio
import logging
import re
import zlib
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote, unquote

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from gtpsearch.gtp.errors import GtpSearchError
from gtpsearch.integrations.elasticsearch.bodies import (
    MAX_BODY_BYTES,
    buffered,
    decoded,
    encoded,
    inflated,
)
from gtpsearch.integrations.elasticsearch.enricher import Enricher
from gtpsearch.integrations.elasticsearch.hits import Api, Exchange, Json
from gtpsearch.integrations.elasticsearch.upstream import Headers, Upstream, without
from gtpsearch.integrations.http.signing import THUMBNAILS_PATH

_SENTENCE_HEADER = "x-gtp-sentence"
_APIS = {
    Api.SEARCH: re.compile(rb"(/[^/]+)?/_search/?"),
    Api.MSEARCH: re.compile(rb"(/[^/]+)?/_msearch/?"),
    Api.SCROLL: re.compile(rb"/_search/scroll(/[^/]+)?/?"),
}

_log = logging.getLogger(__name__)


class SearchProxy:
    def __init__(self, upstream: Upstream, enricher: Enricher, thumbnails: ASGIApp) -> None:
        self._upstream, self._enricher, self._thumbnails = upstream, enricher, thumbnails

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(f"{THUMBNAILS_PATH}/"):
            await self._thumbnails(scope, receive, send)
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
        reply = None
        try:
            path, query = request.scope["raw_path"], request.scope["query_string"]
            api = next((api for api, route in _APIS.items() if route.fullmatch(path)), None)
            is_search = api is not None and request.method in ("GET", "POST")
            headers = without(request.headers.raw, _SENTENCE_HEADER.encode())
            if is_search:  # Only an encoding that we can read.
                accepted = b"gzip" if _takes_gzip(request) else b"identity"
                headers = [*without(headers, b"accept-encoding"), (b"accept-encoding", accepted)]
            body = await buffered(chunks, MAX_BODY_BYTES if is_search else 0)
            target = path + b"?" + query if query else path
            reply = await self._upstream.send(request.method, target, headers, body)

            content: bytes | AsyncIterator[bytes] = reply.aiter_raw()
            if is_search and reply.is_success and "json" in reply.headers.get("content-type", ""):
                assert api is not None
                content = await buffered(reply.aiter_raw(), MAX_BODY_BYTES)
                if isinstance(body, bytes) and isinstance(content, bytes):
                    content = await self._enriched(api, request, body, reply, content)
                else:
                    _log.warning("No thumbnails: the search or its response is too large.")
            await _relay(reply, content, send)
        except ClientDisconnect:
            pass
        except _StreamBroke as error:
            _log.warning("The upstream broke off its response: %r", error.__cause__)
        except httpx.TransportError as error:
            await _gateway_error(error)(request.scope, request.receive, send)
        finally:
            if reply is not None:
                await reply.aclose()

    async def _enriched(
        self, api: Api, request: Request, body: bytes, reply: httpx.Response, content: bytes
    ) -> bytes:
        """The upstream's own bytes, unless a hit gained a thumbnail."""
        encoding = reply.headers.get("content-encoding")
        try:
            body = inflated(body, request.headers.get("content-encoding"))
            response = await asyncio.to_thread(decoded, content, encoding)
        except (ValueError, OSError, EOFError, zlib.error, RecursionError) as error:
            _log.warning("No thumbnails: cannot read the search or its response (%s).", error)
            return content
        parameters: dict[str, Any] = dict(request.query_params)
        if api is Api.SCROLL and (tail := request.scope["path"].partition("/scroll/")[2]):
            parameters["scroll_id"] = tail.rstrip("/")
        given = request.headers.get(_SENTENCE_HEADER)
        sentence = None if given is None else unquote(given.encode("latin-1"))
        exchange = Exchange(api, body or parameters.get("source"), parameters, response, sentence)

        async def lookup(index: str, search: Json) -> Json:
            return await self._lookup(request.headers.raw, index, search)

        if not await self._enricher.enrich_async(exchange, lookup):
            return content
        pretty = parameters.get("pretty") in ("", "true")
        return await asyncio.to_thread(encoded, response, encoding, pretty)

    async def _lookup(self, headers: Headers, index: str, search: Json) -> Json:
        """With all of the caller's headers that could be credentials."""
        json = b"application/json"
        ours = {b"content-type": json, b"accept": json, b"accept-encoding": b"identity"}
        theirs = without(
            headers, *ours, b"content-length", b"content-encoding", _SENTENCE_HEADER.encode()
        )
        target = f"/{quote(index, safe=',')}/_search".encode()
        reply = await self._upstream.send(
            "POST", target, [*theirs, *ours.items()], encoded(search, None, False)
        )
        try:
            await reply.aread()
        finally:
            await reply.aclose()
        if not reply.is_success:
            raise GtpSearchError(f"The lookup of the video field got status {reply.status_code}.")
        return reply.json()


class _StreamBroke(Exception):
    """The status is already sent, so all that is left is to drop the connection."""


async def _relay(reply: httpx.Response, content: bytes | AsyncIterator[bytes], send: Send) -> None:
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
