"""How the picture has moved between two frames, and how sharp each is."""

from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame
from mucosa.core.view import Box, FieldOfView

Plane = NDArray[np.float32]

_SIDE = 64
_ALIKE, _UNLIKE = 0.35, 0.7
"""Of the mismatch, which is 0 for the same patch and about 1 for unrelated ones."""
_NOISE = 2e-4
_UNBROKEN = 0.8
"""The share of the view's middle that holds from one frame to the next. Unrelated pictures reach 0.6."""


class Thumbnail:
    """The field of view, small and grey, so that the cost is the same at any resolution."""

    def __init__(self, frame: Frame, view: FieldOfView) -> None:
        self._box = view.box
        self._grey = cv2.cvtColor(frame.resized(view.box, (2 * _SIDE, 2 * _SIDE)), cv2.COLOR_RGB2GRAY)
        self._small = cv2.resize(self._grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        self._texture = (self._small - np.float32(self._small.mean())) * _window()

    @property
    def detail(self) -> float:
        """The strength of ordinary texture, which a few glints do not raise, relative to the brightness."""
        middle = self._grey[_SIDE // 3 : -_SIDE // 3, _SIDE // 3 : -_SIDE // 3]
        edges = np.minimum(np.abs(cv2.Laplacian(middle, cv2.CV_16S)), 32)
        return float(edges.mean() / max(middle.mean(), 40))

    def shift_from(self, earlier: "Thumbnail") -> Plane:
        """How far (x, y) the content has moved since `earlier`, in the picture's pixels; 0 where unclear."""
        return self._shift(earlier) * np.array([self._box.width / _SIDE, self._box.height / _SIDE], "f")

    def carry(self, plane: Plane, earlier: "Thumbnail") -> tuple[Plane, Plane]:
        """A map of `earlier` moved to where things are now, and how far it holds in each place, 0 to 1."""
        # Optical flow follows zoom and turn, but needs the camera's shift as a start.
        start = np.full((_SIDE, _SIDE, 2), -self._shift(earlier), np.float32)
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        flow.setFinestScale(0)
        origins = _cells() + flow.calc(self._small, earlier._small, start)

        def moved(values: Plane, border: int) -> Plane:
            return cv2.remap(
                cv2.resize(values, (_SIDE, _SIDE)), origins, None, cv2.INTER_LINEAR, None, border
            )

        now, then = self._shading, moved(earlier._shading, cv2.BORDER_CONSTANT)
        mismatch = _around(np.square(now - then)) / (_around(np.square(now) + np.square(then)) + _NOISE)
        return moved(plane, cv2.BORDER_REPLICATE), np.clip((_UNLIKE - mismatch) / (_UNLIKE - _ALIKE), 0, 1)

    def follows_on(self, earlier: "Thumbnail", points: Plane) -> bool:
        """Whether the view, and the part that the picture's `points` span, run on from `earlier`."""
        holds, margin = self.carry(self._shading, earlier)[1], _SIDE // 5
        cells = ((points - self._box[:2]) * _SIDE / self._box[2:]).clip(0, _SIDE - 1).astype(np.int32)
        parts = holds[margin:-margin, margin:-margin], holds[Box(*cv2.boundingRect(cells)).slices]
        return all(part.mean() >= _UNBROKEN for part in parts)

    @cached_property
    def _shading(self) -> Plane:
        """Relative to the light around it, which changes as the scope moves."""
        light = np.log(self._small.astype(np.float32) + 20)
        return np.clip(light - _around(light), -0.15, 0.15)  # Glints come and go.

    def _shift(self, earlier: "Thumbnail") -> Plane:
        shift, response = cv2.phaseCorrelate(earlier._texture, self._texture)
        return np.array(shift if response > 0.2 else (0, 0), np.float32)


def _around(plane: Plane) -> Plane:
    return cv2.blur(plane, (11, 11))


@cache
def _cells() -> Plane:
    return np.dstack([*np.indices((_SIDE, _SIDE), np.float32)[::-1]])


@cache
def _window() -> Plane:
    """Fades out the view's edge, which never moves."""
    return cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F) ** 2
