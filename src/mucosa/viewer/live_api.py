"""The HTTP and WebSocket API of the live view."""

import asyncio
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response, WebSocket, WebSocketDisconnect

from mucosa.core.errors import MucosaError
from mucosa.media.stills import encode_jpeg
from mucosa.viewer.review import Conflict
from mucosa.viewer.room import TOP_LEVEL, Room

_STATUS_EVERY_S = 0.2


def live_routes(room: Room) -> APIRouter:
    routes = APIRouter(prefix="/api/live")

    @routes.get("")
    async def status() -> dict[str, Any]:
        """The source's state, the settings, and the findings so far."""
        return room.status()

    @routes.get("/clock")
    async def clock() -> dict[str, float]:
        """The clock that each frame's `captured_s` is read from."""
        return {"clock_s": perf_counter()}

    @routes.put("/sensitivity")
    async def set_sensitivity(level: Annotated[int, Body(embed=True, ge=1, le=TOP_LEVEL)]) -> dict[str, Any]:
        room.set_sensitivity(level)
        return room.status()

    @routes.put("/freeze")
    async def freeze(frozen: Annotated[bool, Body(embed=True)]) -> dict[str, Any]:
        room.freeze(frozen)
        return room.status()

    @routes.get("/frozen.jpg")
    def frozen_picture(marks: bool = True) -> Response:
        if not (tracked := room.frozen):
            raise Conflict("The picture is not frozen.")
        view = tracked.result.view
        picture = tracked.overlay() if marks else view.blank_outside(tracked.result.frame.rgb)
        return Response(encode_jpeg(picture[view.box.slices]), media_type="image/jpeg")

    @routes.get("/findings/{number}.jpg")
    async def finding_picture(number: int) -> Response:
        if not (jpeg := room.examination and room.examination.thumbnails.get(number)):
            raise HTTPException(404, "No such finding.")
        return Response(jpeg, media_type="image/jpeg")

    @routes.post("/snapshots", status_code=201)
    def snapshot() -> dict[str, Any]:
        """Save the frozen picture, or else the newest."""
        return room.snapshot()

    @routes.post("/examination", status_code=201)
    def begin() -> dict[str, Any]:
        room.begin()
        return room.status()

    @routes.post("/examination/end")
    def end() -> dict[str, Any]:
        """Answers with the examination's review, once its outputs are written."""
        examination = room.end()
        if not examination.has_frames:
            raise Conflict("No picture arrived, so there was nothing to save.")
        if error := examination.review.record.error:
            raise MucosaError(f"The examination could not be saved: {error}")
        return examination.review.to_json()

    @routes.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await socket.accept()
        await _Watcher(socket, room).serve()

    return routes


class _Watcher:
    """One page. It gets a frame only once it has drawn the last, so a slow page skips and never lags."""

    def __init__(self, socket: WebSocket, room: Room) -> None:
        self._socket, self._room = socket, room
        self._wake = asyncio.Event()
        self._is_ready = True

    async def serve(self) -> None:
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, self._wake.set)
        self._room.screen.watchers.add(wake)
        tasks = [asyncio.create_task(work()) for work in (self._send_frames, self._send_status)]
        try:
            await asyncio.to_thread(self._room.open, has_watcher=True)
            while (await self._socket.receive())["type"] != "websocket.disconnect":
                self._is_ready = True
                self._wake.set()
        finally:
            self._room.screen.watchers.discard(wake)
            for task in tasks:
                task.cancel()

    async def _send_frames(self) -> None:
        screen, sent = self._room.screen, None
        with suppress(WebSocketDisconnect):
            while await self._wake.wait():
                self._wake.clear()
                message = screen.message
                if self._is_ready and message and message is not sent and screen.is_fresh:
                    self._is_ready, sent = False, message
                    await self._socket.send_bytes(message)

    async def _send_status(self) -> None:
        with suppress(WebSocketDisconnect):
            while True:
                await self._socket.send_json(self._room.status())
                await asyncio.sleep(_STATUS_EVERY_S)
