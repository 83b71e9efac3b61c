"""A quick look at a frame: whether it shows mucosa clearly, and how the camera has moved."""

from functools import cache, cached_property
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import FieldOfView

Fault = Literal["dark", "blurred", "outside"]

_SIDE = 128
_MOTION_SIDE = 64
_LIT = 40

# Set at the extremes of the training images: to hide a real frame costs more than to pass a bad one.
MIN_LIT_SHARE = 0.1
MIN_SHARPNESS = 0.1
MAX_GREY_SHARE = 0.6
MAX_CLUTTER = 0.6
MAX_CLUTTER_IF_NOT_RED = 0.4
MIN_DETAIL_IF_BLUE = 0.07


class Scene:
    """The field of view as a thumbnail, so that each check costs the same at any resolution."""

    def __init__(self, frame: Frame, view: FieldOfView) -> None:
        self._box = view.box
        self._rgb = frame.resized(view.box, (_SIDE, _SIDE), smooth=True)
        self._grey = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2GRAY)
        # The view's edge, and text that runs over its corners, are sharp in every frame: they must not count.
        self._inside = (view.mask_of(view.box, (_SIDE, _SIDE)) & _middle()) > 0

    @cached_property
    def fault(self) -> Fault | None:
        """Why nothing in this frame can be trusted, or None for a usable frame."""
        hsv = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2HSV)
        hue, saturation, value = (plane[self._inside] for plane in cv2.split(hsv))
        lit = value >= _LIT
        if not lit.size or lit.mean() < MIN_LIT_SHARE:
            return "dark"
        if self._looks_like_a_room(hue[lit], saturation[lit], value[lit]):
            return "outside"
        return "blurred" if self.sharpness < MIN_SHARPNESS else None

    @cached_property
    def sharpness(self) -> float:
        """The strength of the sharpest edges, relative to the brightness."""
        return self._edge_strength(0.995)

    @property
    def detail(self) -> float:
        """The strength of ordinary texture, which a few glints do not raise."""
        return self._edge_strength(0.8)

    def _looks_like_a_room(self, hue: Pixels, saturation: Pixels, value: Pixels) -> bool:
        """Grey, a plain drape, or clutter. Hue alone cannot tell: NBI and dyes turn mucosa green or blue."""
        is_grey = saturation < 30
        if np.mean(is_grey & (value < 245)) > MAX_GREY_SHARE:
            return True
        is_drape_colour = np.mean((hue >= 60) & (hue <= 130) & (saturation > 80)) > 0.6
        if is_drape_colour and self.detail < MIN_DETAIL_IF_BLUE:
            return True
        is_reddish = np.mean(~is_grey & ((hue <= 35) | (hue >= 140))) > 0.7
        return self.detail > (MAX_CLUTTER if is_reddish else MAX_CLUTTER_IF_NOT_RED)

    def _edge_strength(self, quantile: float) -> float:
        if not self._edges.size:
            return 0.0
        return float(self._edges[int(quantile * (self._edges.size - 1))]) / self._brightness

    @cached_property
    def _edges(self) -> NDArray[np.int16]:
        return np.sort(np.abs(cv2.Laplacian(self._grey, cv2.CV_16S)[self._inside]), kind="stable")

    @cached_property
    def _brightness(self) -> float:
        return max(cv2.mean(self._grey, self._inside.view(np.uint8))[0], _LIT)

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
def _middle() -> Pixels:
    return cv2.circle(
        np.zeros((_SIDE, _SIDE), np.uint8), (_SIDE // 2,) * 2, round(0.44 * _SIDE), 1, cv2.FILLED
    )


@cache
def _window() -> NDArray[np.float32]:
    """Fades out the view's edge, which never moves."""
    return cv2.createHanningWindow((_MOTION_SIDE, _MOTION_SIDE), cv2.CV_32F) ** 2
