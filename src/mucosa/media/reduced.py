"""JPEG stills decoded at a half, a quarter or an eighth of their size, which takes a third of the time."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import ExifTags, Image

from mucosa.core.frame import Frame, Pixels, Size, resize
from mucosa.core.view import Box
from mucosa.media.stills import open_image, read_image

_MOST_ENLARGEMENT = 1.15
_REDUCTIONS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
_END_OF_JPEG = b"\xff\xd9"


@dataclass(frozen=True, eq=False)
class ReducedFrame(Frame):
    """It is decoded in full only if `rgb` is read."""

    rgb: Pixels = field(
        default=cast(Pixels, cached_property(lambda self: read_image(Path(self.source), self.jpeg))),
        init=False,
        repr=False,
    )
    jpeg: bytes = field(kw_only=True, repr=False)
    full_shape: tuple[int, int] = field(kw_only=True)
    small: Pixels = field(kw_only=True, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.full_shape

    @property
    def coarse(self) -> Pixels:
        return self.small

    def resized(self, box: Box, size: Size, smooth: bool = False) -> Pixels:
        reduction = round(self.full_shape[0] / len(self.small))
        part = self.small[Box(*(round(length / reduction) for length in box)).slices]
        if _MOST_ENLARGEMENT * part.shape[1] < size[0] or _MOST_ENLARGEMENT * part.shape[0] < size[1]:
            return super().resized(box, size, smooth)
        return resize(part, size, smooth and len(part) > 1.5 * size[1])


def read_reduced(path: Path, source: str, least_side: int) -> Frame:
    """A still, for a caller that mostly needs no more than `least_side` pixels a side of it."""
    with open_image(path) as image:
        shape = image.height, image.width
        flags = [flag for by, flag in _REDUCTIONS.items() if min(shape) >= by * least_side]
        jpeg = path.read_bytes() if flags and _is_plain_jpeg(image) else b""
    # OpenCV is a third faster than Pillow here, but does not say when a file is cut off.
    is_whole = jpeg.rstrip(b"\0").endswith(_END_OF_JPEG)
    if is_whole and (bgr := cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags[0])) is not None:
        return ReducedFrame(source, jpeg=jpeg, full_shape=shape, small=cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    return Frame(read_image(path), source)


def _is_plain_jpeg(image: Image.Image) -> bool:
    is_colour_jpeg = (image.format, image.mode) == ("JPEG", "RGB")
    return is_colour_jpeg and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
