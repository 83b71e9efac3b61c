"""The HTTP and WebSocket API of the live view."""

from time import perf_counter
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response, WebSocket

from mucosa.core.errors import MucosaError
from mucosa.viewer.live.connection import Connection
from mucosa.viewer.live.live_view import TOP_LEVEL, LiveView
from mucosa.viewer.review.pictures import Marked
from mucosa.viewer.review.review import Conflict


def live_routes(live: LiveView) -> APIRouter:
    routes = APIRouter(prefix="/api/live")

    @routes.get("")
    async def status() -> dict[str, Any]:
        """The source's state, the settings, and the findings so far."""
        return live.status()

    @routes.get("/clock")
    async def clock() -> dict[str, float]:
        """The clock that each frame's `captured_s` is read from."""
        return {"clock_s": perf_counter()}

    @routes.put("/sensitivity")
    async def set_sensitivity(level: Annotated[int, Body(embed=True, ge=1, le=TOP_LEVEL)]) -> dict[str, Any]:
        live.set_sensitivity(level)
        return live.status()

    @routes.put("/freeze")
    async def freeze(frozen: Annotated[bool, Body(embed=True)]) -> dict[str, Any]:
        live.freeze(frozen)
        return live.status()

    @routes.get("/frozen.jpg")
    def frozen_picture(marks: bool = True) -> Response:
        if not (tracked := live.frozen):
            raise Conflict("The picture is not frozen.")
        return Response(Marked.of(tracked).jpeg(marks=marks), media_type="image/jpeg")

    @routes.get("/findings/{number}.jpg")
    async def finding_picture(number: int) -> Response:
        if not (jpeg := live.examination and live.examination.thumbnails.get(number)):
            raise HTTPException(404, "No such finding.")
        return Response(jpeg, media_type="image/jpeg")

    @routes.post("/snapshots", status_code=201)
    def snapshot() -> dict[str, Any]:
        """Save the frozen picture, or else the newest."""
        return live.snapshot()

    @routes.post("/examination", status_code=201)
    def begin() -> dict[str, Any]:
        live.begin()
        return live.status()

    @routes.post("/examination/end")
    def end() -> dict[str, Any]:
        """Answers with the examination's review, once its outputs are written."""
        examination = live.end()
        if not examination.has_frames:
            raise Conflict("No picture arrived, so there was nothing to save.")
        if error := examination.review.record.error:
            raise MucosaError(f"The examination could not be saved: {error}")
        return examination.review.to_json()

    @routes.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await socket.accept()
        await Connection(socket, live).serve()

    return routes
