"""The hook: the entry point for programs that search with a Python client."""

import copy
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from gtpsearch.gtp.runtimes.devices import resolve_device
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.integrations.elasticsearch.enricher import Enricher
from gtpsearch.integrations.elasticsearch.hits import Api, Exchange, Json
from gtpsearch.integrations.elasticsearch.links import Links
from gtpsearch.integrations.elasticsearch.path_map import PathMap
from gtpsearch.integrations.elasticsearch.video_field import VideoField
from gtpsearch.integrations.http.defaults import BUDGET_SECONDS, SERVE_PORT, URL_SECONDS
from gtpsearch.integrations.http.library import Library

if TYPE_CHECKING:
    import torch

Client = TypeVar("Client")
Response = TypeVar("Response")

_BODIES = ("body", "searches", "search_templates")
_CREDENTIALS = ("api_key", "headers", "http_auth")


class Hook:
    """Gives each hit whose video is in the store the key `gtp`, with a `url` and a `poster`.

    Make one for each process: it loads the models, which takes seconds. After that it never fails
    or stalls a search. On any fault, or past the budget, the hits stay plain and the cause is
    logged.

    `video_field` is the dotted name of the field that holds a video's path or id, or "_id".
    `path_map` turns prefixes of those values into folders as they were indexed. `public_url` is
    where browsers reach `gtpsearch serve --thumbnails-only`.

    With `defer` it loads no model, and that server picks the clips when a browser asks. `cdn` gives
    URLs that never expire and that anyone may cache. `in_fields` repeats the key under `fields`.
    `template_parameter` names the parameter of a search template that holds the sentence.
    """

    def __init__(
        self,
        video_field: str,
        *,
        store: StrPath | None = None,
        path_map: Mapping[str, StrPath] | None = None,
        public_url: str = f"http://127.0.0.1:{SERVE_PORT}",
        url_seconds: int = URL_SECONDS,
        budget_seconds: float = BUDGET_SECONDS,
        device: "torch.device | str" = "auto",
        defer: bool = False,
        cdn: bool = False,
        in_fields: bool = False,
        template_parameter: str | None = None,
    ) -> None:
        self._budget_seconds = budget_seconds
        self._enricher = Enricher(
            Library(store, resolve_device("cpu" if defer else device)),
            VideoField(video_field, PathMap(path_map or {})),
            Links(public_url, None if cdn else url_seconds),
            budget_seconds=budget_seconds,
            defer=defer,
            in_fields=in_fields,
            template_parameter=template_parameter,
        )
        self._enricher.warm(models=not defer)

    def wrap(self, client: Client) -> Client:
        """A copy of a client, sync or async, whose searches, scrolls and templates are enriched.

        It shares the client's connections. Those methods also take `gtp_sentence`.
        """
        plain: Any = client
        wrapped: Any = copy.copy(client)
        for api in Api:
            setattr(wrapped, api.value, self._method(plain, api))
        if hasattr(plain, "options"):
            wrapped.options = lambda **options: self.wrap(plain.options(**options))
        return wrapped

    def enrich(
        self,
        response: Response,
        request: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        *,
        sentence: str | None = None,
        client: Any = None,
    ) -> Response:
        """Enrich a response in place, and return it.

        `request` is the search's body, or the list of a multi-search's headers and bodies. A sync
        `client` lets the hook fetch the video field where the request filtered it out.
        """
        body = _body_of(response)
        api = Api.MSEARCH if "responses" in body else Api.SEARCH
        lookup = None if client is None else self._lookup(client, {})
        self._enricher.enrich(Exchange(api, request, {}, body, sentence), lookup)
        return response

    def close(self) -> None:
        self._enricher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _lookup(self, client: Any, keywords: Mapping[str, Any]) -> Callable[[str, Json], Any]:
        """With the credentials of the caller's own call, and giving up when the budget ends."""
        credentials = {name: copy.copy(keywords[name]) for name in _CREDENTIALS if name in keywords}

        def lookup(index: str, body: Json) -> Any:
            timeout = {"request_timeout": self._budget_seconds}
            if hasattr(client, "options"):
                brief = client.options(**timeout, max_retries=0)
                return brief.search(index=index, body=body, **credentials)
            return client.search(index=index, body=body, **timeout, **credentials)

        return lookup

    def _method(self, client: Any, api: Api) -> Callable[..., Any]:
        def method(*arguments: Any, gtp_sentence: str | None = None, **keywords: Any) -> Any:
            # Taken first, because the clients consume parts of their arguments.
            body = (*(keywords[name] for name in _BODIES if name in keywords), *arguments, None)[0]
            parameters = {**(keywords.get("params") or {}), **keywords}
            lookup = self._lookup(client, keywords)

            def exchange(response: object) -> Exchange:
                return Exchange(api, body, parameters, _body_of(response), gtp_sentence)

            async def finish(pending: Awaitable[Response]) -> Response:
                response = await pending
                await self._enricher.enrich_async(exchange(response), lookup)
                return response

            response = getattr(client, api.value)(*arguments, **keywords)
            if inspect.isawaitable(response):
                return finish(response)
            self._enricher.enrich(exchange(response), lookup)
            return response

        return method


def _body_of(response: object) -> Json:
    """The official client wraps the JSON. Anything that is not JSON has no hits."""
    body = getattr(response, "body", response)
    return body if isinstance(body, dict) else {}
