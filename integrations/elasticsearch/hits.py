"""Pair the hits of a search, a scroll or a multi-search with the sentences that found them."""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from cachetools import LRUCache

from gtpsearch.integrations.elasticsearch.fields import values_at
from gtpsearch.integrations.elasticsearch.outcomes import Unread, UnreadError
from gtpsearch.integrations.elasticsearch.sentence import sentence_of, tidied

Json = dict[str, Any]

_REMEMBERED_SCROLLS = 1024
_FILTERS = ("_source", "source", "stored_fields", "filter_path")


class Api(Enum):
    """Each value is the name of the clients' method."""

    SEARCH = "search"
    MSEARCH = "msearch"
    SCROLL = "scroll"
    SEARCH_TEMPLATE = "search_template"
    MSEARCH_TEMPLATE = "msearch_template"


_PATHS = {
    Api.SEARCH: re.compile(r"(/[^/]+)?/_search/?"),
    Api.MSEARCH: re.compile(r"(/[^/]+)?/_msearch/?"),
    Api.SCROLL: re.compile(r"/_search/scroll(/[^/]+)?/?"),
    Api.SEARCH_TEMPLATE: re.compile(r"(/[^/]+)?/_search/template/?"),
    Api.MSEARCH_TEMPLATE: re.compile(r"(/[^/]+)?/_msearch/template/?"),
}


def api_at(path: str) -> Api | None:
    """`path` is as it was sent, still percent-encoded."""
    return next((api for api, pattern in _PATHS.items() if pattern.fullmatch(path)), None)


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
    """The later pages of a scroll carry no query, so its sentence is remembered.

    A stored template is on the server, so its sentence is the value of `template_parameter`.
    """

    def __init__(self, template_parameter: str | None = None) -> None:
        self._parameter = template_parameter
        self._scrolls: LRUCache[str, str | None] = LRUCache(_REMEMBERED_SCROLLS)
        self._lock = threading.Lock()

    def hits(self, exchange: Exchange) -> list[Hit]:
        given, response = exchange.sentence, exchange.response
        is_template = exchange.api in (Api.SEARCH_TEMPLATE, Api.MSEARCH_TEMPLATE)
        if is_template and given is None and self._parameter is None:
            raise UnreadError(Unread.TEMPLATE)
        if exchange.api in (Api.MSEARCH, Api.MSEARCH_TEMPLATE):
            responses, bodies = response.get("responses", []), _msearch_bodies(exchange.body)
            if len(responses) != len(bodies):
                if responses and given is None:
                    detail = "The responses do not pair with the searches. Is it filter_path?"
                    raise UnreadError(Unread.UNREADABLE, detail)
                bodies = [{} for _ in responses]
            return [
                hit
                for item, body in zip(responses, bodies, strict=True)
                for hit in _hits(
                    item,
                    given or self._sentence(body, is_template),
                    {} if is_template else {**body, **exchange.parameters},
                )
            ]

        body = _object(exchange.body)
        # Beside a body, a client's `params` are the URL's and not the template's.
        request = (
            {**exchange.parameters, **body} if is_template else {**body, **exchange.parameters}
        )
        sentence = self._sentence(request, is_template) if given is None else given
        with self._lock:
            if exchange.api is Api.SCROLL and given is None:
                sentence = self._scrolls.get(str(request.get("scroll_id")))
            if "_scroll_id" in response:
                self._scrolls[response["_scroll_id"]] = sentence
        return _hits(response, sentence, request if exchange.api is Api.SEARCH else {})

    def _sentence(self, request: Json, is_template: bool) -> str | None:
        if is_template:
            return " ".join(values_at(request.get("params"), self._parameter or ""))
        return sentence_of(request)


def _hits(response: Json, sentence: str | None, request: Json) -> list[Hit]:
    """An empty `request` may be one that we do not know."""
    filtered = not request or any(key.startswith(_FILTERS) for key in request)
    sentence = tidied(sentence or "") or None
    hits = response.get("hits", {}).get("hits", [])
    return [Hit(hit, sentence, "_source" not in hit or filtered) for hit in hits]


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
