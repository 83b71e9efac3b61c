"""Reading frames from a device or a network stream, each with the time at which it arrived."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from threading import Event
from time import perf_counter
from typing import NamedTuple, cast

import av
from av.container import InputContainer

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.media.video.reader import decode, open_container

_CAUSES: dict[type, str] = {
    av.ExitError: "does not answer",
    av.InvalidDataError: "sends no readable video",
    av.FileNotFoundError: "is not connected",
    av.HTTPUnauthorizedError: "refuses the user name or password",
}
_TIMEOUTS_S = (10.0, 3.0)
"""For opening a source, and for each packet after that."""
_NO_TIMESTAMPS = cast(int, av.format.Flags.no_timestamps.value)
_MAX_BACKLOG_S = 3.0
_CLOCK_DRIFT = 0.002


class Captured(NamedTuple):
    frame: Frame
    at: float
    """When it reached this machine or, from a file, fell due: seconds of `time.perf_counter`."""


def capture_frames(
    name: str, address: str, driver: str | None, options: dict[str, str], stop: Event
) -> Iterator[Captured]:
    try:
        with open_container(
            address, "r", driver, container_options=options, timeout=_TIMEOUTS_S
        ) as container:
            has_clock = not driver and not container.format.flags & _NO_TIMESTAMPS
            yield from _stamped(_Arrivals(container, stop), name, has_clock)
    except av.FFmpegError as error:
        # FFmpeg's error repeats the address, so it is not chained.
        raise InputError(name, _CAUSES.get(type(error), str(error.strerror))) from None


def _stamped(arrivals: "_Arrivals", name: str, has_clock: bool) -> Iterator[Captured]:
    at, time_s = math.inf, 0.0
    for frame in _decoded(arrivals, name):
        # A frame that waited in the socket is as old as its timestamp says, however late we read it.
        step, time_s = (frame.time_s or 0.0) - time_s, frame.time_s or 0.0
        at = min(at + step * (1 + _CLOCK_DRIFT), arrivals.latest) if has_clock else arrivals.latest
        if arrivals.latest - at > _MAX_BACKLOG_S:
            raise InputError(name, "its pictures were arriving too late")
        yield Captured(frame, at)


def _decoded(arrivals: "_Arrivals", name: str) -> Iterator[Frame]:
    frames = decode(cast(InputContainer, arrivals), name, live=True)
    yield from islice(frames, 1)
    with suppress(InputError):  # After the first frame it only sums up past damage, as it would for a file.
        yield from frames


class _Arrivals:
    """Stands in for an open container, and notes when each packet arrives."""

    def __init__(self, container: InputContainer, stop: Event) -> None:
        self.format, self.streams = container.format, container.streams
        self.latest = perf_counter()
        self._container, self._stop = container, stop

    def demux(self, stream: av.VideoStream) -> Iterator[av.Packet]:
        while True:
            try:
                for packet in self._container.demux(stream):
                    if self._stop.is_set():
                        break
                    self.latest = perf_counter()
                    yield packet
                return
            except av.ExitError:  # It has been silent for too long.
                return
            except av.BlockingIOError:  # A macOS camera's way of saying that the next frame is not there yet.
                if self._stop.wait(0.002) or perf_counter() - self.latest > _TIMEOUTS_S[1]:
                    return
