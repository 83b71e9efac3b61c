"""Drawing named shapes into a mask. Later shapes cover earlier ones, and a bad one raises `ValueError`."""

from collections.abc import Iterable
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydantic import Field

from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE
from mucosa.core.view import Box
from mucosa.data.formats.item import MaskValue, Shape, Truth, check_size
from mucosa.data.formats.layout import names_lesion
from mucosa.data.formats.polygons import fill_between_pixels, row_spans

MAX_POINTS = 100_000
"""In one polygon. An outline that visits every edge pixel of a lesion in a 4K frame has under 10,000."""
MAX_SHAPES = 20_000
"""In one picture."""
MAX_COORDINATE = 100_000

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, allow_inf_nan=False)]
Point = tuple[float, float]
Label = str | MaskValue


class Canvas:
    """Draws with Pillow, as LabelMe does: OpenCV fills other pixels along the edges."""

    def __init__(self, shape: Shape, stated: tuple[int | None, ...] = (None,)) -> None:
        check_size(stated, shape)
        self.shape = shape
        self._image = Image.new("L", shape[::-1])
        self.pen = ImageDraw.Draw(self._image)
        self._values: dict[Label, int] = {}
        self._boxes: list[tuple[int, Box]] = []
        self._shapes = 0

    def value(self, label: Label) -> int:
        """The value to draw one more shape with."""
        self._shapes += 1
        if self._shapes > MAX_SHAPES:
            raise ValueError(f"more than the limit of {MAX_SHAPES:,} shapes in one picture")
        if not str(label).strip():
            raise ValueError("a shape has no label")
        if label not in self._values and len(self._values) == IGNORE - 1:
            raise ValueError(f"more than the limit of {IGNORE - 1} labels")
        return self._values.setdefault(label, len(self._values) + 1)

    def polygon(self, label: Label, points: list[Point]) -> None:
        """As LabelMe draws it, with the outline."""
        self._checked(points)
        value = self.value(label)
        self.pen.polygon(points, fill=value, outline=value)

    def area(self, label: Label, points: list[Point]) -> None:
        """As COCO defines a polygon: the pixels whose centres it holds, and at least one."""
        corners = self._checked(points)
        low = np.floor(corners.min(axis=0)).clip(0, self._image.size).astype(int)
        width, height = np.ceil(corners.max(axis=0)).clip(0, self._image.size).astype(int) - low
        inside = fill_between_pixels(corners - low, (height, width))
        if inside.any():
            self.bitmap(label, inside, tuple(low.tolist()))
        else:
            self.pen.point(corners.mean(axis=0).tolist(), self.value(label))

    def _checked(self, points: list[Point]) -> NDArray[np.float64]:
        if not 3 <= len(points) <= MAX_POINTS:
            raise ValueError(f"a polygon has {len(points):,} points, and needs 3 to {MAX_POINTS:,}")
        corners = np.array(points)
        row_spans(corners, self._image.height)
        if (corners.min(axis=0) > self._image.size).any() or (corners.max(axis=0) < 0).any():
            raise ValueError("a polygon lies outside the picture")
        return corners

    def bitmap(self, label: Label, inside: Pixels, corner: tuple[int, int] = (0, 0)) -> None:
        self._image.paste(self.value(label), corner, Image.fromarray(inside > 0))

    def box(self, label: Label, x0: float, y0: float, x1: float, y1: float, degrees: float = 0) -> None:
        """A weak label, maybe turned clockwise. Its inscribed ellipse is closer to a lesion than it is."""
        x, y, across, down = (x0 + x1) / 2, (y0 + y1) / 2, abs(x1 - x0) / 2, abs(y1 - y0) / 2
        if degrees:
            wide, high = np.abs(_turning(degrees)) @ [across, down]
            x0, y0, x1, y1 = x - wide, y - high, x + wide, y + high
        x0, x1 = (min(max(round(side), 0), self._image.width) for side in sorted((x0, x1)))
        y0, y1 = (min(max(round(side), 0), self._image.height) for side in sorted((y0, y1)))
        if x0 == x1 or y0 == y1:
            raise ValueError("a box is empty or lies outside the picture")
        if degrees:
            self.area(label, ellipse(x, y, across, down, degrees))
        else:
            self.pen.ellipse((x0, y0, x1 - 1, y1 - 1), fill=self.value(label))
        self._boxes.append((self._values[label], Box(x0, y0, x1 - x0, y1 - y0)))

    def truth(self, tags: Iterable[str] = ()) -> Truth:
        """`tags` are labels of the whole picture."""
        if not self._shapes and (tag := next(filter(names_lesion, tags), None)):
            raise ValueError(f"it is tagged {tag!r}, but has no outline or box")
        boxes = tuple(self._boxes) if len(self._boxes) == self._shapes else ()
        return Truth(np.asarray(self._image), {value: label for label, value in self._values.items()}, boxes)


def ellipse(x: float, y: float, across: float, down: float, degrees: float) -> list[Point]:
    angles = np.radians(np.arange(0, 360, 2))
    upright = np.array([across * np.cos(angles), down * np.sin(angles)])
    return [(x + right, y + below) for right, below in (_turning(degrees) @ upright).T]


def _turning(degrees: float) -> NDArray[np.float64]:
    return cv2.getRotationMatrix2D((0, 0), -degrees, 1)[:, :2]


def pairs(numbers: list[float]) -> list[Point]:
    """Points from x1, y1, x2, y2, ..."""
    if len(numbers) % 2:
        raise ValueError("a polygon has an odd number of coordinates")
    return list(zip(numbers[::2], numbers[1::2], strict=True))
