"""How the camera has moved between two frames, and how sharp each is."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame
from mucosa.core.view import FieldOfView

_SIDE = 64


class Thumbnail:
    """The field of view, small and grey, so that the cost is the same at any resolution."""

    def __init__(self, frame: Frame, view: FieldOfView) -> None:
        self._box = view.box
        self._grey = cv2.cvtColor(frame.resized(view.box, (2 * _SIDE, 2 * _SIDE)), cv2.COLOR_RGB2GRAY)
        small = cv2.resize(self._grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        self._texture = (small - small.mean()) * _window()

    @property
    def detail(self) -> float:
        """The strength of ordinary texture, which a few glints do not raise, relative to the brightness."""
        middle = self._grey[_SIDE // 3 : -_SIDE // 3, _SIDE // 3 : -_SIDE // 3]
        edges = np.minimum(np.abs(cv2.Laplacian(middle, cv2.CV_16S)), 32)
        return float(edges.mean() / max(middle.mean(), 40))

    def shift_from(self, earlier: "Thumbnail") -> NDArray[np.float32]:
        """How far (x, y) the content has moved since `earlier`, in the picture's pixels; 0 where unclear."""
        shift, response = cv2.phaseCorrelate(earlier._texture, self._texture)
        scale = np.array([self._box.width, self._box.height]) / _SIDE
        return (np.array(shift) * scale * (response > 0.2)).astype(np.float32)


@cache
def _window() -> NDArray[np.float32]:
    """Fades out the view's edge, which never moves."""
    return cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F) ** 2
