"""Finding the endoscope's picture within a monitor frame's borders, text and insets."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels, size_within
from mucosa.core.view import Box, FieldOfView

_GRID = 128
"""Cells along the longer side. Strokes of text are a cell or two wide at this scale."""
_ABOVE_BORDER = 7
_BRIGHTEST_BORDER = 40
_LEAST_CHROMA = 5
_SMALLEST_VIEW = 0.04
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_WIDER_THAN_TEXT = np.ones((5, 5), np.uint8)
_WIDER_THAN_WORDS = np.ones((11, 11), np.uint8)


def find_view(rgb: Pixels) -> FieldOfView:
    """The field of view of one picture; the whole picture if none stands out, as in a black frame."""
    frame = Frame(rgb)
    return view_around(lit_area(frame), frame.shape) or FieldOfView.whole(frame.shape)


class ViewTracker:
    """The field of view of a video. It remembers where light has been, so dark frames do not shrink it."""

    _FADE = 0.995
    """A layout that is gone is forgotten after some hundreds of frames."""
    _EVERY = 4
    _SETTLING_FRAMES = 8

    def __init__(self) -> None:
        self._source = ""
        self._start((0, 0))

    view_of = staticmethod(find_view)

    def follow(self, frame: Frame) -> FieldOfView | None:
        """None for a still, which has a view of its own."""
        return None if frame.time_s is None else self.update(frame)

    def _start(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._frames = 0
        self._light: NDArray[np.float32] | None = None
        self._view: FieldOfView | None = None

    def update(self, picture: Frame | Pixels) -> FieldOfView:
        frame = picture if isinstance(picture, Frame) else Frame(picture)
        if (frame.shape, frame.source) != (self._shape, self._source):
            self._source = frame.source
            self._start(frame.shape)
        if self._view is None or self._frames < self._SETTLING_FRAMES or self._frames % self._EVERY == 0:
            self._observe(lit_area(frame))
        self._frames += 1
        return self._view or FieldOfView.whole(self._shape)

    def _observe(self, lit: Pixels) -> None:
        if lit.mean() < _SMALLEST_VIEW:
            return
        light = lit.astype(np.float32)
        self._light = (
            light if self._light is None else np.maximum(light, self._light * self._FADE**self._EVERY)
        )
        view = view_around((self._light > 0.2).astype(np.uint8), self._shape)
        if view and not (self._view and np.array_equal(view.outline, self._view.outline)):
            self._view = view  # An unchanged view keeps its object, and with it its cached mask.


def _on_grid(frame: Frame) -> Pixels:
    height, width = frame.shape
    return frame.resized(Box(0, 0, width, height), size_within(width, height, _GRID))


def lit_area(frame: Frame) -> Pixels:
    """The largest patch of tissue on the grid, as 0 and 1."""
    red, green, blue = cv2.split(_on_grid(frame))
    brightness = cv2.max(cv2.max(red, green), blue)
    light = cv2.subtract(brightness, _border_level(brightness))
    # Compression smears a bright edge into the border, so beside one it takes more light to count.
    smear = cv2.dilate(light, _WIDER_THAN_TEXT) // 4
    lit = (light > cv2.max(smear, _ABOVE_BORDER)).view(np.uint8)
    darkest = cv2.min(cv2.min(red, green), blue)
    tissue = lit & _coloured_or_broad(brightness, darkest) & ~_graphics(red, brightness, darkest, lit)
    if cv2.countNonZero(tissue) < _SMALLEST_VIEW * tissue.size:
        tissue = lit
    tissue = cv2.morphologyEx(tissue, cv2.MORPH_OPEN, _WIDER_THAN_TEXT)
    patches, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    area = np.zeros_like(tissue)
    return cv2.drawContours(area, _main_patches(patches), -1, 1, cv2.FILLED) if patches else area


def _main_patches(patches: tuple[NDArray[np.int32], ...]) -> list[NDArray[np.int32]]:
    """The largest patch, and those that only a dark lumen parts from it; not a picture in the picture."""
    largest = max(patches, key=cv2.contourArea)
    x, y, width, height = cv2.boundingRect(largest)

    def belongs(patch: NDArray[np.int32]) -> bool:
        left, top, across, down = cv2.boundingRect(patch)
        return x <= left + across / 2 <= x + width and y <= top + down / 2 <= y + height

    return [patch for patch in patches if belongs(patch)]


def _corners(plane: Pixels) -> list[int]:
    return sorted(int(plane[row, column]) for row in (0, -1) for column in (0, -1))


def _border_level(brightness: Pixels) -> int:
    """How bright the border's "black" is. A bright corner holds text, an inset or tissue instead."""
    dark = [level for level in _corners(brightness) if level <= _BRIGHTEST_BORDER]
    return dark[len(dark) // 2] if dark else 0


def _coloured_or_broad(brightness: Pixels, darkest: Pixels) -> Pixels:
    """Leaves out a noisy border and blurred white text that touches the view: both are grey and thin."""
    chroma = cv2.subtract(brightness, darkest)
    coloured = (chroma > _border_level(chroma) + _LEAST_CHROMA) & (chroma > brightness // 12)
    bright = (brightness > _BRIGHTEST_BORDER).view(np.uint8)
    return coloured.view(np.uint8) | cv2.morphologyEx(bright & ~coloured, cv2.MORPH_OPEN, _WIDER_THAN_WORDS)


def _graphics(red: Pixels, brightness: Pixels, darkest: Pixels, lit: Pixels) -> Pixels:
    """Panels and banners, with what is written on them: perfectly even colours that tissue does not have."""
    short_of_red = cv2.subtract(brightness, red)
    # Compression mottles a vivid blue or green, which may therefore be less even.
    even = cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, _NEIGHBOURS) <= cv2.max(short_of_red // 16, 2)
    unlike_tissue = (red <= cv2.add(darkest, 4)) | (short_of_red > 40)
    if _corners(darkest)[1] < 235:
        unlike_tissue &= darkest < 235  # Unless the margins are white, white is overexposed tissue.
    panels = cv2.morphologyEx((even & unlike_tissue).view(np.uint8) & lit, cv2.MORPH_OPEN, _NEIGHBOURS)
    if not cv2.countNonZero(panels):
        return panels
    return cv2.dilate(panels, _WIDER_THAN_WORDS) & unlike_tissue.view(np.uint8)


def view_around(area: Pixels, shape: tuple[int, int]) -> FieldOfView | None:
    """The smallest convex, symmetric outline around `area`: symmetry restores corners that lie in shadow."""
    if cv2.countNonZero(area) < _SMALLEST_VIEW * area.size:
        return None
    patches, _ = cv2.findContours(area, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cells = cv2.convexHull(np.concatenate(patches))[:, 0].astype(np.float32) + 0.5
    centre = (cells.min(axis=0) + cells.max(axis=0)) / 2
    reach = np.abs(cells - centre) + 0.5
    mirrored = np.concatenate([centre + reach * signs for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1))])
    outline = cv2.convexHull(mirrored.astype(np.float32))[:, 0] * (shape[1], shape[0]) / area.shape[::-1]
    return FieldOfView(shape, outline.astype(np.float32))
