"""Drawing named shapes into a mask. Later shapes cover earlier ones."""

from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydantic import Field

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE
from mucosa.core.view import Box
from mucosa.data.formats.item import Ink, Shape, Truth
from mucosa.data.formats.polygons import fill_between_pixels, row_spans

MAX_POINTS = 100_000
"""In one polygon. An outline that visits every edge pixel of a lesion in a 4K frame has under 10,000."""
MAX_SHAPES = 20_000
"""In one picture."""

Coordinate = Annotated[float, Field(ge=-100_000, le=100_000, allow_inf_nan=False)]
Point = tuple[float, float]


class Canvas:
    """Draws with Pillow, as LabelMe does: OpenCV fills other pixels along the edges."""

    def __init__(self, shape: Shape, annotation: Path) -> None:
        self._annotation = annotation
        self._image = Image.new("L", shape[::-1])
        self.pen = ImageDraw.Draw(self._image)
        self._inks: dict[str, int] = {}
        self._boxes: list[tuple[int, Box]] = []
        self._shapes = 0

    def ink(self, label: str) -> int:
        """The value to draw one more shape with."""
        self._shapes += 1
        if self._shapes > MAX_SHAPES:
            raise InputError(self._annotation, f"more than the limit of {MAX_SHAPES:,} shapes in one picture")
        if not label.strip():
            raise InputError(self._annotation, "a shape has no label")
        if label not in self._inks and len(self._inks) == IGNORE - 1:
            raise InputError(self._annotation, f"more than the limit of {IGNORE - 1} labels")
        return self._inks.setdefault(label, len(self._inks) + 1)

    def polygon(self, label: str, points: list[Point]) -> None:
        """As LabelMe draws it, with the outline."""
        self._checked(label, points)
        ink = self.ink(label)
        self.pen.polygon(points, fill=ink, outline=ink)

    def area(self, label: str, points: list[Point]) -> None:
        """As COCO defines a polygon: the pixels whose centres it holds, and at least one."""
        corners = self._checked(label, points)
        low = np.floor(corners.min(axis=0)).clip(0, self._image.size).astype(int)
        width, height = np.ceil(corners.max(axis=0)).clip(0, self._image.size).astype(int) - low
        inside = fill_between_pixels(corners - low, (height, width))
        if inside.any():
            self.bitmap(label, inside, tuple(low.tolist()))
        else:
            self.pen.point(corners.mean(axis=0).tolist(), self.ink(label))

    def _checked(self, label: str, points: list[Point]) -> NDArray[np.float64]:
        try:
            if not 3 <= len(points) <= MAX_POINTS:
                raise ValueError(f"it has {len(points):,} points, and needs 3 to {MAX_POINTS:,}")
            corners = np.array(points)
            row_spans(corners, self._image.height)
            if (corners.min(axis=0) > self._image.size).any() or (corners.max(axis=0) < 0).any():
                raise ValueError("it lies outside the picture")
        except ValueError as error:
            raise InputError(self._annotation, f"a polygon of {label!r}: {error}") from error
        return corners

    def bitmap(self, label: str, inside: Pixels, corner: tuple[int, int] = (0, 0)) -> None:
        self._image.paste(self.ink(label), corner, Image.fromarray(inside > 0))

    def box(self, label: str, left: float, top: float, right: float, bottom: float) -> None:
        """A box as a weak label: its inscribed ellipse, which is closer to a lesion than the box is."""
        x0, x1 = np.clip(sorted((round(left), round(right))), 0, self._image.width).tolist()
        y0, y1 = np.clip(sorted((round(top), round(bottom))), 0, self._image.height).tolist()
        if x0 == x1 or y0 == y1:
            raise InputError(self._annotation, f"a box of {label!r} is empty or lies outside the picture")
        ink = self.ink(label)
        self.pen.ellipse((x0, y0, x1 - 1, y1 - 1), fill=ink)
        self._boxes.append((ink, Box(x0, y0, x1 - x0, y1 - y0)))

    def truth(self) -> Truth:
        meanings: dict[int, str | Ink] = {ink: label for label, ink in self._inks.items()}
        boxes = tuple(self._boxes) if len(self._boxes) == self._shapes else ()
        return Truth(np.asarray(self._image), meanings, boxes)


def pairs(numbers: list[float], annotation: Path) -> list[Point]:
    """Points from x1, y1, x2, y2, ..."""
    if len(numbers) % 2:
        raise InputError(annotation, "a polygon has an odd number of coordinates")
    return list(zip(numbers[::2], numbers[1::2], strict=True))
