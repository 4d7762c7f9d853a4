"""The search server behind the search proxy."""

import ssl
from collections.abc import AsyncIterable, Iterable
from pathlib import Path

import httpx

from gtpsearch.gtp.errors import InputError

Headers = list[tuple[bytes, bytes]]

_CONNECT_SECONDS = 10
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
            tls = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise InputError(f"Cannot read {ca_file} as PEM certificates: {error}.") from error
        # The bare transport adds no header, keeps no cookie and follows no redirect.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=32)
        self._transport = httpx.AsyncHTTPTransport(verify=tls, limits=limits)
        self._timeout = httpx.Timeout(
            timeout_seconds, connect=min(_CONNECT_SECONDS, timeout_seconds)
        )

    async def send(
        self, method: str, target: bytes, headers: Headers, body: bytes | AsyncIterable[bytes]
    ) -> httpx.Response:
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
        return await self._transport.handle_async_request(request)


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    """Less `names`, and less the headers that are meant for one connection only."""
    headers = [(name.lower(), value) for name, value in headers]
    listed = b",".join(value for name, value in headers if name == b"connection").lower()
    dropped = {*names, *_HOP_BY_HOP, *(name.strip() for name in listed.split(b","))}
    return [(name, value) for name, value in headers if name not in dropped]
