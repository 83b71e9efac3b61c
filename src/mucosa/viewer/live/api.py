"""The HTTP and WebSocket API of the live view."""

from time import perf_counter
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query, Response, WebSocket
from pydantic import StringConstraints

from mucosa.core.errors import MucosaError
from mucosa.viewer.live.connection import Connection
from mucosa.viewer.live.live_view import TOP_LEVEL, LiveView
from mucosa.viewer.live.picture import frozen_picture
from mucosa.viewer.review.review import Conflict

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), Body(embed=True)]
Only = Annotated[str | None, Query(alias="id", description="Refuse if another examination is running.")]


def live_routes(live: LiveView) -> APIRouter:
    routes = APIRouter(prefix="/api/live")

    @routes.get("")
    async def status() -> dict[str, Any]:
        """The source's state, the settings, and the findings and snapshots so far."""
        return live.status()

    @routes.get("/clock")
    async def clock() -> dict[str, float]:
        """The clock that each frame's `captured_s` is read from."""
        return {"clock_s": perf_counter()}

    @routes.put("/sensitivity")
    def set_sensitivity(level: Annotated[int, Body(embed=True, ge=1, le=TOP_LEVEL)]) -> dict[str, Any]:
        live.set_sensitivity(level)
        return live.status()

    @routes.put("/freeze")
    def freeze(frozen: Annotated[bool, Body(embed=True)]) -> dict[str, Any]:
        live.freeze(frozen)
        return live.status()

    @routes.get("/frozen.jpg")
    def frozen(marks: bool = True) -> Response:
        if not (tracked := live.frozen):
            raise Conflict("The picture is not frozen.")
        return Response(frozen_picture(tracked, marks), media_type="image/jpeg")

    @routes.get("/findings/{number}.jpg")
    async def finding_picture(number: int) -> Response:
        examination = live.examination
        if not (jpeg := examination and examination.thumbnails.get(number)):
            raise HTTPException(404, "No such finding.")
        return Response(jpeg, media_type="image/jpeg")

    @routes.get("/snapshots/{number}.jpg")
    async def snapshot_picture(number: int) -> Response:
        examination = live.examination
        if not examination or not 1 <= number <= len(examination.snapshots):
            raise HTTPException(404, "No such snapshot.")
        return Response(examination.snapshots[number - 1].thumbnail, media_type="image/jpeg")

    @routes.post("/snapshots", status_code=201)
    def snapshot() -> dict[str, Any]:
        """Save the frozen picture, or else the newest."""
        return live.snapshot().to_json()

    @routes.post("/examination", status_code=201)
    def begin(name: Name = "") -> dict[str, Any]:
        live.begin(name)
        return live.status()

    @routes.put("/examination/name")
    def rename(name: Name, only: Only = None) -> dict[str, Any]:
        """Without a name, it is called after its source."""
        live.rename(name, only)
        return live.status()

    @routes.post("/examination/end")
    def end(only: Only = None, wait_s: Annotated[float, Query(ge=0, le=3600)] = 15) -> dict[str, Any]:
        """Answers with the saved examination's review, after waiting up to `wait_s` for its overlay video."""
        examination = live.end(only)
        if not examination.latest:
            raise Conflict("No picture arrived, so there was nothing to save.")
        if error := examination.review.record.error:
            raise MucosaError(f"The examination could not be saved: {error}")
        is_drawn = live.overlays.wait_for(examination.review, wait_s)
        return examination.review.to_json() | {"drawing": not is_drawn}

    @routes.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await socket.accept()
        await Connection(socket, live).serve()

    return routes
