"""Writing video that any browser plays, with each frame at its own time."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2
from av.video.reformatter import ColorRange

from mucosa.core.files import PathLike, atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.parallel import usable_cores
from mucosa.media.video_display import BT601, BT709

_TICK = Fraction(1, 90_000)
_USUAL_STEP = 3600
_H264 = {"preset": "ultrafast", "g": "60"}
_MAX_THREADS = 4


class VideoWriter:
    """An H.264 MP4 with the size of its first frame. It appears when the `with` block ends without error.

    No file is made if no frame was written.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.frames = 0
        self._cleanup = ExitStack()
        self._stream: av.VideoStream | None = None
        self._pts, self._step = -_USUAL_STEP, _USUAL_STEP

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0]:
            self._cleanup.__exit__(*failure)
        else:
            self.close()

    def write(self, rgb: Pixels, time_s: float | None) -> None:
        """Add a frame, shown from `time_s` until the next. One of another size is scaled to fit."""
        stream = self._stream = self._stream or self._open(*rgb.shape[:2])
        pts = self._pts + self._step if time_s is None else max(round(time_s / _TICK), self._pts + 1, 0)
        if self.frames:
            self._step = pts - self._pts
        self._pts = pts
        # OpenCV's conversion is BT.601, and four times as fast as FFmpeg's.
        yuv = cv2.cvtColor(_fit(rgb, stream.height, stream.width), cv2.COLOR_RGB2YUV_I420)
        picture = av.VideoFrame.from_numpy_buffer(yuv, "yuv420p")
        picture.pts, picture.time_base = pts, _TICK
        self._mux(stream.encode(picture))
        self.frames += 1

    def close(self) -> None:
        stream, self._stream = self._stream, None
        with self._cleanup:
            if stream:
                self._mux(stream.encode(None))

    def _open(self, height: int, width: int) -> av.VideoStream:
        temporary = self._cleanup.enter_context(atomic_path(self.path.absolute()))  # Never a protocol.
        self._container = self._cleanup.enter_context(
            av.open(temporary, "w", format="mp4", container_options={"movflags": "+faststart"})
        )
        # Small pictures are enlarged on screen, which shows their flaws.
        quality = {"crf": "18" if height < 720 else "23"}
        stream = self._container.add_stream("libx264", rate=30, options=_H264 | quality)
        # 4:2:0 needs even sides.
        stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        codec = stream.codec_context
        stream.time_base = codec.time_base = _TICK
        codec.colorspace, codec.color_primaries, codec.color_trc = BT601, BT709, BT709
        codec.color_range = ColorRange.MPEG
        codec.thread_type, codec.thread_count = "FRAME", min(usable_cores(), _MAX_THREADS)
        return stream

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            # MP4 takes durations from the timestamps, except the last frame's, which would be dropped at 0.
            packet.duration = self._step
            self._container.mux(packet)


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
