"""`gtpsearch serve`."""

import os
import threading
import webbrowser
from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.options import (
    Device,
    DeviceOption,
    HostOption,
    OpenOption,
    PortOption,
    StoreOption,
)
from gtpsearch.integrations.http.defaults import SERVE_PORT


def command(
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = SERVE_PORT,
    open_page: OpenOption = False,
    thumbnails_only: Annotated[
        bool, typer.Option("--thumbnails-only", help="Serve the hook's signed URLs and no more.")
    ] = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Serve the search page and its HTTP API. Beyond this machine, set GTPSEARCH_TOKEN."""
    from gtpsearch.integrations.http.access import Token, is_loopback

    token = Token(text) if (text := os.environ.get("GTPSEARCH_TOKEN")) else None
    if not (token or thumbnails_only or is_loopback(host)):
        raise InputError(
            f"On {host}, other machines could search and watch your videos. Set GTPSEARCH_TOKEN "
            "to a long secret, which the page will ask for."
        )
    from gtpsearch.integrations.http.library import Library
    from gtpsearch.integrations.http.server import reserve, serve, thumbnail_app

    library = Library(store, device.value)
    listener, url = reserve(host, port)
    if thumbnails_only:
        library.signer  # noqa: B018 (a key that cannot be had should stop us now)
        serve(thumbnail_app(library), listener, url)
        return
    from gtpsearch.integrations.http.app import search_app

    library.warm()
    if open_page:
        listener.listen()
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    serve(search_app(library, token), listener, url)
