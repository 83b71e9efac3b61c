"""Finding the endoscope's picture within a monitor frame's borders, text and insets."""

import math

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import Box, FieldOfView
from mucosa.media.view.patches import group_patches, symmetric_view, views_in
from mucosa.media.view.tissue import BRIGHT, DIM, SMALLEST_VIEW, tissue_of

_EVERY_S = 0.2
_SETTLING_FRAMES = 8
_MEMORY_S = 10.0
"""A layout that is gone is forgotten after this much lit video."""
_USUAL_RATE = 25


def find_view(rgb: Pixels) -> FieldOfView:
    """The field of view of one picture; the whole picture if none stands out, as in a black frame."""
    frame = Frame(rgb)
    return views_in(tissue_of(frame), frame.shape) or FieldOfView.whole(frame.shape)


class ViewTracker:
    """The field of view of a video. It remembers where light has been, so dark frames do not shrink it."""

    def __init__(self) -> None:
        self._source = ""
        self._start((0, 0))

    view_of = staticmethod(find_view)

    def follow(self, frame: Frame) -> FieldOfView | None:
        """None for a still, which has a view of its own."""
        return None if frame.time_s is None else self.update(frame)

    def _start(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._frames = self._lit_frames = 0
        self._looked_s, self._lit_s = -math.inf, 0.0
        self._last_lit: dict[int, np.ndarray] = {}
        """When each cell was last at least DIM, and last BRIGHT."""
        self._view = FieldOfView.whole(shape)

    def update(self, picture: Frame | Pixels) -> FieldOfView:
        frame = picture if isinstance(picture, Frame) else Frame(picture)
        if (frame.shape, frame.source) != (self._shape, self._source):
            self._source = frame.source
            self._start(frame.shape)
        now = self._frames / _USUAL_RATE if frame.time_s is None else frame.time_s
        self._frames += 1
        elapsed = abs(now - self._looked_s)
        if self._lit_frames < _SETTLING_FRAMES or elapsed >= _EVERY_S:
            self._looked_s = now
            # A blue screen is lit, but is nothing to remember.
            self._observe(tissue_of(frame, or_any_light=False), min(elapsed, 1))
        return self._view

    def _observe(self, tissue: Pixels, elapsed: float) -> None:
        if cv2.countNonZero(tissue) < SMALLEST_VIEW * tissue.size:
            return
        self._lit_frames += 1
        self._lit_s += elapsed
        remembered = np.zeros_like(tissue)
        for level in (DIM, BRIGHT):
            last_lit = self._last_lit.setdefault(level, np.full(tissue.shape, -np.inf, np.float32))
            last_lit[tissue >= level] = self._lit_s
            remembered += last_lit > self._lit_s - _MEMORY_S
        view = views_in(remembered, self._shape)
        if view and not _is_same(view, self._view):
            self._view = view  # An unchanged view keeps its object, and with it its cached mask.


def _is_same(view: FieldOfView, other: FieldOfView) -> bool:
    return len(view.parts) == len(other.parts) and np.array_equal(view.outline, other.outline)


def lit_area(frame: Frame) -> Pixels:
    """The tissue of the largest view on the grid, as 0 and 1."""
    tissue = tissue_of(frame)
    area = np.zeros_like(tissue)
    for patches in group_patches(tissue)[:1]:
        cv2.drawContours(area, patches, -1, 1, cv2.FILLED)
    return area


def view_around(area: Pixels, shape: tuple[int, int]) -> FieldOfView | None:
    """The smallest convex, symmetric outline around `area`."""
    if cv2.countNonZero(area) < SMALLEST_VIEW * area.size:
        return None
    patches, _ = cv2.findContours(area, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(patches))
    return symmetric_view(hull, Box(*cv2.boundingRect(hull)), area.shape, shape)
