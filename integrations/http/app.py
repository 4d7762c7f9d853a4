"""`gtpsearch serve`: the page, and the API under it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from gtpsearch.gtp.errors import GoneError, GtpSearchError, InputError
from gtpsearch.indexer.watching.handover import Handover
from gtpsearch.integrations.http.access import COOKIE, Access, Token
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.annotations import annotation_routes
from gtpsearch.integrations.http.routes.cuts import cut_routes
from gtpsearch.integrations.http.routes.indexing import indexing_routes
from gtpsearch.integrations.http.routes.operations import operation_routes
from gtpsearch.integrations.http.routes.search import search_routes
from gtpsearch.integrations.http.routes.thumbnails import thumbnail_routes
from gtpsearch.integrations.http.routes.videos import video_routes
from gtpsearch.integrations.http.shapes import API, Health, SignIn
from gtpsearch.integrations.reports.display import printable
from gtpsearch.integrations.reports.pages import templates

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
    for routes in (search_routes, cut_routes, video_routes, annotation_routes, thumbnail_routes):
        app.include_router(routes(library))
    app.include_router(operation_routes(library))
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

    @app.exception_handler(GtpSearchError)
    @app.exception_handler(OSError)
    async def explain(_: Request, error: Exception) -> JSONResponse:
        status = (
            422 if isinstance(error, InputError) else 404 if isinstance(error, GoneError) else 503
        )
        return JSONResponse({"detail": printable(error)}, status)

    @app.exception_handler(RequestValidationError)
    async def explain_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"detail": printable("; ".join(faults))}, 422)

    return Access(app, token)
