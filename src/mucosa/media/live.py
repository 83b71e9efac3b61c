"""Live sources: a capture card or webcam, a network stream, or a file played at its own speed."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import NamedTuple, Protocol, cast
from urllib.parse import parse_qsl

import av
from av.container import InputContainer

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.frame import Frame
from mucosa.media.live_packets import SYNTAX, whole_pictures
from mucosa.media.sources import Source, find_sources
from mucosa.media.video import decode

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtp", "srt", "udp", "tcp", "http", "https")
_STREAM_OPTIONS = {
    "protocol_whitelist": ",".join([*SCHEMES, "tls", "crypto"]),
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "fflags": "-genpts",  # PyAV's default reads ahead to make up timestamps.
}
_UNPARSED = {"fflags": "-genpts+noparse+nofillin", "probesize": "32"}
"""Probing fails on the fragments of a picture, so it gets the least that FFmpeg allows."""
_CAMERA_DRIVERS = {"win32": "dshow", "darwin": "avfoundation"}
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
_MAX_FILE_LAG_S = 0.25
_CLOCK_DRIFT = 0.002


class Captured(NamedTuple):
    frame: Frame
    at: float
    """When it reached this machine or, from a file, fell due: seconds of `time.perf_counter`."""


class LiveSource(Protocol):
    @property
    def name(self) -> str:
        """Fit to show and to store: it holds no password."""

    def capture(self, stop: Event) -> Iterator[Captured]:
        """Connect, and yield frames until `stop` is set or the source ends. Faults raise `InputError`."""


def live_source(text: str) -> LiveSource:
    """The source that a user named. Nothing is opened yet, except to check a file."""
    if match := re.fullmatch(r"camera(?::([^?]*))?(?:\?(.*))?|(/dev/[^?]+)(?:\?(.*))?|(\d{1,2})", text):
        device = match[1] or match[3] or match[5] or "0"
        return Camera(device, dict(parse_qsl(match[2] or match[4] or "")))
    scheme, is_address, rest = text.partition("://")
    if is_address and scheme.lower() in SCHEMES:
        return Stream(f"{scheme.lower()}://{rest}")
    if is_address or ("@" in text and not Path(text).exists()):
        # The text is not repeated, as it may hold a password.
        raise MucosaError(
            f"The source is neither a file nor an address that begins with {', '.join(SCHEMES)}."
        )
    sources, problems = find_sources(text) if not Path(text).is_dir() else ([], [])
    if problems:
        raise problems[0]
    if not sources or not sources[0].is_video:
        raise InputError(text, "not a video; to look at images, leave it out and drop them on the page")
    sources[0].frame_at(0)
    return Playback(sources[0])


@dataclass(frozen=True)
class Playback:
    file: Source

    @property
    def name(self) -> str:
        return self.file.name.encode(errors="replace").decode()

    def capture(self, stop: Event) -> Iterator[Captured]:
        origin = -math.inf
        for frame in self.file.frames():
            time_s = frame.time_s or 0.0
            if perf_counter() - (origin + time_s) > _MAX_FILE_LAG_S:
                origin = perf_counter() - time_s  # The first frame, or a machine that cannot keep up.
            if stop.wait(origin + time_s - perf_counter()):
                return
            yield Captured(frame, min(origin + time_s, perf_counter()))


@dataclass(frozen=True)
class Stream:
    address: str = field(repr=False)

    @property
    def name(self) -> str:
        """Secrets are put in the path and the query too, so only the host is kept."""
        scheme, _, rest = self.address.partition("://")
        host = re.fullmatch(r"(?:[^/?#]*@)?([\w.\-:\[\]]+)(?:[/?#][^@]*)?", rest)
        return f"{scheme}://{host[1]}" if host else f"{scheme} stream"

    def capture(self, stop: Event) -> Iterator[Captured]:
        return _capture(self.name, self.address, None, _STREAM_OPTIONS, stop)


@dataclass(frozen=True)
class Camera:
    device: str
    """A number from 0, a name, or on Linux a path."""
    options: dict[str, str]
    """For FFmpeg's driver, such as `video_size`."""

    @property
    def name(self) -> str:
        return f"camera {self.device}"

    def capture(self, stop: Event) -> Iterator[Captured]:
        driver = _CAMERA_DRIVERS.get(sys.platform, "v4l2")
        # FFmpeg asks macOS for 29.97 frames a second, which most cameras refuse.
        defaults = {"framerate": "30"} if driver == "avfoundation" else {}
        return _capture(self.name, self._address(driver), driver, defaults | self.options, stop)

    def _address(self, driver: str) -> str:
        if driver == "avfoundation":
            return f"{self.device}:none"
        if driver == "v4l2" and (self.device.isdecimal() or self.device.startswith("/")):
            return f"/dev/video{self.device}" if self.device.isdecimal() else self.device
        cameras = []
        with suppress(av.FFmpegError):
            cameras = [d for d in av.enumerate_input_devices(driver) if d.media_types != ["audio"]]
        for number, camera in enumerate(cameras):
            if self.device.casefold() in (str(number), camera.description.casefold()):
                return f"video={camera.name}" if driver == "dshow" else camera.name
        connected = ", ".join(camera.description for camera in cameras) or "none"
        raise InputError(self.name, f"no such camera (connected: {connected})")


def _capture(
    name: str, address: str, driver: str | None, options: dict[str, str], stop: Event
) -> Iterator[Captured]:
    try:
        with _open(address, driver, options) as container:
            has_clock = not driver and not container.format.flags & _NO_TIMESTAMPS
            yield from _stamped(_Arrivals(container, stop), name, has_clock)
    except av.FFmpegError as error:
        # FFmpeg's error repeats the address, so it is not chained.
        raise InputError(name, _CAUSES.get(type(error), str(error.strerror))) from None


def _open(address: str, driver: str | None, options: dict[str, str]) -> InputContainer:
    """RTSP is left to `whole_pictures` to parse, if it turns out to hold a codec that it knows."""
    open_ = partial(av.open, address, "r", driver, metadata_errors="replace", timeout=_TIMEOUTS_S)
    if address.startswith(("rtsp://", "rtsps://")):
        with suppress(av.InvalidDataError):
            container = open_(container_options=options | _UNPARSED)
            codecs = {
                stream.codec_context and stream.codec_context.name for stream in container.streams.video
            }
            if codecs and codecs <= set(SYNTAX):
                return container
            container.close()
    return open_(container_options=options)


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
        is_unparsed = self._container.flags & av.container.Flags.no_parse.value
        packets = self._packets(stream)
        return whole_pictures(packets, stream.codec_context.name) if is_unparsed else packets

    def _packets(self, stream: av.VideoStream) -> Iterator[av.Packet]:
        while True:
            try:
                for packet in self._container.demux(stream):
                    if self._stop.is_set():
                        break
                    self.latest = perf_counter()
                    yield packet
                return
            except av.BlockingIOError:  # A macOS camera's way of saying that the next frame is not there yet.
                if self._stop.wait(0.002) or perf_counter() - self.latest > _TIMEOUTS_S[1]:
                    return
