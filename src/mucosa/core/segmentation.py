"""What a model says about one picture."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.view import Box, FieldOfView

Logits = NDArray[np.float32]

_BLACK = 12


@dataclass(frozen=True, eq=False)
class Region:
    """One connected area of one class, in the picture's own pixels."""

    label: str
    box: Box
    area: int
    confidence: float
    outline: NDArray[np.int32] = field(repr=False)
    """N x 2 points (x, y) around the outer edge."""
    mask: Pixels = field(repr=False)
    """1 on the region and 0 elsewhere, the size of `box`."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A model's result for one frame. Full-size arrays are computed when first read."""

    frame: Frame = field(repr=False)
    view: FieldOfView = field(repr=False)
    labels: LabelSet
    regions: list[Region]
    """Lesions, most confident first. Empty for a capsule model, whose classes divide up the whole view."""
    logits: NDArray[np.float32] = field(repr=False)
    """The network's own C x h x w output, which spans `view.box`."""
    is_skipped: bool = False
    """A frame in a quiet stretch of a recording, which no network looked at."""

    @cached_property
    def mask(self) -> Pixels:
        """Class indices at the picture's size. Outside the view: 0."""
        mask = np.zeros(self.view.shape, np.uint8)
        for region in self.regions:
            area = mask[region.box.slices]
            np.maximum(area, region.mask * np.uint8(self.labels.index(region.label)), out=area)
        return mask

    @cached_property
    def probabilities(self) -> NDArray[np.float32]:
        """C x H x W class probabilities at the picture's size. Outside the view, class 0 has them all."""
        box = self.view.box
        full = np.zeros((len(self.labels), *self.view.shape), np.float32)
        full[:, *box.slices] = softmax(resize_planes(self.logits, (box.height, box.width)))
        full *= self.view.mask
        full[0, self.view.mask == 0] = 1
        return full

    def class_map(self, shape: tuple[int, int]) -> Pixels:
        """The likeliest class over `view.box`, at any resolution; 255 outside the view."""
        best, *others = (cv2.resize(plane, shape[::-1]) for plane in self.logits)
        classes = (self.view.mask_of(self.view.box, shape) == 0).view(np.uint8) * np.uint8(IGNORE)
        # Several times faster than argmax over a short first axis.
        for index, plane in enumerate(others, 1):
            np.maximum(classes, (plane >= best).view(np.uint8) * np.uint8(index), out=classes)
            np.maximum(best, plane, out=best)
        return classes


class CleanlinessMap(Segmentation):
    """A cleanliness model's result: its classes divide up the view, and there are no regions."""

    @cached_property
    def mask(self) -> Pixels:
        """Class indices at the picture's size. Outside the view: 255."""
        mask, box = np.full(self.view.shape, IGNORE, np.uint8), self.view.box
        mask[box.slices] = self.class_map((box.height, box.width))
        return mask

    def class_map(self, shape: tuple[int, int]) -> Pixels:
        """Black is dark whatever the network says."""
        classes = super().class_map(shape)
        picture = self.frame.resized(self.view.box, shape[::-1])
        classes[_black_areas(picture, (classes != IGNORE).view(np.uint8))] = self.labels.dark_index or 1
        return classes


def _black_areas(picture: Pixels, inside: Pixels) -> NDArray[np.bool_]:
    """Only areas count: a sliver of border within the view is no darkness."""
    black = cv2.inRange(picture, (0, 0, 0), (_BLACK,) * 3) & inside
    if not black.any():
        return black.view(bool)
    side = 2 * max(1, len(inside) // 64) + 1
    core = cv2.erode(black, np.ones((side, side), np.uint8))
    return (black & cv2.dilate(core, np.ones((3 * side, 3 * side), np.uint8))).view(bool)


def resize_planes(planes: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    return np.stack([cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_LINEAR) for plane in planes])


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    weights = np.exp(logits - logits.max(axis=0))
    return weights / weights.sum(axis=0)
