"""Writing video that any browser plays, with each frame at its own time."""

from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace

from mucosa.core.files import PathLike, atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.parallel import usable_cores
from mucosa.media.video.reader import open_video
from mucosa.media.video.yuv import BT601, BT709, to_rgb

_TICK = Fraction(1, 90_000)
_USUAL_STEP = 3600
_H264 = {"preset": "ultrafast", "g": "60"}
_MAX_THREADS = 4
_INDEX_FIRST = {"movflags": "+faststart"}
_FRAGMENTED = {"movflags": "+hybrid_fragmented+empty_moov", "frag_duration": "500000", "flush_packets": "1"}
"""On closing, it becomes an ordinary MP4 without being copied."""

Layout = tuple[int, int, int]
"""Height, width and colour matrix."""


class VideoWriter:
    """An H.264 MP4 with the size and colour matrix of its first frame.

    It appears when the `with` block ends without error, unless no frame was written.
    """

    def __init__(self, path: PathLike, layout: Layout | None = None, *, fragmented: bool = False) -> None:
        """Videos of one `layout` can be joined without encoding them again.

        A `fragmented` video is written in place, and plays up to its last second if it is never closed.
        """
        self.path = Path(path)
        self.layout = layout
        self.frames = 0
        self._is_fragmented = fragmented
        self._cleanup = ExitStack()
        self._stream: av.VideoStream | None = None
        self._failure: Exception | None = None
        self._pts, self._step = -_USUAL_STEP, _USUAL_STEP

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0]:
            self._cleanup.__exit__(*failure)
        else:
            self.close()

    def write(self, picture: Pixels | av.VideoFrame, time_s: float | None) -> None:
        """Add an RGB or a plain picture, shown from `time_s` until the next. Other sizes are fitted in."""
        self.layout = self.layout or _layout(picture)
        stream = self._stream = self._stream or self._open(*self.layout)
        pts = self._pts + self._step if time_s is None else max(round(time_s / _TICK), self._pts + 1, 0)
        if self.frames:
            self._step = pts - self._pts
        self._pts = pts
        codec = stream.codec_context
        picture = _converted(picture, codec.height, codec.width, codec.colorspace)
        picture.pts, picture.time_base = pts, _TICK
        picture.pict_type = PictureType.NONE  # Or a decoded picture's own would bind the encoder.
        self._mux(stream.encode(picture))
        self.frames += 1

    def close(self) -> None:
        stream, self._stream = self._stream, None
        with self._cleanup:
            if stream:
                self._mux(stream.encode(None))

    def _open(self, height: int, width: int, colorspace: int) -> av.VideoStream:
        path = self.path.absolute()  # Never a protocol.
        if self._is_fragmented:
            path.parent.mkdir(parents=True, exist_ok=True)
            options = _FRAGMENTED
        else:
            path, options = self._cleanup.enter_context(atomic_path(path)), _INDEX_FIRST
        self._container = self._cleanup.enter_context(av.open(path, "w", "mp4", container_options=options))
        # Small pictures are enlarged on screen, which shows their flaws. A fixed quantiser needs no analysis
        # of each frame, which is a third of the work with `crf`.
        quality = {"qp": "18" if height < 720 else "22"}
        stream = self._container.add_stream("libx264", rate=30, options=_H264 | quality)
        codec = stream.codec_context
        # 4:2:0 needs even sides.
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.time_base = codec.time_base = _TICK
        codec.colorspace, codec.color_primaries, codec.color_trc = colorspace, BT709, BT709
        codec.color_range = ColorRange.MPEG
        codec.thread_type, codec.thread_count = "FRAME", min(usable_cores(), _MAX_THREADS)
        return stream

    def _mux(self, packets: list[av.Packet]) -> None:
        if self._failure:
            raise self._failure  # FFmpeg frees a muxer whose header failed; using it again would crash.
        for packet in packets:
            # MP4 takes durations from the timestamps, except the last frame's, which would be dropped at 0.
            packet.duration = self._step
            try:
                self._container.mux(packet)
            except av.FFmpegError as error:
                self._failure = error
                raise


def mend_unclosed(path: Path) -> None:
    """Give a fragmented video that was never closed an index, to seek by, and drop its torn last frame."""
    with open_video(path, path.name) as video:
        if video.streams.video[0].frames:
            return
    with (
        atomic_path(path.absolute()) as temporary,
        open_video(path, path.name) as video,
        av.open(temporary, "w", "mp4") as mended,
        suppress(av.InvalidDataError, av.EOFError),
    ):
        stream = mended.add_stream_from_template(video.streams.video[0])
        for packet in video.demux():
            if packet.size and not packet.is_corrupt:
                packet.stream = stream
                mended.mux(packet)


def _layout(picture: Pixels | av.VideoFrame) -> Layout:
    if isinstance(picture, av.VideoFrame):
        return picture.height, picture.width, picture.colorspace
    return picture.shape[0], picture.shape[1], BT601


def _converted(picture: Pixels | av.VideoFrame, height: int, width: int, colorspace: int) -> av.VideoFrame:
    if isinstance(picture, av.VideoFrame):
        if _layout(picture) == (height, width, colorspace):
            return picture
        picture = to_rgb(picture)
    rgb = _fit(picture, height, width)
    if colorspace == BT601:  # The only matrix that OpenCV knows; it is four times as fast as FFmpeg.
        return av.VideoFrame.from_numpy_buffer(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), "yuv420p")
    return av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
    )


def _fit(rgb: Pixels, height: int, width: int) -> Pixels:
    """Fill `height` x `width`: black bars keep the proportions of a frame of another shape."""
    rows, columns = rgb.shape[:2]
    if not (0 <= height - rows <= 1 and 0 <= width - columns <= 1):
        scale = min(height / rows, width / columns)
        rows, columns = max(1, round(rows * scale)), max(1, round(columns * scale))
        rgb = cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_LINEAR)
    if (rows, columns) == (height, width):
        return rgb
    top, left = (height - rows) // 2, (width - columns) // 2
    return cv2.copyMakeBorder(
        rgb, top, height - rows - top, left, width - columns - left, cv2.BORDER_CONSTANT
    )
