"""A quick look at a frame: whether it shows mucosa clearly, and how the camera has moved."""

from functools import cache, cached_property
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.view import FieldOfView

Fault = Literal["dark", "blurred", "outside"]

_SIDE = 128
_MOTION_SIDE = 64
_LIT = 40
MIN_LIT_SHARE = 0.1
MIN_SHARPNESS = 0.04
MIN_TISSUE_SHARE = 0.1


class Scene:
    """The field of view as a thumbnail, so that each check costs the same at any resolution."""

    def __init__(self, rgb: Pixels, view: FieldOfView) -> None:
        self._box = view.box
        sampled = cv2.resize(rgb[view.box.slices], (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_LINEAR)
        self._rgb = cv2.resize(sampled, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        self._grey = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2GRAY)
        # The view's own edge is sharp in every frame, so it must not count.
        self._inside = (
            cv2.erode(view.mask_of(view.box, (_SIDE, _SIDE)), np.ones((9, 9), np.uint8), borderValue=0) > 0
        )

    @cached_property
    def fault(self) -> Fault | None:
        """Why nothing in this frame can be trusted, or None for a usable frame."""
        if self.lit_share < MIN_LIT_SHARE:
            return "dark"
        if self.tissue_share < MIN_TISSUE_SHARE:
            return "outside"
        return "blurred" if self.sharpness < MIN_SHARPNESS else None

    @cached_property
    def _hsv(self) -> Pixels:
        return cv2.cvtColor(self._rgb, cv2.COLOR_RGB2HSV)

    @cached_property
    def _lit(self) -> NDArray[np.bool_]:
        return self._inside & (self._hsv[..., 2] >= _LIT)

    @property
    def lit_share(self) -> float:
        return np.count_nonzero(self._lit) / max(1, np.count_nonzero(self._inside))

    @property
    def tissue_share(self) -> float:
        hue, saturation = self._hsv[..., 0], self._hsv[..., 1]
        warm = ((hue <= 35) | (hue >= 140)) & (saturation >= 30)
        return np.count_nonzero(warm & self._lit) / max(1, np.count_nonzero(self._lit))

    @cached_property
    def sharpness(self) -> float:
        """The strength of the finest edges, relative to the brightness."""
        detail = np.abs(cv2.Laplacian(self._grey, cv2.CV_16S)[self._inside])
        if not detail.size:
            return 0.0
        rank = detail.size - 1 - detail.size // 200
        return float(np.partition(detail, rank)[rank] / max(self._grey[self._inside].mean(), _LIT))

    def shift_from(self, earlier: "Scene") -> NDArray[np.float64]:
        """How far (x, y) the content has moved since `earlier`, in the picture's pixels; 0 where unclear."""
        shift, response = cv2.phaseCorrelate(earlier._texture, self._texture)
        scale = np.array([self._box.width, self._box.height]) / _MOTION_SIDE
        return np.array(shift) * scale if response > 0.2 else np.zeros(2)

    @cached_property
    def _texture(self) -> NDArray[np.float32]:
        small = cv2.resize(self._grey, (_MOTION_SIDE, _MOTION_SIDE), interpolation=cv2.INTER_AREA)
        return (small.astype(np.float32) - np.float32(small.mean())) * _window()


@cache
def _window() -> NDArray[np.float32]:
    """Fades out the view's edge, which never moves."""
    return cv2.createHanningWindow((_MOTION_SIDE, _MOTION_SIDE), cv2.CV_32F) ** 2
