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
_FILTERS = ("_source", "source", "stored_fields", "filter_path")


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
class Hit:
    """`filtered` is whether the request may have kept fields of the document out of `json`."""

    json: Json
    sentence: str | None
    filtered: bool


class HitReader:
    """The later pages of a scroll carry no query, so its sentence is remembered."""

    def __init__(self) -> None:
        self._scrolls: LRUCache[str, str | None] = LRUCache(_REMEMBERED_SCROLLS)
        self._lock = threading.Lock()

    def hits(self, exchange: Exchange) -> list[Hit]:
        given, response = exchange.sentence, exchange.response
        if exchange.api is Api.MSEARCH:
            responses, requests = response.get("responses", []), _msearch_bodies(exchange.body)
            if len(responses) != len(requests):
                if responses and given is None:
                    raise InputError(
                        "The responses do not pair with the searches. Is it filter_path?"
                    )
                requests = [{} for _ in responses]
            return [
                hit
                for item, body in zip(responses, requests, strict=True)
                for hit in _hits(item, given or sentence_of(body), {**body, **exchange.parameters})
            ]

        request = {**_object(exchange.body), **exchange.parameters}
        sentence = sentence_of(request) if given is None else given
        with self._lock:
            if exchange.api is Api.SCROLL and given is None:
                sentence = self._scrolls.get(str(request.get("scroll_id")))
            if "_scroll_id" in response:
                self._scrolls[response["_scroll_id"]] = sentence
        return _hits(response, sentence, {} if exchange.api is Api.SCROLL else request)


def _hits(response: Json, sentence: str | None, request: Json) -> list[Hit]:
    """An empty `request` may be one that we do not know."""
    filtered = not request or any(key.startswith(_FILTERS) for key in request)
    hits = response.get("hits", {}).get("hits", [])
    return [Hit(hit, sentence, filtered or "_source" not in hit) for hit in hits]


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
