"""Pair the hits of a search, a scroll or a multi-search with the sentences that found them."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from cachetools import LRUCache

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.elasticsearch.sentence import sentence_of

Json = dict[str, Any]

_REMEMBERED_SCROLLS = 1024


class Api(Enum):
    SEARCH = "search"
    MSEARCH = "msearch"
    SCROLL = "scroll"


@dataclass(frozen=True)
class Exchange:
    """A request and its response. `parameters` are the URL's, or a client's keywords."""

    api: Api
    body: object
    parameters: Mapping[str, Any]
    response: Json
    sentence: str | None = None


@dataclass(frozen=True)
class Page:
    hits: Sequence[Json]
    sentence: str | None


class PageReader:
    """The later pages of a scroll carry no query, so its sentence is remembered."""

    def __init__(self) -> None:
        self._scrolls: LRUCache[str, str | None] = LRUCache(_REMEMBERED_SCROLLS)
        self._lock = threading.Lock()

    def pages(self, exchange: Exchange) -> list[Page]:
        given, response = exchange.sentence, exchange.response
        if exchange.api is Api.MSEARCH:
            responses, requests = response.get("responses", []), _msearch_bodies(exchange.body)
            if given is not None:
                return [Page(_hits(item), given) for item in responses]
            if responses and len(responses) != len(requests):
                raise InputError("filter_path dropped some responses, so their order is unknown.")
            pairs = zip(responses, requests, strict=False)
            return [Page(_hits(item), sentence_of(request)) for item, request in pairs]

        request = {**_object(exchange.body), **exchange.parameters}
        sentence = sentence_of(request) if given is None else given
        with self._lock:
            if exchange.api is Api.SCROLL and given is None:
                sentence = self._scrolls.get(str(request.get("scroll_id")))
            if "_scroll_id" in response:
                self._scrolls[response["_scroll_id"]] = sentence
        return [Page(_hits(response), sentence)]


def _hits(response: Json) -> list[Json]:
    return response.get("hits", {}).get("hits", [])


def _object(body: Any) -> Json:
    if isinstance(body, str | bytes):
        return json.loads(body) if body.strip() else {}
    return body.to_dict() if hasattr(body, "to_dict") else dict(body or {})


def _msearch_bodies(body: object) -> list[Json]:
    """Lines alternate between a header, which may be blank, and a search."""
    if isinstance(body, str | bytes):
        lines: list[Any] = (body.encode() if isinstance(body, str) else body).rstrip().split(b"\n")
        lines = lines[len(lines) % 2 :]  # Servers skip one blank line at the start.
    else:
        lines = list(body) if isinstance(body, Sequence) else []
    return [_object(line) for line in lines[1::2]]
