"""Live sources: a capture card or webcam, a network stream, or a file played at its own speed."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import Protocol
from urllib.parse import parse_qsl

import av

from mucosa.core.errors import InputError, MucosaError
from mucosa.media.live.capture import Captured, capture_frames
from mucosa.media.sources import Source, find_sources

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtp", "srt", "udp", "tcp", "http", "https")
_STREAM_OPTIONS = {
    "protocol_whitelist": ",".join([*SCHEMES, "tls", "crypto"]),
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "fflags": "-genpts",  # PyAV's default reads ahead to make up timestamps.
}
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
_CAMERA_DRIVERS = {"win32": "dshow", "darwin": "avfoundation"}
_MAX_FILE_LAG_S = 0.25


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
        options = _STREAM_OPTIONS | (_RTSP_OPTIONS if self.address.startswith("rtsp") else {})
        return capture_frames(self.name, self.address, None, options, stop)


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
        return capture_frames(self.name, self._address(driver), driver, defaults | self.options, stop)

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
