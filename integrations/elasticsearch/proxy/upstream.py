"""The search server behind the search proxy."""

import ssl
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import httpx

from gtpsearch.gtp.errors import GtpSearchError, InputError

Headers = list[tuple[bytes, bytes]]

_CONNECT_SECONDS = 10
_MOST_IDLE = 64
_HOP_BY_HOP = {
    b"connection", b"expect", b"keep-alive", b"proxy-authenticate", b"proxy-authorization",
    b"proxy-connection", b"te", b"trailer", b"transfer-encoding", b"upgrade",
}  # fmt: skip


class Upstream:
    def __init__(self, url: str, ca_file: Path | None, timeout_seconds: float) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"The upstream is not a URL: {error}.") from error
        if self._url.scheme not in ("http", "https") or not self._url.host or self._url.query:
            raise InputError("The upstream must be a URL such as http://localhost:9200.")
        if self._url.userinfo:
            raise InputError(
                "Leave credentials out of the upstream's URL. Each client sends its own, so that "
                "the search proxy grants nothing."
            )
        try:
            self._tls = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise InputError(f"Cannot read {ca_file} as PEM certificates: {error}.") from error
        self._idle: list[httpx.AsyncHTTPTransport] = []
        self._timeout = httpx.Timeout(
            timeout_seconds, connect=min(_CONNECT_SECONDS, timeout_seconds)
        )

    @asynccontextmanager
    async def send(
        self, method: str, target: bytes, headers: Headers, body: bytes | AsyncIterable[bytes]
    ) -> AsyncIterator[httpx.Response]:
        """`target` is sent as it came, since normalising it could change a document's id."""
        extensions = {
            "target": self._url.raw_path.rstrip(b"/") + target,
            "timeout": self._timeout.as_dict(),
        }
        request = httpx.Request(
            method,
            self._url,
            headers=without(headers, b"host"),
            content=body,
            extensions=extensions,
        )
        # The bare transport adds no header, keeps no cookie and follows no redirect. Each has one
        # connection, because httpx's pool examines all of its connections for every request.
        transport = self._idle.pop() if self._idle else httpx.AsyncHTTPTransport(verify=self._tls)
        try:
            async with aclosing(await transport.handle_async_request(request)) as reply:
                yield reply
        finally:
            self._idle.append(transport)
            if len(self._idle) > _MOST_IDLE:
                await self._idle.pop(0).aclose()

    async def check(self) -> None:
        """Any answer but a server's error will do, since we have no credentials."""
        async with self.send("HEAD", b"/", [], b"") as reply:
            await reply.aread()
        if reply.is_server_error:
            raise GtpSearchError(f"The upstream answers with status {reply.status_code}.")


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    """Less `names`, and less the headers that are meant for one connection only."""
    headers = [(name.lower(), value) for name, value in headers]
    listed = b",".join(value for name, value in headers if name == b"connection").lower()
    dropped = {*names, *_HOP_BY_HOP, *(name.strip() for name in listed.split(b","))}
    return [(name, value) for name, value in headers if name not in dropped]
