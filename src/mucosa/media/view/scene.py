"""What a view shows: mucosa, clearly or not, or something outside the body."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import Box, FieldOfView
from mucosa.media.view.networks import WHOLE_FRAME_SIZE, read_layout

Scene = Literal["clear", "blurred", "wall", "dark", "outside"]
"""From the best to the worst. "wall" is the lens against the mucosa."""

_SIDE = 96
_LIT, _VISIBLE = 40, 12
_LEAST_LIT_SHARE, _LEAST_VISIBLE_SHARE = 0.1, 0.03
# In log-odds. A polyp beside blur or water must still count, so a frame is slow to be called unclear.
_OUTSIDE, _STILL_OUTSIDE = -0.5, -1.5
_BEYOND_DOUBT = 3.0
_UNCLEAR = 0.0

_EVERY_S, _EVERY_S_OUTSIDE = 0.25, 0.1
_GLANCE = (16, 16)
_CHANGE = 26
"""The mean difference in grey levels from the last frame that was looked at, beyond which this one is."""


@dataclass(frozen=True)
class Look:
    """What the network made of one view in one frame."""

    outside_odds: float
    quality: Scene
    lit_share: float
    visible_share: float

    def is_mucosa(self, was_outside: bool = False) -> bool:
        """Whether it is known to be. In the pitch dark nothing is."""
        limit = _STILL_OUTSIDE if was_outside else _OUTSIDE
        return self.visible_share >= _LEAST_VISIBLE_SHARE and self.outside_odds < limit

    def scene(self, was_outside: bool = False) -> Scene:
        if self.lit_share <= _LEAST_LIT_SHARE:
            return "dark"
        return self.quality if self.is_mucosa(was_outside) else "outside"


_looks: WeakKeyDictionary[Frame, dict[Box, Look]] = WeakKeyDictionary()
"""The tracker and the gate ask about the same frames."""


def look_at(frame: Frame, view: FieldOfView) -> Look:
    known = _looks.setdefault(frame, {})
    if view.box not in known:
        rgb = frame.resized(view.box, (_SIDE, _SIDE), smooth=True)
        _, outside, (clear, blurred, wall) = read_layout(rgb)
        if abs(outside) < _BEYOND_DOUBT:
            closer = frame.resized(view.box, WHOLE_FRAME_SIZE, smooth=True)
            outside = (outside + read_layout(cv2.flip(closer, 1)).outside) / 2
        is_clear = np.logaddexp(blurred, wall) - clear < _UNCLEAR
        quality: Scene = "clear" if is_clear else "blurred" if blurred > wall else "wall"
        known[view.box] = Look(outside, quality, _share_above(rgb, _LIT), _share_above(rgb, _VISIBLE))
    return known[view.box]


class SceneTracker:
    """The scenes of one video. The network looks a few times a second, and at once when the picture jumps."""

    def __init__(self) -> None:
        self.scene: Scene = "clear"
        """Of several views, the best one's."""
        self.is_mucosa = True
        self.has_looked = False
        """At the latest frame itself."""
        self._time_s = math.nan
        self._glance = np.zeros((*_GLANCE, 3), np.uint8)

    def update(self, frame: Frame, view: FieldOfView, time_s: float, must_look: bool = False) -> None:
        glance = frame.resized(view.box, _GLANCE)
        period_s = _EVERY_S if self.is_mucosa else _EVERY_S_OUTSIDE
        # Looks keep to a grid of times, so that the tracker and the gate share them.
        is_due = (time_s + 1e-3) // period_s != (self._time_s + 1e-3) // period_s
        has_jumped = cv2.norm(glance, self._glance, cv2.NORM_L1) > _CHANGE * glance.size
        self.has_looked = must_look or is_due or has_jumped
        if self.has_looked:
            looks, was_outside = [look_at(frame, part) for part in view.parts or [view]], not self.is_mucosa
            self.scene = min((look.scene(was_outside) for look in looks), key=get_args(Scene).index)
            self.is_mucosa = any(look.is_mucosa(was_outside) for look in looks)
            self._time_s, self._glance = time_s, glance


def _share_above(rgb: Pixels, level: int) -> float:
    """In the middle: borders, and the text that runs over a view's corners, are lit in every frame."""
    return 1 - cv2.mean(cv2.inRange(rgb, (0, 0, 0), (level - 1,) * 3), _middle())[0] / 255


@cache
def _middle() -> Pixels:
    return cv2.circle(np.zeros((_SIDE, _SIDE), np.uint8), (_SIDE // 2,) * 2, round(0.44 * _SIDE), 1, -1)
