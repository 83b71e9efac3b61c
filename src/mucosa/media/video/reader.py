"""Reading video as a player shows it, one frame at a time."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS, Frame
from mucosa.media.video.clock import SMALLEST_STEP_S
from mucosa.media.video.decoder import CUT_OFF, Decoder, main_stream
from mucosa.media.video.display import Decoded, deinterlace, displayed
from mucosa.media.video.endings import is_cut_off

# FFmpeg picks a format by content. Playlists and scripts (hls, dash, concat, sdp) would have it open
# other files and the network, so only formats that hold their own pictures are allowed.
_SELF_CONTAINED = (
    "mov,matroska,avi,mpeg,mpegts,asf,flv,mxf,ogg,dv,nut,ivf,gif,yuv4mpegpipe,"
    "mpegvideo,h264,hevc,m4v,obu,vc1,mjpeg,mpjpeg,jpeg_pipe,wav,mp3,aac,flac"
)
_CONTAINER_OPTIONS = {
    "format_whitelist": _SELF_CONTAINED,
    "protocol_whitelist": "file",
    "fflags": "-genpts",  # PyAV's default invents timestamps, out of order for an AVI with B-frames.
}
# Recorders write tags in any encoding. PyAV 18, the last for Python 3.11, refuses them unless told not to.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
open_container = partial(av.open, **_ANY_TAGS)


def open_video(file: Path | BinaryIO, source: str) -> InputContainer:
    """Open a recording. Whatever it holds, nothing else is opened."""
    try:
        return open_container(
            f"file:{file}" if isinstance(file, Path) else file,
            "r",
            container_options=_CONTAINER_OPTIONS,
            options={"max_pixels": str(MAX_PIXELS)},
        )
    except av.FFmpegError as error:
        if _is_cut_off(file):
            raise InputError(source, "cut off before anything readable (its index is missing)") from error
        raise InputError(source, "not a readable video") from error


def read_video(file: Path | BinaryIO, source: str, start: int = 0, cut_off: bool = False) -> Iterator[Frame]:
    """The frames from number `start` on. A cut-off or damaged file yields what is readable, then raises."""
    cut_off = cut_off or _is_cut_off(file)
    with open_video(file, source) as container:
        decoder = Decoder(container, source, live=False)
        decoder.fault = CUT_OFF if cut_off else None
        yield from _frames(decoder, start)


def decode(container: InputContainer, source: str = "", *, live: bool = False) -> Iterator[Frame]:
    """The frames of an open device or stream. With `live`, no frame waits for a later one.

    Decoding carries on past damage; an `InputError` after the last frame tells of it.
    """
    yield from _frames(Decoder(container, source, live))


def _frames(decoder: Decoder, start: int = 0, jumped: Iterable[Decoded] | None = None) -> Iterator[Frame]:
    """`jumped` are the frames from number `start` on, if those before it were not read."""
    count, time_s = start if jumped else 0, 0.0
    try:
        for decoded in jumped or deinterlace(decoder, decoder.live):
            if count >= start:
                yield displayed(decoded, decoder.source, count)
            count, time_s = count + 1, decoded.time_s
    except av.FFmpegError as error:
        decoder.fault = f"its pictures cannot be converted ({error.strerror})"
    if decoder.fault or not count:
        outcome = f"{count} frames were read, up to {time_s:.1f} s" if count else "no frame is readable"
        raise InputError(decoder.source, f"{decoder.fault}: {outcome}" if decoder.fault else outcome)


def read_from(path: Path, source: str, start: int, time_s: float) -> Iterator[Frame]:
    """Jump to frame `start`, at exactly `time_s`. Empty where no index can be trusted to find it."""
    with suppress(av.FFmpegError), open_video(path, source) as container:
        decoder = Decoder(container, source, live=False)
        first = next(iter(decoder), None) if decoder.is_indexed else None
        if first is None or first.timestamp is None:
            return
        decoder.origin, decoder.fault = first.timestamp, CUT_OFF if _is_cut_off(path) else None
        decoder.seek(first.timestamp + time_s)
        later = dropwhile(
            lambda each: each.time_s < time_s - SMALLEST_STEP_S, deinterlace(decoder, live=False)
        )
        found = next(later, None)
        if (
            found
            and found.timestamp is not None
            and abs(found.timestamp - first.timestamp - time_s) < SMALLEST_STEP_S
        ):
            yield from _frames(decoder, start, chain([found], later))


def estimate_frames(file: Path | BinaryIO) -> int | None:
    """What the file claims, which is good for a progress bar and nothing else."""
    with suppress(InputError), open_video(file, "") as container:
        stream = main_stream(container, "")
        seconds = (container.duration or 0) / av.time_base
        return stream.frames or max(0, round(seconds * (stream.guessed_rate or 0))) or None
    return None


def _is_cut_off(file: Path | BinaryIO) -> bool:
    with file.open("rb") if isinstance(file, Path) else nullcontext(file) as opened:
        cut_off = is_cut_off(opened)
        opened.seek(0)
        return cut_off
