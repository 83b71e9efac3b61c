"""A capsule's field of view: fixed by its optics, so a dark lumen at the edge must not shrink it.

A view is trusted where its rim shows: a step from lit tissue to the black border. A frame whose rim is
in shadow takes the view that the rest of its study showed.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import Box, FieldOfView
from mucosa.media.sources import Source
from mucosa.media.view.monitor import lit_area, view_around
from mucosa.media.view.rim import Rim

_CLEAR_RIM = 0.25
_MOST_SPILL = 0.1
_SMALLEST_SIDE = 0.55
_LEAST_RADIUS = 256 / 576
"""Where nothing shows, assume the largest disc that leaves out a PillCam export's text."""
_LARGER_THAN_TEXT = 0.03
_SAME_VIEW = 0.96
_PROBES = 32
_SETTLED_AFTER = 7
_GLANCE_SIDE = 128
_VIDEO_PROBE_STEP = 5
_VIDEO_PROBE_LIMIT = 2000


def find_capsule_view(rgb: Pixels) -> FieldOfView:
    """The field of view of a capsule frame, from that frame alone."""
    return StudyViews().view_of(rgb)


class StudyViews:
    """The views in one study: usually one, but a folder may mix sizes and devices.

    `observe` some frames first. After that `view_of` changes nothing, so threads may share it.
    """

    def __init__(self) -> None:
        self.clear_frames = 0
        self._is_learning = False
        self._layouts: dict[tuple[int, int], list[_Layout]] = defaultdict(list)
        self._dim_light: dict[tuple[int, int], Pixels] = {}

    @classmethod
    def pooled(cls, sources: Sequence[Source]) -> "StudyViews":
        """From frames all along a study, so that a frame scores alike wherever the reading begins."""
        views = cls()
        for source in sources[:: math.ceil(len(sources) / _PROBES) or 1]:
            enough = views.clear_frames + _PROBES // 2
            with suppress(InputError):  # Reading the frames meets the same fault, and names it.
                if not source.is_video and views._is_settled(source.still(_GLANCE_SIDE)):
                    continue
                for frame in islice(source.frames(), 0, _VIDEO_PROBE_LIMIT, _VIDEO_PROBE_STEP):
                    views.observe(frame.rgb)
                    if views.clear_frames >= enough:
                        break
        views._is_learning = not sources
        return views

    def follow(self, frame: Frame) -> FieldOfView | None:
        """Frames that could not be probed beforehand teach the view as they come."""
        if not self._is_learning or frame.time_s is None:
            return self._known_view(frame.coarse, frame.shape, _CLEAR_RIM)
        self.observe(frame.rgb)
        self._is_learning = self.clear_frames < _PROBES // 2
        return self.view_of(frame.rgb)

    def observe(self, rgb: Pixels) -> None:
        shape, lit = (rgb.shape[0], rgb.shape[1]), _lit_tissue(rgb)
        rim = _clear_rim(rgb, lit)
        if rim is None:
            self._dim_light[shape] = lit | self._dim_light.get(shape, lit)
            return
        self.clear_frames += 1
        layouts = self._layouts[shape]
        same = next((layout for layout in layouts if _overlap(layout.rim.view, rim.view) >= _SAME_VIEW), None)
        if same:
            same.add(rim)
        else:
            layouts.append(_Layout([rim], rim))
        layouts.sort(key=lambda layout: -len(layout.seen))

    def view_of(self, rgb: Pixels) -> FieldOfView:
        shape = (rgb.shape[0], rgb.shape[1])
        if view := self._known_view(rgb, shape, _CLEAR_RIM):
            return view
        lit = _lit_tissue(rgb)
        if rim := _clear_rim(rgb, lit):
            return rim.view
        return self._known_view(rgb, shape, 0) or _guess(lit | self._dim_light.get(shape, lit), shape)

    def _is_settled(self, frame: Frame) -> bool:
        """Whether it shows a view that enough frames have outlined already."""
        view, layouts = self._known_view(frame.coarse, frame.shape, _CLEAR_RIM), self._layouts[frame.shape]
        return any(each.rim.view is view and len(each.seen) >= _SETTLED_AFTER for each in layouts)

    def _known_view(self, rgb: Pixels, shape: tuple[int, int], least_shown: float) -> FieldOfView | None:
        for layout in self._layouts.get(shape, ()):
            shown, spill = layout.rim.look(rgb)
            if spill <= _MOST_SPILL and shown >= least_shown:
                return layout.rim.view
        return None


@dataclass
class _Layout:
    """One device's view, as several frames showed it. The one of middle size stands for them all."""

    seen: list[Rim]
    rim: Rim

    def add(self, rim: Rim) -> None:
        self.seen = sorted([*self.seen, rim], key=lambda each: cv2.contourArea(each.view.outline))
        self.rim = self.seen[len(self.seen) // 2]


def _lit_tissue(rgb: Pixels) -> Pixels:
    lit = lit_area(Frame(rgb))
    return lit if cv2.countNonZero(lit) >= _LARGER_THAN_TEXT * lit.size else np.zeros_like(lit)


def _clear_rim(rgb: Pixels, lit: Pixels) -> Rim | None:
    """The view that this frame shows beyond doubt, if it does."""
    shape = (rgb.shape[0], rgb.shape[1])
    centred, shown = _rim_shown(view_around(_mirrored(lit), shape), rgb)
    if shown < 0.8:
        # Off centre, as under a banner or in a screen recording. Only a whole, square view is believed.
        shifted, shown_shifted = _rim_shown(view_around(lit, shape), rgb)
        if shifted and shown_shifted >= 0.8 and _is_square(shifted.view.box):
            return shifted.tightened(rgb)
    return centred.tightened(rgb) if centred and shown >= _CLEAR_RIM else None


def _rim_shown(view: FieldOfView | None, rgb: Pixels) -> tuple[Rim | None, float]:
    if view is None or min(view.box.width, view.box.height) < _SMALLEST_SIDE * min(view.shape):
        return None, 0.0
    rim = Rim(view)
    return rim, rim.look(rgb)[0]


def _guess(lit: Pixels, shape: tuple[int, int]) -> FieldOfView:
    """All that was ever lit, and no less than a disc."""
    y, x = np.indices(lit.shape) + 0.5 - np.reshape(lit.shape, (2, 1, 1)) / 2
    disc = np.hypot(x, y) <= _LEAST_RADIUS * min(lit.shape) - 0.5
    return view_around(_mirrored(lit) | disc, shape) or FieldOfView.whole(shape)


def _mirrored(lit: Pixels) -> Pixels:
    """A lens is centred and round: where one side is lit, the view reaches as far on every side."""
    lit = lit | lit[::-1]
    lit = lit | lit[:, ::-1]
    return lit | lit.T if lit.shape[0] == lit.shape[1] else lit


def _is_square(box: Box) -> bool:
    return abs(box.width - box.height) <= 0.06 * box.width


def _overlap(first: FieldOfView, second: FieldOfView) -> float:
    height, width = first.shape
    a, b = (view.mask_of(Box(0, 0, width, height), (128, 128)) for view in (first, second))
    return cv2.countNonZero(a & b) / cv2.countNonZero(a | b)
