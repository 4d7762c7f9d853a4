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
    """Adds thumbnails to the hits of your own Elasticsearch or OpenSearch searches.

    Each hit whose video is in the store gains the key `gtp`, with the `url` of a thumbnail of what
    was searched for and the URL of its `poster`. Run `gtpsearch serve --thumbnails-only` on the
    same store to serve those URLs.

    Make one hook in each process, after any fork: it loads the models, which takes seconds. It
    never makes a search fail. If anything goes wrong or time runs out, the hits are left as they
    are and the cause is logged. Use it in a `with` block, or call `close`.

    - `video_field`: the field of your documents that holds a video's path, address or id, such as
      "file.path", or "_id".
    - `store`: the store's folder, or its `postgresql://` URL. The default is `GTPSEARCH_STORE`, or
      else a folder in your user's data folder.
    - `path_map`: maps prefixes of that field's values to the folders that were indexed, as in
      `{"s3://media": "/mnt/media"}`.
    - `public_url`: the address at which browsers reach the thumbnail server.
    - `url_seconds`: how long a thumbnail's URL stays valid.
    - `budget_seconds`: the most time that the hook may add to a search.
    - `device`: where the models run: "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU if
      there is one.
    - `defer`: load no model, and give URLs at once. The thumbnail server picks the clips when a
      browser asks for them.
    - `cdn`: give URLs that never expire, and that a CDN may cache.
    - `in_fields`: also put the key at `fields.gtp` in each hit, for clients such as Searchkit that
      drop unknown keys.
    - `template_parameter`: the parameter of your search templates that holds the sentence.

    Raises `InputError` if an argument is invalid. A missing store or model is only logged, and
    later searches try again.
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
        """Make a copy of a client that adds thumbnails to the hits of every search.

        The copy's `search`, `msearch`, `scroll`, `search_template` and `msearch_template` add them.
        These also take the keyword `gtp_sentence`, the sentence to show instead of the one in the
        query.

        - `client`: an `Elasticsearch`, `AsyncElasticsearch`, `OpenSearch` or `AsyncOpenSearch`.

        Returns the copy. It shares its connections with the original, which is not changed.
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
        """Add thumbnails to the hits of a response that you already have.

        - `response`: the response to a search or a multi-search, as a dictionary or as the client
          returned it. It is changed in place.
        - `request`: the search's body, or a multi-search's list of headers and bodies. The sentence
          is read from it.
        - `sentence`: the sentence to show instead of the one in `request`. With neither, a
          thumbnail shows clips that are typical of its video.
        - `client`: a synchronous client, with which the hook fetches the video field if the request
          left it out of the hits.

        Returns the same `response`.
        """
        body = _body_of(response)
        api = Api.MSEARCH if "responses" in body else Api.SEARCH
        lookup = None if client is None else self._lookup(client, {})
        self._enricher.enrich(Exchange(api, request, {}, body, sentence), lookup)
        return response

    def close(self) -> None:
        """Stop the hook's threads and close the store. Leaving a `with` block does the same."""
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
