"""The web application: the page, the API, and plain answers for what goes wrong."""

import errno
import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from mucosa import __version__
from mucosa.core.errors import MucosaError
from mucosa.viewer import review_api
from mucosa.viewer.guard import Guard
from mucosa.viewer.library import Library
from mucosa.viewer.live_api import live_routes
from mucosa.viewer.review import Conflict
from mucosa.viewer.room import Room
from mucosa.viewer.uploads import MAX_FILES

_STATIC = Path(__file__).parent / "static"

# Windows may have `.js` registered as plain text, which browsers refuse to run as a module.
mimetypes.add_type("text/javascript", ".js")


def build_app(room: Room, library: Library, token: str | None, upload_limit_bytes: int) -> Guard:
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
    app.include_router(live_routes(room))
    app.include_router(review_api.routes)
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
    if isinstance(error, OSError):
        return JSONResponse({"detail": error.strerror}, 507 if error.errno == errno.ENOSPC else 400)
    return JSONResponse({"detail": str(error)}, 409 if isinstance(error, Conflict) else 400)
