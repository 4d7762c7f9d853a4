"""`gtpsearch proxy`."""

from pathlib import Path
from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.options import (
    Device,
    DeviceOption,
    HostOption,
    PortOption,
    StoreOption,
)
from gtpsearch.integrations.http.defaults import BUDGET_SECONDS, PROXY_PORT, URL_SECONDS


def command(
    upstream: Annotated[str, typer.Option(metavar="URL", help="Your search server.")],
    video_field: Annotated[
        str, typer.Option(metavar="FIELD", help="The field that holds a video's path, or _id.")
    ],
    path_map: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PREFIX=DIR", help="Turn a prefix of those paths into an indexed folder."
        ),
    ] = None,
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = PROXY_PORT,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The base of thumbnail URLs. Default: this address."),
    ] = None,
    url_seconds: Annotated[
        int, typer.Option(metavar="N", help="How long a thumbnail's URL lasts.")
    ] = URL_SECONDS,
    budget_seconds: Annotated[
        float, typer.Option(metavar="S", help="Past this, a search returns without thumbnails.")
    ] = BUDGET_SECONDS,
    timeout_seconds: Annotated[
        float, typer.Option(min=0.001, metavar="S", help="How long the upstream may stay silent.")
    ] = 600,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CA of a TLS upstream, in PEM.")
    ] = None,
    device: DeviceOption = Device.auto,
) -> None:
    """Stand in front of Elasticsearch or OpenSearch, and add thumbnails to its hits."""
    if bad := [pair for pair in path_map or [] if "=" not in pair]:
        raise InputError(f"--path-map {bad[0]} must be PREFIX=DIR, as in s3://media=/mnt/media.")
    if host in ("0.0.0.0", "::", "") and public_url is None:
        raise InputError(f"With --host {host}, give --public-url: where browsers reach it.")
    from gtpsearch.integrations.elasticsearch.upstream import Upstream

    server = Upstream(upstream, ca_file, timeout_seconds)

    from gtpsearch.integrations.elasticsearch.enricher import Enricher
    from gtpsearch.integrations.elasticsearch.search_proxy import SearchProxy
    from gtpsearch.integrations.http.library import Library
    from gtpsearch.integrations.http.server import reserve, serve, thumbnail_app

    listener, url = reserve(host, port)
    enricher = Enricher(
        video_field=video_field,
        store=store,
        path_map=dict(pair.split("=", 1) for pair in path_map or []),
        public_url=public_url or url,
        url_seconds=url_seconds,
        budget_seconds=budget_seconds,
        device=device.value,
    )
    serve(SearchProxy(server, enricher, thumbnail_app(Library(store))), listener, url)
