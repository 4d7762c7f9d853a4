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

VideoFieldOption = Annotated[
    str, typer.Option(metavar="FIELD", help="The field that holds a video's path or id, or _id.")
]
PathMapOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PREFIX=DIR",
        help="Map a prefix of the video field's values to a folder that was indexed, as in "
        "s3://media=/mnt/media.",
    ),
]
TemplateParameterOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The parameter of your search templates that holds the sentence."
    ),
]


def command(
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="Your Elasticsearch or OpenSearch server.")
    ],
    video_field: VideoFieldOption,
    path_map: PathMapOption = None,
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = PROXY_PORT,
    public_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The address at which browsers reach this proxy. Default: where it listens.",
        ),
    ] = None,
    url_seconds: Annotated[
        int, typer.Option(metavar="N", help="How long a thumbnail's URL lasts.")
    ] = URL_SECONDS,
    budget_seconds: Annotated[
        float,
        typer.Option(
            metavar="S",
            help="The most time that thumbnails may add to a search. After that, it returns "
            "without them.",
        ),
    ] = BUDGET_SECONDS,
    timeout_seconds: Annotated[
        float,
        typer.Option(
            min=0.001, metavar="S", help="How long to wait for your search server to answer."
        ),
    ] = 600,
    ca_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The certificate authority that signed your search server's certificate, in PEM.",
        ),
    ] = None,
    device: DeviceOption = Device.auto,
    defer: Annotated[
        bool,
        typer.Option("--defer", help="Give URLs at once, and pick the clips when a browser asks."),
    ] = False,
    cdn: Annotated[
        bool, typer.Option("--cdn", help="Give URLs that never expire, and that a CDN may cache.")
    ] = False,
    in_fields: Annotated[
        bool,
        typer.Option(
            "--in-fields",
            help="Also put each hit's `gtp` key under `fields`, where Searchkit finds it.",
        ),
    ] = False,
    template_parameter: TemplateParameterOption = None,
) -> None:
    """Stand in front of Elasticsearch or OpenSearch, and add thumbnails to its hits."""
    folders = folders_by_prefix(path_map)
    if host in ("0.0.0.0", "::", "") and public_url is None:
        raise InputError(f"With --host {host}, give --public-url: where browsers reach it.")
    from gtpsearch.integrations.elasticsearch.proxy.upstream import Upstream

    server = Upstream(upstream, ca_file, timeout_seconds)

    from gtpsearch.gtp.runtimes.devices import resolve_device
    from gtpsearch.integrations.elasticsearch.enricher import Enricher
    from gtpsearch.integrations.elasticsearch.links import Links
    from gtpsearch.integrations.elasticsearch.path_map import PathMap
    from gtpsearch.integrations.elasticsearch.proxy.app import SearchProxy
    from gtpsearch.integrations.elasticsearch.video_field import VideoField
    from gtpsearch.integrations.http.library import Library
    from gtpsearch.integrations.http.server import reserve, serve, thumbnail_app

    listener, url = reserve(host, port)
    library = Library(store, resolve_device(device.value))
    enricher = Enricher(
        library,
        VideoField(video_field, PathMap(folders)),
        Links(public_url or url, None if cdn else url_seconds),
        budget_seconds=budget_seconds,
        defer=defer,
        in_fields=in_fields,
        template_parameter=template_parameter,
    )
    enricher.warm(models=True)
    serve(SearchProxy(server, enricher, thumbnail_app(library, server.check)), listener, url)


def folders_by_prefix(path_map: list[str] | None) -> dict[str, str]:
    if bad := [pair for pair in path_map or [] if "=" not in pair]:
        raise InputError(f"--path-map {bad[0]} must be PREFIX=DIR, as in s3://media=/mnt/media.")
    return dict(pair.split("=", 1) for pair in path_map or [])
