"""Telling a new view from one at which the capsule lingers."""

import cv2
import numpy as np

from mucosa.core.frame import Frame
from mucosa.core.view import Box, FieldOfView

_CELLS, _SAMPLES_A_CELL = 16, 5
_MARGIN = 0.15
"""Leaves out the corners and the rim, which are alike in all frames."""
_BLACK_LEVEL = 32
"""Added before the logarithm, so that noise in the dark is not magnified."""
_EXPOSURE_DRIFT = 0.15
_LEAST_CONTRAST = 0.01
_NEW_FROM = 0.9
"""A change, over the contrast. Noise gives 0.1, a shift by 4% of the width 0.7, another place 1.4 to 6."""


class Sketch:
    """A frame's coarse pattern of light and colour."""

    def __init__(self, frame: Frame, view: FieldOfView) -> None:
        x, y, width, height = view.box
        across, down = int(width * _MARGIN), int(height * _MARGIN)
        middle = Box(x + across, y + down, width - 2 * across, height - 2 * down)
        samples = frame.resized(middle, (_CELLS * _SAMPLES_A_CELL,) * 2)
        cells = cv2.resize(samples, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        self._levels = np.log(cells + np.float32(_BLACK_LEVEL))
        self._mean = float(self._levels.mean())
        self._contrast = cv2.norm(self._levels, cv2.blur(self._levels, (7, 7)), cv2.NORM_L1) / cells.size

    def shows_same_view(self, other: "Sketch") -> bool:
        """The change is held against the contrast, as two smooth walls differ less than one foam shaken."""
        drift = max(-_EXPOSURE_DRIFT, min(self._mean - other._mean, _EXPOSURE_DRIFT))
        change = cv2.norm(self._levels, other._levels + drift, cv2.NORM_L1) / self._levels.size
        return change < _NEW_FROM * (min(self._contrast, other._contrast) + _LEAST_CONTRAST)


class Lingering:
    """Each frame is held against the first of its view, so that a slow drift adds up to a new view."""

    def __init__(self) -> None:
        self._first: Sketch | None = None

    def repeats(self, sketch: Sketch) -> bool:
        if self._first and self._first.shows_same_view(sketch):
            return True
        self._first = sketch
        return False
