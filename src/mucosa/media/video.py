"""Reading video as a player shows it, one frame at a time."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS, Frame
from mucosa.media.video_decoder import CUT_OFF, Decoder, main_stream
from mucosa.media.video_display import deinterlace, to_displayed_rgb
from mucosa.media.video_endings import is_cut_off

# FFmpeg picks a format by content. Playlists and scripts (hls, dash, concat, sdp) would have it open
# other files and the network, so only formats that hold their own pictures are allowed.
_SELF_CONTAINED = (
    "mov,matroska,avi,mpeg,mpegts,asf,flv,mxf,ogg,dv,nut,ivf,gif,yuv4mpegpipe,"
    "mpegvideo,h264,hevc,m4v,obu,vc1,mjpeg,mpjpeg,jpeg_pipe,wav,mp3,aac,flac"
)


def open_video(file: Path | BinaryIO, source: str) -> InputContainer:
    """Open a recording. Whatever it holds, nothing else is opened."""
    try:
        return av.open(
            f"file:{file}" if isinstance(file, Path) else file,
            "r",
            container_options={"format_whitelist": _SELF_CONTAINED, "protocol_whitelist": "file"},
            options={"max_pixels": str(MAX_PIXELS)},
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        if _is_cut_off(file):
            raise InputError(source, "cut off before anything readable (its index is missing)") from error
        raise InputError(source, "not a readable video") from error


def read_video(file: Path | BinaryIO, source: str) -> Iterator[Frame]:
    """Every frame of a recording. One that is cut off or damaged yields what is readable, then raises."""
    cut_off = _is_cut_off(file)
    with open_video(file, source) as container:
        yield from decode(container, source, known_fault=CUT_OFF if cut_off else None)


def decode(
    container: InputContainer, source: str = "", *, live: bool = False, known_fault: str | None = None
) -> Iterator[Frame]:
    """The frames of an open file, device or stream. With `live`, no frame waits for a later one.

    Decoding carries on past damage; an `InputError` after the last frame tells of it.
    """
    decoder, reformatter = Decoder(container, source, live), VideoReformatter()
    frame = None
    try:
        for index, decoded in enumerate(deinterlace(decoder, live)):
            frame = Frame(to_displayed_rgb(decoded, reformatter), source, index, decoded.time_s)
            yield frame
    except av.FFmpegError as error:
        known_fault = f"its pictures cannot be converted ({error.strerror})"
    fault = known_fault or decoder.fault
    if frame is None:
        raise InputError(source, f"{fault}: no frame is readable" if fault else "no frame is readable")
    if fault:
        raise InputError(source, f"{fault}: {frame.index + 1} frames were read, up to {frame.time_s:.1f} s")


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
