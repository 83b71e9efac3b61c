"""The web application: the page, the API, and plain answers for what goes wrong."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from mucosa import __version__
from mucosa.core.errors import MucosaError
from mucosa.core.output import is_disk_full
from mucosa.viewer.guard import Guard
from mucosa.viewer.live.api import live_routes
from mucosa.viewer.live.live_view import LiveView
from mucosa.viewer.review import api, result_api
from mucosa.viewer.review.contents import Conflict
from mucosa.viewer.review.library import Library
from mucosa.viewer.review.uploads import MAX_FILES

_STATIC = Path(__file__).parent / "static"

# Windows may have other types registered for these, and browsers then refuse them.
for _suffix, _type in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
    mimetypes.add_type(_type, _suffix)


def build_app(live_view: LiveView, library: Library, token: str | None, upload_limit_bytes: int) -> Guard:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="mucosa",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.library, app.state.uploads, app.state.upload_limit_bytes = library, {}, upload_limit_bytes
    app.include_router(live_routes(live_view))
    app.include_router(api.routes)
    app.include_router(result_api.routes)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (MucosaError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/about")
    def about() -> dict[str, Any]:
        return {
            "version": __version__,
            "upload_limit_bytes": upload_limit_bytes,
            "upload_limit_files": MAX_FILES,
        }

    return Guard(app, token)


def _explain(request: Request, error: Exception) -> Response:
    status = 507 if is_disk_full(error) else 409 if isinstance(error, Conflict) else 400
    return JSONResponse({"detail": getattr(error, "strerror", None) or str(error)}, status)
