"""`gtpsearch serve`."""

from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.options import HostOption, PortOption, StoreOption
from gtpsearch.integrations.http.defaults import SERVE_PORT


def command(
    thumbnails_only: Annotated[
        bool, typer.Option("--thumbnails-only", help="Serve signed thumbnail URLs and no more.")
    ] = False,
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = SERVE_PORT,
) -> None:
    """Serve the thumbnails that the Elasticsearch hook links to."""
    if not thumbnails_only:
        raise InputError("This version serves only thumbnails. Add --thumbnails-only.")
    from gtpsearch.indexer.store import Store

    with Store(store) as opened:
        folder = opened.folder

    from gtpsearch.integrations.http.server import reserve, serve, thumbnail_app
    from gtpsearch.integrations.http.signing import UrlSigner

    UrlSigner(folder)  # A key that cannot be had should stop us now, not fail every request.
    serve(thumbnail_app(folder), *reserve(host, port))
