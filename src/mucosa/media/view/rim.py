"""The rim of a field of view: the step from lit tissue to the black border."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.view import Box, FieldOfView, evenly_along

_SPOKES = 96
_MARGIN = 0.035
"""How far inside and outside the outline to look, as a share of the distance from its centre."""
_STEP = 14
_BLACK = 40


class Rim:
    """Spokes from a view's centre to its outline, along which a frame is probed."""

    def __init__(self, view: FieldOfView) -> None:
        self.view = view
        self._centre = (view.outline.min(axis=0) + view.outline.max(axis=0)) / 2
        self._spokes = evenly_along(view.outline, _SPOKES) - self._centre
        self._size = np.array(view.shape[::-1])
        inner, outer = self._at(np.array([1 - _MARGIN, 1 + _MARGIN]))
        bordered = ((outer >= 0) & (outer < self._size)).all(axis=1)
        self._has_border = bordered.sum() >= _SPOKES / 12
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * self._size
        self._probes = np.stack([inner[bordered], outer[bordered]]) if self._has_border else corners

    def look(self, rgb: Pixels) -> tuple[float, float]:
        """The share of the rim that shows in this frame, and the share that has light beyond it."""
        levels = self._brightness(rgb, self._probes)
        if not self._has_border:
            return float((levels > _BLACK).mean()), 0.0
        inner, outer = levels
        spills = outer > min(outer.min() + _STEP, _BLACK)
        return float(((inner >= outer + _STEP) & ~spills).mean()), float(spills.mean())

    def tightened(self, rgb: Pixels) -> "Rim":
        """Drawn in to where the light halves. A coarse outline takes in a ring of border, 3% of its area."""
        reaches = np.linspace(1 - _MARGIN, 1, 15)
        levels = self._brightness(rgb, self._at(reaches))
        lit = np.flatnonzero(levels[0] > _BLACK)
        if not self._has_border or not len(lit):
            return self
        edge = (reaches[:, None] * (levels > levels[0] / 2)).max(axis=0)
        reach = np.interp(np.arange(_SPOKES), lit, edge[lit], period=_SPOKES)
        points = (self._centre + self._spokes * reach[:, None]).round().astype(np.float32)
        # The box shrinks evenly, so that the network's crop does not vary with the light at one edge.
        x, y, width, height = self.view.box
        inset = int(min(*(points.min(axis=0) - (x, y)), *((x + width, y + height) - points.max(axis=0))))
        box = Box(x + inset, y + inset, width - 2 * inset, height - 2 * inset)
        return Rim(FieldOfView(self.view.shape, cv2.convexHull(points)[:, 0], box))

    def _at(self, reaches: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._centre + reaches[:, None, None] * self._spokes

    def _brightness(self, rgb: Pixels, points: NDArray[np.float64]) -> NDArray[np.int16]:
        """`rgb` may be a smaller copy of the frame."""
        pixels = (np.clip(points, 0, self._size - 1) * (rgb.shape[1::-1] / self._size)).astype(np.intp)
        return rgb[pixels[..., 1], pixels[..., 0]].max(axis=-1).astype(np.int16)
