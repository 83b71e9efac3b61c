"""JPEG stills decoded at a half, a quarter or an eighth of their size, which takes a third of the time."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

from PIL import ExifTags

from mucosa.core.frame import Frame, Pixels, Size, resize
from mucosa.core.view import Box
from mucosa.media.stills import open_image, read_image, to_rgb

_MOST_ENLARGEMENT = 1.15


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
        if image.format == "JPEG" and image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
            shape = image.height, image.width
            image.draft(None, (least_side, least_side))
            if image.height == shape[0]:
                return Frame(to_rgb(image), source)
            return ReducedFrame(source, jpeg=path.read_bytes(), full_shape=shape, small=to_rgb(image))
    return Frame(read_image(path), source)
