"""One page's live connection: frames and status out, a request for each next frame in."""

import asyncio
import math
import re
from contextlib import suppress
from time import perf_counter

from fastapi import WebSocket, WebSocketDisconnect

from mucosa.core.frame import Size
from mucosa.viewer.live.live_view import LiveView
from mucosa.viewer.live.screen import Message

_GONE = (WebSocketDisconnect, RuntimeError)
"""Starlette raises the first at the send that finds the page gone, and the second at any later one."""
_STATUS_EVERY_S = 0.2
_SLACK_S = 0.03
"""A key frame or a polyp makes one frame slower by less than this."""
_FORGETTING_S = 2e-5
"""Added to the shortest delay with each frame, so that a lasting change becomes the new normal."""


class Connection:
    """A page gets a frame only once it has drawn the last, so a slow page skips frames and never lags."""

    def __init__(self, socket: WebSocket, live: LiveView) -> None:
        self.size: Size | None = None
        self._socket, self._live = socket, live
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self._sent: Message | None = None
        self._is_ready = True
        self._shortest_delay_s = math.inf

    def wake(self) -> None:
        with suppress(RuntimeError):  # The server has just stopped.
            self._loop.call_soon_threadsafe(self._changed.set)

    async def serve(self) -> None:
        self._live.screen.pages.add(self)
        tasks = [asyncio.create_task(work()) for work in (self._send_frames, self._send_status)]
        try:
            await asyncio.to_thread(self._live.on_connect)
            while (request := await self._socket.receive())["type"] != "websocket.disconnect":
                self._hear(request.get("text") or "")
        finally:
            self._live.screen.pages.discard(self)
            for task in tasks:
                task.cancel()

    def _hear(self, text: str) -> None:
        size = re.fullmatch(r"([1-9][0-9]{1,4})x([1-9][0-9]{1,4})", text)
        self.size = (int(size[1]), int(size[2])) if size else None
        if self._sent:
            # A delay above this page's own best means that work is queueing for the processor.
            delay_s = perf_counter() - self._sent.captured_at
            self._shortest_delay_s = min(delay_s, self._shortest_delay_s + _FORGETTING_S)
            if delay_s > self._shortest_delay_s + _SLACK_S:
                self._live.screen.load.note_late()
        self._is_ready = True
        self._changed.set()

    async def _send_frames(self) -> None:
        screen = self._live.screen
        with suppress(*_GONE):
            while await self._changed.wait():
                self._changed.clear()
                message = screen.message
                if self._is_ready and message and message is not self._sent and screen.is_fresh:
                    self._is_ready, self._sent = False, message
                    await self._socket.send_bytes(message.data)

    async def _send_status(self) -> None:
        with suppress(*_GONE):
            while True:
                await self._socket.send_json(self._live.status())
                await asyncio.sleep(_STATUS_EVERY_S)
