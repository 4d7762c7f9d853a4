"""`gtpsearch serve`: the page, and the API under it."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from gtpsearch.gtp.errors import FilterError, GoneError, GtpSearchError, InputError
from gtpsearch.indexer.watching.handover import Handover
from gtpsearch.integrations.http.access import COOKIE, Access, Token
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.annotations import annotation_routes
from gtpsearch.integrations.http.routes.collections import collection_routes
from gtpsearch.integrations.http.routes.cuts import cut_routes
from gtpsearch.integrations.http.routes.exports import export_routes
from gtpsearch.integrations.http.routes.indexing import indexing_routes
from gtpsearch.integrations.http.routes.operations import operation_routes
from gtpsearch.integrations.http.routes.search import search_routes
from gtpsearch.integrations.http.routes.store import store_routes
from gtpsearch.integrations.http.routes.thumbnails import thumbnail_routes
from gtpsearch.integrations.http.routes.videos import video_routes
from gtpsearch.integrations.http.shapes import API, Health, SignIn
from gtpsearch.integrations.reports.display import printable
from gtpsearch.integrations.reports.pages import templates
from gtpsearch.query.collections import ChangedError, NoCollectionError

_ROUTES: tuple[Callable[[Library], APIRouter], ...] = (
    search_routes,
    video_routes,
    cut_routes,
    collection_routes,
    export_routes,
    annotation_routes,
    thumbnail_routes,
    operation_routes,
)
_STATUSES = {GoneError: 404, NoCollectionError: 404, ChangedError: 409, InputError: 422}
_PAGE = Path(__file__).parent / "page"
_SESSION_SECONDS = 30 * 24 * 3600
_PAGE_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class _PageFiles(StaticFiles):
    """Python takes types from Windows's registry, where ".js" may be text that no browser runs."""

    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        if isinstance(response, FileResponse):
            response.headers["content-type"] = _PAGE_TYPES.get(
                Path(full_path).suffix, str(response.media_type)
            )
        return response


def search_app(library: Library, token: Token | None, handover: Handover | None = None) -> ASGIApp:
    """Without a `token`, nobody may hand over paths."""
    app = FastAPI(
        title="gtpsearch",
        version=version("gtpsearch"),
        description='Times are in seconds. An error is {"detail": "..."}. If the server has a '
        'token, send "Authorization: Bearer TOKEN".',
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # FastAPI's own pages load their scripts from the internet.
        redoc_url=None,
        redirect_slashes=False,
    )
    for routes in _ROUTES:
        app.include_router(routes(library))
    app.include_router(store_routes(library, needs_token=token is not None))
    app.include_router(indexing_routes(handover if token else None))
    app.mount("/page", _PageFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", media_type="text/html")

    @app.get(f"{API}/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(templates.get_template("api.html").render(api=app.openapi()))

    @app.get(f"{API}/health")
    async def health() -> Health:
        """Answers at once, also under load, and needs no token."""
        return Health()

    @app.post(f"{API}/session", status_code=204)
    def sign_in(sent: SignIn, request: Request, response: Response) -> None:
        """Trade the token for a cookie, as the page does."""
        if token is None or not token.matches(sent.token):
            raise HTTPException(401, "That is not this server's token.")
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, token.cookie, _SESSION_SECONDS, secure=secure, httponly=True)

    @app.delete(f"{API}/session", status_code=204)
    def sign_out(response: Response) -> None:
        """Make this browser forget its cookie."""
        response.delete_cookie(COOKIE)

    @app.exception_handler(GtpSearchError)
    @app.exception_handler(OSError)
    async def explain(_: Request, error: Exception) -> JSONResponse:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
        field = {"field": error.field} if isinstance(error, FilterError) else {}
        return JSONResponse({"detail": printable(error), **field}, status)

    @app.exception_handler(RequestValidationError)
    async def explain_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"detail": printable("; ".join(faults))}, 422)

    return Access(app, token)
