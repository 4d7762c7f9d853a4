"""The routes for load balancers and monitoring. They name no path and no sentence."""

import asyncio
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gtpsearch.gtp.errors import NoStoreError
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.metrics import METRICS_PATH

Check = Callable[[], Awaitable[None]]
"""It raises if something does not work."""

_CHECK_SECONDS = 3
_FRESH = {"Cache-Control": "no-store"}


def operation_routes(library: Library, check_upstream: Check | None = None) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.api_route("/_gtp/health", methods=["GET", "HEAD"])
    async def health() -> JSONResponse:
        """A search proxy without a store still passes searches on, so it must stay in service."""
        checks: dict[str, Awaitable[str | None]] = {
            "store": asyncio.to_thread(_store_state, library)
        }
        if check_upstream:
            checks["upstream"] = check_upstream()
        states = dict(zip(checks, await asyncio.gather(*map(_soon, checks.values())), strict=True))
        if states["store"] == "ok":
            states["models"] = "down" if library.picks.is_failing else "ok"
        down = states.get("upstream", states["store"]) == "down"
        status = "down" if down else "ok" if set(states.values()) == {"ok"} else "degraded"
        return JSONResponse({"status": status, **states}, 503 if down else 200, _FRESH)

    @router.get(METRICS_PATH)
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST, headers=_FRESH)

    return router


def _store_state(library: Library) -> str:
    try:
        library.signer  # noqa: B018 (without its key, no URL works)
        return "empty" if library.store.is_empty() else "ok"
    except NoStoreError:
        return "empty"


async def _soon(check: Awaitable[str | None]) -> str:
    try:
        return await asyncio.wait_for(check, _CHECK_SECONDS) or "ok"
    except Exception:  # noqa: BLE001 (whatever it was, that part does not work)
        return "down"
