"""Reading frames from a device or a network stream, each with the time at which it arrived."""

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
from mucosa.media.live.lag import Lag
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
    lag = Lag()
    for frame in _decoded(arrivals, name):
        if has_clock:
            lag.add(frame.time_s or 0.0, arrivals.latest, arrivals.waited_s)
            arrivals.waited_s = 0.0
        if lag.is_hopeless:
            raise InputError(name, "its pictures were arriving too late")
        yield Captured(frame, arrivals.latest - lag.seconds)


def _decoded(arrivals: "_Arrivals", name: str) -> Iterator[Frame]:
    frames = decode(cast(InputContainer, arrivals), name, live=True)
    yield from islice(frames, 1)
    with suppress(InputError):  # After the first frame it only sums up past damage, as it would for a file.
        yield from frames


class _Arrivals:
    """Stands in for an open container, and notes when each packet arrives, and how long it was waited for."""

    def __init__(self, container: InputContainer, stop: Event) -> None:
        self.format, self.streams = container.format, container.streams
        self.latest = perf_counter()
        self.waited_s = 0.0
        self._container, self._stop = container, stop

    def demux(self, stream: av.VideoStream) -> Iterator[av.Packet]:
        asked_at = perf_counter()
        while True:
            try:
                for packet in self._container.demux(stream):
                    if self._stop.is_set():
                        break
                    self.latest = perf_counter()
                    self.waited_s += self.latest - asked_at
                    yield packet
                    asked_at = perf_counter()
                return
            except av.ExitError:  # It has been silent for too long.
                return
            except av.BlockingIOError:  # A macOS camera's way of saying that the next frame is not there yet.
                if self._stop.wait(0.002) or perf_counter() - self.latest > _TIMEOUTS_S[1]:
                    return
