"""A quick look at a frame: whether it shows mucosa clearly."""

from functools import cache, cached_property
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import FieldOfView

Scene = Literal["clear", "dark", "blurred", "outside"]

_SIDE = 128
_LIT = 40

# Set at the extremes of the training images: to hide a real frame costs more than to pass a bad one.
MIN_LIT_SHARE = 0.1
MIN_SHARPNESS = 0.1
MAX_GREY_SHARE = 0.6
MAX_DETAIL = 0.6
MAX_DETAIL_IF_NOT_RED = 0.5
MAX_CONTOURS = 0.55
MAX_BLUE_SHARE = 0.6
MIN_DETAIL_IF_BLUE = 0.07


def scene_of(frame: Frame, view: FieldOfView) -> Scene:
    return _Thumbnail(frame, view).scene


class _Thumbnail:
    """The field of view as a thumbnail, so that each check costs the same at any resolution."""

    def __init__(self, frame: Frame, view: FieldOfView) -> None:
        self._rgb = frame.resized(view.box, (_SIDE, _SIDE), smooth=True)
        self._grey = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2GRAY)
        # The view's edge, and text that runs over its corners, are sharp in every frame: they must not count.
        self._inside = view.mask_of(view.box, (_SIDE, _SIDE)) & _middle()

    @cached_property
    def scene(self) -> Scene:
        lit = self._count((0, 0, _LIT), (255, 255, 255))
        if lit <= MIN_LIT_SHARE * cv2.countNonZero(self._inside):
            return "dark"
        if self._looks_like_a_room(lit):
            return "outside"
        return "blurred" if self.sharpness < MIN_SHARPNESS else "clear"

    @property
    def sharpness(self) -> float:
        """The strength of the sharpest edges, relative to the brightness."""
        return self._strength(self._edges, 0.995)

    @property
    def detail(self) -> float:
        """The strength of ordinary texture, which a few glints do not raise."""
        return self._strength(self._edges, 0.8)

    @property
    def contours(self) -> float:
        """The strength of steps between broad areas. Objects have them; mucosa has shading and glints."""
        steps = cv2.morphologyEx(cv2.medianBlur(self._grey, 5), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return self._strength(self._histogram(steps), 0.9)

    def _looks_like_a_room(self, lit: int) -> bool:
        """Grey, a plain drape, or objects. Hue alone cannot tell: NBI and dyes turn mucosa green or blue."""
        is_grey = self._count((0, 0, _LIT), (255, 29, 244)) > MAX_GREY_SHARE * lit
        is_blue = self._count((60, 81, _LIT), (130, 255, 255)) > MAX_BLUE_SHARE * lit
        is_red = self._count((36, 30, _LIT), (139, 255, 255)) < 0.3 * lit
        is_drape = is_blue and self.detail < MIN_DETAIL_IF_BLUE
        is_cluttered = self.detail > (MAX_DETAIL if is_red else MAX_DETAIL_IF_NOT_RED)
        return is_grey or is_drape or is_cluttered or self.contours > MAX_CONTOURS

    def _count(self, low: tuple[int, int, int], high: tuple[int, int, int]) -> int:
        """How many pixels lie within these bounds of hue, saturation and value."""
        return cv2.countNonZero(cv2.inRange(self._hsv, low, high) & self._inside)

    def _histogram(self, plane: Pixels) -> NDArray[np.float32]:
        """Cumulative, over the view."""
        return cv2.calcHist([plane], [0], self._inside, [256], [0, 256]).cumsum()

    def _strength(self, histogram: NDArray[np.float32], quantile: float) -> float:
        return int(histogram.searchsorted(quantile * histogram[-1])) / self._brightness

    @cached_property
    def _hsv(self) -> Pixels:
        return cv2.cvtColor(self._rgb, cv2.COLOR_RGB2HSV)

    @cached_property
    def _edges(self) -> NDArray[np.float32]:
        return self._histogram(cv2.convertScaleAbs(cv2.Laplacian(self._grey, cv2.CV_16S)))

    @cached_property
    def _brightness(self) -> float:
        return max(cv2.mean(self._grey, self._inside)[0], _LIT)


@cache
def _middle() -> Pixels:
    return cv2.circle(
        np.zeros((_SIDE, _SIDE), np.uint8), (_SIDE // 2,) * 2, round(0.44 * _SIDE), 1, cv2.FILLED
    )
