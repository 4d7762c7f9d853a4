"""`gtpsearch serve`."""

import contextlib
import os
import threading
import webbrowser
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from gtpsearch.indexer.watching.handover import Handover


def command(
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = SERVE_PORT,
    open_page: OpenOption = False,
    thumbnails_only: Annotated[
        bool,
        typer.Option(
            "--thumbnails-only",
            help="Serve only the thumbnail URLs that the Elasticsearch hook gives out.",
        ),
    ] = False,
    device: DeviceOption = Device.auto,
    watch: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Keep this folder indexed, as `index --watch` does."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="Let programs that send GTPSEARCH_TOKEN ask for files in this folder or at this "
            "address to be indexed. Watched folders are allowed already.",
        ),
    ] = None,
) -> None:
    """Serve the search page and its HTTP API. To serve other machines, set GTPSEARCH_TOKEN."""
    from gtpsearch.integrations.http.access import Token, is_loopback

    token = Token(text) if (text := os.environ.get("GTPSEARCH_TOKEN")) else None
    if not (token or thumbnails_only or is_loopback(host)):
        raise InputError(
            f"On {host}, other machines could search and watch your videos. Set GTPSEARCH_TOKEN "
            "to a long secret, which the page will ask for."
        )
    if allow and not token:
        raise InputError("--allow needs GTPSEARCH_TOKEN, a long secret that programs must send.")
    if thumbnails_only and (watch or allow):
        raise InputError("--thumbnails-only indexes nothing, so it takes no --watch or --allow.")
    from gtpsearch.integrations.http.library import Library
    from gtpsearch.integrations.http.server import reserve, serve, thumbnail_app

    handover = _handover(store, watch or [], allow or [], device.value) if watch or allow else None
    library = Library(store, device.value, handover.watcher if handover else None)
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
    with handover.watcher.in_background() if handover else contextlib.nullcontext():
        serve(search_app(library, token, handover), listener, url)


def _handover(store: str | None, watch: list[str], allow: list[str], device: str) -> "Handover":
    from gtpsearch.indexer.jobs.options import Options
    from gtpsearch.indexer.watching.handover import Handover
    from gtpsearch.indexer.watching.watcher import Watcher, folders_to_watch

    watcher = Watcher(store, folders_to_watch(store, watch), Options(device))
    return Handover(store, folders_to_watch(store, [*watch, *allow]), watcher)
