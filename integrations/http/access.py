"""Who may ask. Without a token, only this machine's own pages and programs may."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.http.metrics import METRICS_PATH
from gtpsearch.query.example import MAX_PICTURE_BYTES

COOKIE = "gtpsearch"
MIN_TOKEN_CHARACTERS = 16

_MAX_BODY_BYTES = 2**16
_LARGER_BODIES = {"images": MAX_PICTURE_BYTES, "collections": 2**23, "exports": 2**23}
_OPEN_ROUTES = ("/api/v1/health", "/api/v1/session", "/api/v1/docs", "/api/v1/openapi.json")
_HEADERS = {
    "Cache-Control": "private, no-cache",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Token:
    def __init__(self, text: str) -> None:
        if len(text := text.strip()) < MIN_TOKEN_CHARACTERS or not text.isascii():
            raise InputError(
                f"GTPSEARCH_TOKEN needs at least {MIN_TOKEN_CHARACTERS} ASCII characters."
            )
        self._key = text.encode()
        self.cookie = hmac.new(self._key, b"session", "sha256").hexdigest()

    def matches(self, text: str) -> bool:
        return hmac.compare_digest(self._key, text.strip().encode(errors="backslashreplace"))

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.matches(given)
        return hmac.compare_digest(self.cookie.encode(), request.cookies.get(COOKIE, "").encode())


class Access:
    def __init__(self, app: ASGIApp, token: Token | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if refusal := self._refusal(Request(scope)):
            status, detail = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            app = JSONResponse({"detail": detail}, status, challenge)
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        # Another site can point its own name at 127.0.0.1. It cannot know a token.
        if self._token is None and not is_loopback(_host_name(host)):
            return 403, "Without a token, this server answers only to localhost."
        if not path.startswith(("/api/", METRICS_PATH)):  # The page, health, signed thumbnails.
            return None
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2] != host
        crosses = site != "same-origin" and (foreign or site not in (None, "none"))
        if crosses and (path not in _OPEN_ROUTES or request.method != "GET"):
            return 403, "Requests from other sites are refused."
        if self._token and path not in _OPEN_ROUTES and not self._token.admits(request):
            return 401, "This server needs its token."
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        limit = _LARGER_BODIES.get(path.removeprefix("/api/v1/").partition("/")[0], _MAX_BODY_BYTES)
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"The body is over the limit of {limit:,} bytes."
        return None


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
