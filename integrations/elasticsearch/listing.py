"""List the videos that someone's own search index names."""

import logging
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import quote, unquote

from gtpsearch.gtp.errors import InputError, StoreError
from gtpsearch.indexer.vectors.elasticsearch.client import ServerClient
from gtpsearch.integrations.elasticsearch.fields import values_at

_DOCUMENTS_PER_PAGE = 1000
_KEPT_OPEN = "5m"

_log = logging.getLogger(__name__)


def listed_videos(
    index_url: str, url_field: str, id_field: str = "_id"
) -> Iterator[tuple[str, str]]:
    """Each document's id and video address; of several values, the first.

    `index_url` ends in an index, an alias or a pattern. All is read before any is given, so the
    scroll cannot expire under a slow caller, and a fault never leaves the caller with a part.
    """
    server, _, name = index_url.rstrip("/").rpartition("/")
    if "://" not in server or "?" in name or (name.startswith("_") and name != "_all"):
        raise InputError(
            "The URL must end in an index's name, as http://localhost:9200/media does."
        )
    fields, found, lacking = (id_field, url_field), [], 0
    with closing(ServerClient(server)) as client:
        for hit in _scrolled(client, quote(unquote(name), safe="*,:"), fields):
            document = {**hit.get("_source", {}), "_id": hit["_id"]}
            id_, url = (next(values_at(document, field), None) for field in fields)
            if id_ and url:
                found.append((id_, url))
            else:
                lacking += 1
    wanted = " and ".join(field for field in fields if field != "_id")
    if not found:
        raise InputError(
            f"None of the {lacking:,} documents in {index_url} has {wanted} in its _source."
            if lacking
            else f"There are no documents in {index_url}."
        )
    if lacking:
        total = lacking + len(found)
        _log.warning("Skipped %d of %d documents in %s: no %s.", lacking, total, index_url, wanted)
    return iter(found)


def _scrolled(client: ServerClient, name: str, fields: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    source = [field for field in fields if field != "_id"] or False
    body = {"size": _DOCUMENTS_PER_PAGE, "sort": ["_doc"], "_source": source}
    target = f"/{name}/_search?scroll={_KEPT_OPEN}&allow_partial_search_results=false"
    page = client.unchecked("POST", target, body)
    scroll, seen = page.get("_scroll_id"), 0
    try:
        if "hits" not in page:
            raise client.refusal(200, page)
        total = page["hits"]["total"]["value"]
        while hits := client.whole(page)["hits"]["hits"]:
            yield from hits
            if (seen := seen + len(hits)) >= total:
                return
            body = {"scroll": _KEPT_OPEN, "scroll_id": scroll}
            page = client.unchecked("POST", "/_search/scroll", body)
            scroll = page.get("_scroll_id", scroll)
        if seen < total:
            raise StoreError(f"{client.url} gave only {seen:,} of {total:,} documents.")
    finally:
        if scroll:
            _clear(client, scroll)


def _clear(client: ServerClient, scroll: str) -> None:
    """OpenSearch's read-only roles may open a scroll but not clear it, which spoils no list."""
    try:
        client.request("DELETE", "/_search/scroll", {"scroll_id": [scroll]})
    except StoreError as error:
        _log.warning("The scroll was not cleared, and expires in %s. %s", _KEPT_OPEN, error)
