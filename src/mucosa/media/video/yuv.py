"""Video frames that stay in the planes they were decoded to: most are never needed whole in RGB."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels, Size, resize
from mucosa.core.labels import Colour
from mucosa.core.view import Box

# FFmpeg's AVColorSpace numbers.
BT709, BT601 = 1, 6
_RED_AND_BLUE_IN_LUMA = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114)}
BLACK = (16, 128, 128)


def is_plain(picture: av.VideoFrame) -> bool:
    """Whether it is stored as nearly all recorders store video: 8-bit 4:2:0, in the studio range."""
    return (
        picture.format.name == "yuv420p"
        and picture.color_range != ColorRange.JPEG
        and picture.colorspace in _RED_AND_BLUE_IN_LUMA
        and picture.width % 2 == picture.height % 2 == 0
        and picture.planes[0].line_size > 0  # Or it is stored bottom up.
    )


def planes_of(picture: av.VideoFrame) -> list[Pixels]:
    """Y, U and V without their padding. They are the picture's own memory."""
    return [
        np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]
        for plane in picture.planes
    ]


def to_rgb(picture: av.VideoFrame, size: Size | None = None) -> Pixels:
    width, height = size or (picture.width, picture.height)
    rgb = picture.reformat(width, height, "rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(rgb, np.uint8)


def to_planes(rgb: Pixels, colorspace: int) -> list[Pixels]:
    """Y, U and V of a small picture with even sides."""
    luma, *chroma = cv2.split(cv2.transform(rgb, _rgb_to_yuv(colorspace)))
    return [luma, *(cv2.resize(plane, None, fx=0.5, fy=0.5) for plane in chroma)]


def to_yuv(colour: Colour, colorspace: int) -> Colour:
    y, u, v = (_rgb_to_yuv(colorspace) @ (*colour, 1)).round().astype(int).tolist()
    return y, u, v


@cache
def _rgb_to_yuv(colorspace: int) -> NDArray[np.float64]:
    """A 3 x 4 matrix, whose last column is added."""
    red, blue = _RED_AND_BLUE_IN_LUMA[colorspace]
    luma = np.array([red, 1 - red - blue, blue])
    rows = [219 * luma, 112 * ((0, 0, 1) - luma) / (1 - blue), 112 * ((1, 0, 0) - luma) / (1 - red)]
    return np.column_stack([np.array(rows) / 255, BLACK])


@cache
def _yuv_to_rgb(colorspace: int) -> NDArray[np.floating]:
    return np.linalg.inv(np.vstack([_rgb_to_yuv(colorspace), (0, 0, 0, 1)]))[:3]


@dataclass(frozen=True, eq=False)
class YuvFrame(Frame):
    """A frame whose `picture` is plain, and already as displayed. `rgb` is computed when first read."""

    rgb: Pixels = field(
        default=cast(Pixels, cached_property(lambda self: to_rgb(self.picture))), init=False, repr=False
    )
    picture: av.VideoFrame = field(kw_only=True)
    """Never to be drawn on: the decoder predicts later frames from it."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.picture.height, self.picture.width

    def resized(self, box: Box, size: Size, smooth: bool = False) -> Pixels:
        # Whoever has read `rgb` may have changed it. And a small crop is no cheaper from the planes.
        if "rgb" in vars(self) or box.width < 2 * size[0] or box.height < 2 * size[1]:
            return super().resized(box, size, smooth)
        luma, *chroma = planes_of(self.picture)
        small = [resize(luma[box.slices], size, smooth), *(_chroma(plane, box, size) for plane in chroma)]
        return cv2.transform(cv2.merge(small), _yuv_to_rgb(self.picture.colorspace))

    def __reduce__(self) -> tuple[Any, ...]:
        """FFmpeg's pictures cannot be copied or sent to another process."""
        return Frame, (self.rgb, self.source, self.index, self.time_s)


def _chroma(plane: Pixels, box: Box, size: Size) -> Pixels:
    """`box` of a half-size plane, where its edges may fall between two samples."""
    across, down = box.width / size[0] / 2, box.height / size[1] / 2
    source_of = np.array([[across, 0, (box.x + across - 1) / 2], [0, down, (box.y + down - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, source_of, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
