"""From a reviewer's box or brush stroke to an outline."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels, size_within
from mucosa.core.segmentation import softmax
from mucosa.core.view import Box, FieldOfView
from mucosa.runtime.segmenter import Segmenter

OUTLINING_MODEL = "polyp-accurate"
Line = Sequence[Sequence[float]]
"""Points (x, y) around an area."""

_CLOSE_UP = 2.6
"""How many times the box's size the model sees."""
_WORKING_SIDE = 384
_LEVELS = (0.5, 0.3, 0.15, 0.05, 0.01)
_LEAST_SHARE = 0.08
_LEAST_SPAN = 0.45
"""The box says that a polyp is there and how large, so a level that spans this much of it is preferred."""
_TOWARD_MIDDLE = 3.0
"""In log-odds, from the box's sides to its middle. A polyp seldom reaches the corners."""
_TOLERANCE = 0.0025
"""Of an outline's length. It leaves some twenty points, few enough to mend by hand."""
_SUBPIXEL_BITS = 4


class Outlined(NamedTuple):
    polygons: list[Line]
    is_seen: bool
    """False if the model saw nothing there, and this is the box's ellipse."""


def outline_in(box: Box, frame: Frame, segmenter: Segmenter) -> Outlined:
    """The polyp that `box` was drawn around."""
    size = size_within(box.width, box.height, _WORKING_SIDE)
    likelihood = _likelihood(box, size, frame, segmenter)
    contours = [contour for level in _LEVELS if (contour := _largest(likelihood > level)) is not None]
    spanning = (c for c in contours if np.prod(cv2.boundingRect(c)[2:]) >= _LEAST_SPAN * likelihood.size)
    if contours:
        edge = next(spanning, contours[0])[:, 0] + 0.5
        points = (edge * np.divide(box[2:], size) - 0.5 + box[:2]).astype(np.float32)
        if len(line := _simplified(points, _TOLERANCE * cv2.arcLength(points, True))) > 2:
            return Outlined([line], True)
    angles, radii = np.linspace(0, 2 * np.pi, 16, endpoint=False), np.subtract(box[2:], 1) / 2
    ellipse = box[:2] + radii * (1 + np.column_stack([np.cos(angles), np.sin(angles)]))
    return Outlined([ellipse.round(1).tolist()], False)


@cache
def warm_up(segmenter: Segmenter) -> None:
    """A network is loaded when it is first run, which takes longer than running it."""
    outline_in(Box(0, 0, 8, 8), Frame(np.zeros((8, 8, 3), np.uint8)), segmenter)


def stroked(
    polygons: Sequence[Line], points: Line, radius: float, erases: bool, shape: tuple[int, int]
) -> list[Line]:
    """An outline after a brush has added to it or taken from it, largest piece first. Holes close."""
    mask = filled(polygons, shape)
    path = np.round([*points, points[-1]]).astype(np.int32)
    cv2.polylines(mask, [path], False, 0 if erases else 1, max(1, round(2 * radius)))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pieces = sorted(
        (each for each in contours if cv2.contourArea(each) >= 4), key=cv2.contourArea, reverse=True
    )
    return [line for piece in pieces if len(line := _simplified(piece[:, 0], 1.0)) > 2]


def filled(polygons: Sequence[Line], shape: tuple[int, int]) -> Pixels:
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:  # One by one, since OpenCV leaves out what two polygons share.
        corners = np.round(np.multiply(polygon, 2**_SUBPIXEL_BITS)).astype(np.int32)
        cv2.fillPoly(mask, [corners], 1, shift=_SUBPIXEL_BITS)
    return mask


def _likelihood(box: Box, size: tuple[int, int], frame: Frame, segmenter: Segmenter) -> NDArray[np.float32]:
    """Of any lesion, over `box`, at `size`."""
    whole, corner, sides = np.array(frame.shape[::-1]), np.array(box[:2]), np.array(box[2:])
    seen = np.minimum(np.round(sides * _CLOSE_UP), whole).astype(int)
    start = np.clip(corner - (seen - sides) // 2, 0, whole - seen)
    view = FieldOfView.whole(frame.shape).cropped_to(*start.tolist(), *seen.tolist())
    logits = segmenter.glance(frame, view).logits
    cells = np.divide(logits.shape[:0:-1], seen)
    xs, ys = (
        (corner[axis] - start[axis] + (np.arange(side) + 0.5) * sides[axis] / side) * cells[axis] - 0.5
        for axis, side in enumerate(size)
    )
    grid = np.dstack(np.meshgrid(xs, ys)).astype(np.float32)
    within = [cv2.remap(plane, grid, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for plane in logits]
    across, down = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    within[0] += _TOWARD_MIDDLE * (across**2 + down**2 - 0.7)
    return 1 - softmax(np.stack(within))[0]


def _largest(area: NDArray[np.bool_]) -> NDArray[Any] | None:
    """The edge of the largest piece, unless that is a mere speck."""
    contours, _ = cv2.findContours(area.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    pieces = (contour for contour in contours if cv2.contourArea(contour) >= _LEAST_SHARE * area.size)
    return max(pieces, key=cv2.contourArea, default=None)


def _simplified(points: NDArray[Any], tolerance: float) -> Line:
    corners = cv2.approxPolyDP(points.astype(np.float32), max(tolerance, 0.7), True)[:, 0]
    return corners.astype(float).round(1).tolist()
