"""Run an app on a port."""

import logging
import socket
import sys

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.metrics import Measured
from gtpsearch.integrations.http.routes.operations import Check, operation_routes
from gtpsearch.integrations.http.routes.thumbnails import thumbnail_routes

_log = logging.getLogger(__name__)


def thumbnail_app(library: Library, check_upstream: Check | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(thumbnail_routes(library))
    app.include_router(operation_routes(library, check_upstream))
    return app


def reserve(host: str, port: int) -> tuple[socket.socket, str]:
    """Bind without listening, and give the address. Until `serve`, connections are refused."""
    ipv6 = ":" in host
    listener = socket.socket(socket.AF_INET6 if ipv6 else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if sys.platform != "win32":  # There it would let two servers share a port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"Cannot use port {port} on {host}: {error.strerror}.") from error
    return listener, f"http://{f'[{host}]' if ipv6 else host}:{listener.getsockname()[1]}"


def serve(app: ASGIApp, listener: socket.socket, url: str) -> None:
    config = uvicorn.Config(
        Measured(app),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # URLs hold people's searches, and signatures.
        server_header=False,  # An upstream's own headers pass through.
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=300,  # Search clients keep idle connections, as the servers allow.
        timeout_graceful_shutdown=5,
    )
    listener.listen()
    _log.info("Listening on %s", url)
    uvicorn.Server(config).run([listener])
