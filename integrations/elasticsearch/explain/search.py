"""Run one search, and say what becomes of each hit and why."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.vectors.elasticsearch.client import ServerClient
from gtpsearch.integrations.elasticsearch.enricher import Enricher
from gtpsearch.integrations.elasticsearch.explain.advice import Adviser
from gtpsearch.integrations.elasticsearch.hits import Api, Exchange, Json, api_at
from gtpsearch.integrations.elasticsearch.outcomes import Plain

_AS_TYPED = "%/?&=+,:*"


def explained(
    url: str, body: str, sentence: str | None, enricher: Enricher, adviser: Adviser
) -> Iterator[Json]:
    """`url` and `body` are those of the search, as curl would be given them."""
    server, api, target = _split(url)
    try:
        many = api in (Api.MSEARCH, Api.MSEARCH_TEMPLATE)
        lines = body.strip().splitlines() if many else [body]
        sent: Any = [json.loads(line.strip() or "{}") for line in lines]
    except (ValueError, RecursionError) as error:
        raise InputError(f"The search's body is not JSON: {error}.") from error
    sent = sent if many else sent[0]
    with closing(ServerClient(server)) as client:
        response = client.unchecked("POST", target, sent)
        parameters = dict(parse_qsl(urlsplit(target).query))
        verdicts = enricher.verdicts(
            Exchange(api, sent, parameters, response, sentence),
            lambda index, search: client.request("POST", f"/{quote(index, ',')}/_search", search),
        )
    for verdict in verdicts:
        row = {"id": verdict.hit.json.get("_id"), "sentence": verdict.hit.sentence}
        if isinstance(outcome := verdict.outcome, Plain):
            yield row | {"outcome": outcome.name.lower(), "why": adviser.advice(verdict, outcome)}
        else:
            found = {key: value for key, value in outcome.items() if key not in ("url", "poster")}
            yield row | {"outcome": "thumbnail" if verdict.hit.sentence else "typical", **found}


def _split(url: str) -> tuple[str, Api, str]:
    """The server's URL, with any path prefix, and the search's own target."""
    address, mark, query = url.partition("?")
    steps = address.split("/")
    for first in range(3, len(steps)):
        if api := api_at(path := "/" + "/".join(steps[first:])):
            return "/".join(steps[:first]), api, quote(path + mark + query, _AS_TYPED)
    raise InputError("Give a search's URL, such as http://localhost:9200/media/_search?q=dog.")
