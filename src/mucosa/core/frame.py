"""A picture, and where it came from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An H x W x 3 RGB picture, or an H x W mask."""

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
