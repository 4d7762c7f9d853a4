"""The header that gives the sentence outright. The upstream never hears of it.

So its own CORS rules go on deciding which sites may search, with no need to list our header.
"""

from urllib.parse import unquote

import httpx
from starlette.requests import Request

from gtpsearch.integrations.elasticsearch.proxy.upstream import Headers, without

SENTENCE_HEADER = b"x-gtp-sentence"

_ASKED, _ALLOWED = b"access-control-request-headers", "access-control-allow-headers"


def sentence_in(request: Request) -> str | None:
    given = request.headers.get(SENTENCE_HEADER.decode())
    return None if given is None else unquote(given.encode("latin-1"))


def asks_for_it(request: Request) -> bool:
    """Whether this is the preflight of a request that will have the header."""
    return request.method == "OPTIONS" and SENTENCE_HEADER in _asked(request.headers.raw)


def hiding_it(headers: Headers) -> Headers:
    if SENTENCE_HEADER not in (asked := _asked(headers)):
        return without(headers, SENTENCE_HEADER)
    others = b",".join(name for name in asked if name != SENTENCE_HEADER)
    return [*without(headers, SENTENCE_HEADER, _ASKED), *([(_ASKED, others)] if others else [])]


def allowing_it(headers: httpx.Headers) -> httpx.Headers:
    if "access-control-allow-origin" in headers:
        headers[_ALLOWED] = ",".join([*headers.get_list(_ALLOWED), SENTENCE_HEADER.decode()])
    return headers


def _asked(headers: Headers) -> list[bytes]:
    lists = (value.lower().split(b",") for name, value in headers if name == _ASKED)
    return [name.strip() for names in lists for name in names]
