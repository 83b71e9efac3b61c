"""The part of a picture that the endoscope sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels

_SUBPIXEL_BITS = 4


class Box(NamedTuple):
    """A rectangle of whole pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Box":
        """On every side, within a picture of `shape`."""
        left, top = max(self.x - margin, 0), max(self.y - margin, 0)
        right, bottom = self.x + self.width + margin, self.y + self.height + margin
        return Box(left, top, min(right, shape[1]) - left, min(bottom, shape[0]) - top)


@dataclass(frozen=True, eq=False)
class FieldOfView:
    """A convex outline in a picture of `shape` (height, width). Outside it lie borders, text and insets."""

    shape: tuple[int, int]
    outline: NDArray[np.float32]
    """N x 2 corners (x, y), measured from the picture's top-left edge."""
    crop: Box | None = None
    """What a network is shown, where that is not the outline's own bounds."""
    parts: tuple["FieldOfView", ...] = ()
    """The views that this one spans, where a monitor shows several. Empty for a single view."""

    @classmethod
    def whole(cls, shape: tuple[int, int]) -> "FieldOfView":
        height, width = shape
        return cls(shape, np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32))

    @classmethod
    def spanning(cls, parts: Sequence["FieldOfView"]) -> "FieldOfView":
        if len(parts) == 1:
            return parts[0]
        outline = cv2.convexHull(np.concatenate([part.outline for part in parts]))[:, 0]
        return cls(parts[0].shape, outline, parts=tuple(parts))

    def cropped_to(self, x: int, y: int, width: int, height: int) -> "FieldOfView":
        return FieldOfView(self.shape, self.outline, Box(x, y, width, height), self.parts)

    @cached_property
    def box(self) -> Box:
        if self.crop:
            return self.crop
        left, top = np.floor(self.outline.min(axis=0)).astype(int).tolist()
        right, bottom = np.ceil(self.outline.max(axis=0)).astype(int).tolist()
        return Box(left, top, right - left, bottom - top)

    @cached_property
    def mask(self) -> Pixels:
        """1 inside the view and 0 outside it, at the picture's size."""
        height, width = self.shape
        return self.mask_of(Box(0, 0, width, height), self.shape)

    def mask_of(self, box: Box, shape: tuple[int, int]) -> Pixels:
        """The part of `mask` within `box`, drawn at `shape`."""
        if self.parts:
            return np.maximum.reduce([part.mask_of(box, shape) for part in self.parts])
        scale = (shape[1] / box.width, shape[0] / box.height)
        centres = (self.outline - (box.x, box.y)) * scale - 0.5
        # OpenCV fills the pixels that an edge runs through, which would reach one past the outline.
        centres = centres.clip(centres.min(axis=0) + 0.5, centres.max(axis=0) - 0.5)
        corners = np.round(centres * 2**_SUBPIXEL_BITS).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros(shape, np.uint8), corners, 1, shift=_SUBPIXEL_BITS)

    def blank_outside(self, rgb: Pixels) -> Pixels:
        """A copy that is black outside the view. It is for the screen: files take `media.view.gate`."""
        return cv2.copyTo(rgb, self.mask)


def evenly_along(outline: NDArray[Any], count: int) -> NDArray[np.float64]:
    """`count` points at even steps along a closed line."""
    closed = np.concatenate([outline, outline[:1]])
    distance = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    steps = np.arange(count) * (distance[-1] / count)
    return np.stack([np.interp(steps, distance, axis) for axis in closed.T], axis=1)
