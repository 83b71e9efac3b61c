"""From a mask to polygons that a person can edit, and that draw the mask again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.view import Box
from mucosa.data.formats.item import Shape
from mucosa.data.formats.polygons import fill_between_pixels, fill_through_pixels

Points = NDArray[Any]
_TOLERANCES = (3, 2, 1.4, 1, 0.8, 0.65, 0.5)
_LOSS = 0.01
"""The share of a component's pixels that a simpler outline may get wrong."""


@dataclass(frozen=True)
class Component:
    """One connected area of one class."""

    value: int
    box: Box
    inside: Pixels
    filled: Pixels
    """`inside` with its holes filled. Both are the size of `box`."""

    @property
    def has_holes(self) -> bool:
        return not np.array_equal(self.inside, self.filled)

    def outline_through_pixels(self) -> Points:
        exact = _contour(self.filled)
        return self._simplified(exact, exact, fill_through_pixels)

    def outline_between_pixels(self) -> Points:
        doubled = self.filled.repeat(2, axis=0).repeat(2, axis=1)
        steps = (_contour(doubled, cv2.CHAIN_APPROX_NONE) + 1) // 2
        steps = steps[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
        # The middles of the steps lie on the smooth edge that the pixels stand for; their corners do not.
        middles = ((steps + np.roll(steps, 1, axis=0)) / 2).astype(np.float32)
        return self._simplified(middles, cv2.approxPolyDP(steps, 0, True)[:, 0], fill_between_pixels)

    def _simplified(self, edge: Points, exact: Points, fill: Callable[[Points, Shape], Pixels]) -> Points:
        """As few points as will do: nobody can correct an outline with a point on every pixel."""
        allowed = _LOSS * np.count_nonzero(self.inside)
        shape = (self.box.height, self.box.width)
        tries = (cv2.approxPolyDP(edge, tolerance, True)[:, 0] for tolerance in _TOLERANCES)
        fit = (p for p in tries if len(p) > 2 and np.count_nonzero(fill(p, shape) != self.filled) <= allowed)
        points = next(fit, exact) + np.array(self.box[:2], np.int32)
        return np.pad(points, ((0, max(0, 3 - len(points))), (0, 0)), "edge")


def components(mask: Pixels, with_class_0: bool = False) -> Iterator[Component]:
    """Neighbours by a corner count as apart, so that two components either nest or do not overlap."""
    for value in np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist():
        if value or with_class_0:
            area = (mask == value).view(np.uint8)
            _, numbers, stats, _ = cv2.connectedComponentsWithStats(area, connectivity=4)
            for number, (*sides, _) in enumerate(stats.tolist()[1:], 1):
                box = Box(*sides)
                inside = (numbers[box.slices] == number).view(np.uint8)
                filled = cv2.drawContours(inside.copy(), [_contour(inside)], 0, 1, cv2.FILLED)
                yield Component(value, box, inside, filled)


def in_painting_order(mask: Pixels) -> Iterator[Component]:
    """Patches whose filled outlines, each drawn over the last, give `mask`. Holes come as class 0."""
    painted = np.zeros_like(mask)
    for component in sorted(components(mask, with_class_0=True), key=lambda c: -np.count_nonzero(c.filled)):
        area = painted[component.box.slices]
        if component.value or area[component.inside > 0].any():
            area[component.filled > 0] = component.value
            yield component


def _contour(inside: Pixels, chain: int = cv2.CHAIN_APPROX_SIMPLE) -> Points:
    return cv2.findContours(inside, cv2.RETR_EXTERNAL, chain)[0][0][:, 0]
