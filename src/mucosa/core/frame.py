"""A picture, and where it came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import MucosaError

if TYPE_CHECKING:
    from mucosa.core.view import Box

Pixels = NDArray[np.uint8]
"""An H x W x 3 RGB picture, or an H x W mask."""
Size = tuple[int, int]
"""Width and height, as OpenCV and FFmpeg order them. A `shape` is height and width."""

MAX_PIXELS = 64_000_000
"""Larger pictures are refused before they are decoded. An 8K frame has 33 million."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture as it is displayed: upright, with square pixels, in 8-bit RGB."""

    rgb: Pixels
    source: str = ""
    """The image or video file, relative to the input."""
    index: int = 0
    time_s: float | None = None
    """Seconds since a video's first frame; None where the source has no clock."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @property
    def coarse(self) -> Pixels:
        """The whole picture at whatever size is already at hand."""
        return self.rgb

    def resized(self, box: "Box", size: Size, smooth: bool = False) -> Pixels:
        """A part of the picture at another size. For video, this is cheaper than reading `rgb`."""
        return resize(self.rgb[box.slices], size, smooth)


def check_rate(fps: float) -> None:
    if not 0.001 <= fps <= 1000:
        raise MucosaError(f"The frame rate must be from 0.001 to 1000 a second, not {fps}.")


def at_rate(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    """Stills as the frames of one video. A frame that has a time keeps it."""
    check_rate(fps)
    return (
        Frame(frame.rgb, "", index, index / fps) if frame.time_s is None else frame
        for index, frame in enumerate(frames)
    )


def resize(picture: Pixels, size: Size, smooth: bool = False) -> Pixels:
    if smooth:
        # Sampling to twice the size and halving is close to a true area mean, at a tenth of its cost.
        picture = resize(picture, (2 * size[0], 2 * size[1]))
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)


def resize_mask(mask: Pixels, shape: tuple[int, ...]) -> Pixels:
    return cv2.resize(mask, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def size_within(width: int, height: int, longest_side: int) -> Size:
    """Scaled down, never up, in proportion."""
    scale = min(1.0, longest_side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
