"""`gtpsearch mcp`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.options import Device, DeviceOption, StoreOption


def command(
    store: StoreOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The only folder that the assistant may export to. Without it, it cannot export.",
        ),
    ] = None,
    device: DeviceOption = Device.auto,
) -> None:
    """Let an AI assistant search your videos, over MCP on standard input and output."""
    try:
        import mcp.server.mcpserver  # noqa: F401 (version 1 lacks this module)
    except ImportError as error:
        raise InputError(f"For MCP, install gtpsearch's `mcp` extra ({error}).") from error
    from gtpsearch.integrations.mcp.server import open_server

    logging.getLogger("gtpsearch").propagate = False  # The SDK would print each notice again.
    with open_server(store, out, device.value) as server:
        server.run("stdio")
