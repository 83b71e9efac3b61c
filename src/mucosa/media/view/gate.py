"""The gate that every written picture passes. It keeps mucosa inside the body and blanks all else."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import IGNORE
from mucosa.core.view import Box, FieldOfView
from mucosa.media.view.monitor import find_view
from mucosa.media.view.networks import WHOLE_FRAME_SIZE, read_layout
from mucosa.media.view.scene import look_at
from mucosa.media.view.text import find_text

_DOUBTED, _SURELY_THE_VIEW = 3.0, 4.5
"""In log-odds."""
_BLACK = 24
_RIM = 8
_LARGEST_INSET = 0.2
"""A share of the view. What is larger is a border, and may be hollow."""
_STEP, _RUN = 16, 15


@dataclass(frozen=True, eq=False)
class Gated:
    """What may be written of one frame."""

    frame: Frame
    view: FieldOfView
    kept: Pixels
    """1 on the pixels that may be shown and 0 elsewhere, at the frame's size."""

    @cached_property
    def rgb(self) -> Pixels:
        return self.blank(self.frame.rgb)

    def blank(self, picture: Pixels, box: Box | None = None) -> Pixels:
        """A gated copy of a picture, at any size, that was made from the frame or from `box` of it."""
        return cv2.copyTo(picture, self._kept_at(picture, box))

    def counted(self, mask: Pixels) -> Pixels:
        """A class mask in which what was blanked of the view, or of a class, is marked as not counted."""
        hidden = (self.kept == 0) & ((self.view.mask > 0) | (mask > 0))
        return np.where(hidden, np.uint8(IGNORE), mask)

    def _kept_at(self, picture: Pixels, box: Box | None) -> Pixels:
        kept = self.kept[box.slices] if box else self.kept
        if kept.shape == picture.shape[:2]:
            return kept
        return cv2.resize(kept, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


_known: WeakKeyDictionary[Frame, tuple[FieldOfView, Pixels]] = WeakKeyDictionary()
"""One frame is often written several times: as an overlay, a thumbnail and an annotation's picture."""


def gate(picture: Frame | Pixels, view: FieldOfView | None = None) -> Gated:
    """Any thread may call it, at any time: it goes by the picture alone. Pass its `view` if that is known."""
    frame = picture if isinstance(picture, Frame) else Frame(picture)
    known = _known.get(frame)
    if known is None or view not in (None, known[0]):
        view = view or find_view(frame.rgb)
        known = _known[frame] = view, mucosa_in(frame, view)
    return Gated(frame, *known)


def mucosa_in(frame: Frame, view: FieldOfView) -> Pixels:
    """1 on the views that lie inside the body, less the insets and text over them, and 0 elsewhere."""
    kept = np.zeros(frame.shape, np.uint8)
    inside = [part for part in view.parts or [view] if look_at(frame, part).is_mucosa()]
    for part in inside:
        kept |= part.mask
    if cv2.countNonZero(kept):
        _blank_graphics(kept, frame)
    if cv2.countNonZero(kept):
        for box in find_text(frame, Box(*cv2.boundingRect(kept))):
            kept[box.slices] = 0
    return kept


def _blank_graphics(kept: Pixels, frame: Frame) -> None:
    """Insets and banners over the view, and any border that was taken for a part of it."""
    box = Box(*cv2.boundingRect(kept))
    size = WHOLE_FRAME_SIZE[0] - 2 * _RIM, WHOLE_FRAME_SIZE[1] - 2 * _RIM
    rgb = frame.resized(box, size, smooth=True)
    # The network expects a border: without one it doubts the corners of a view that fills the frame.
    rimmed = cv2.copyMakeBorder(rgb, _RIM, _RIM, _RIM, _RIM, cv2.BORDER_CONSTANT)
    odds = cv2.resize(read_layout(rimmed).view, WHOLE_FRAME_SIZE)[_RIM:-_RIM, _RIM:-_RIM]
    within = cv2.resize(kept[box.slices], size, interpolation=cv2.INTER_NEAREST_EXACT)
    # Shadow looks like a black border, and hides nothing.
    is_lit = cv2.inRange(rgb, (0, 0, 0), (_BLACK,) * 3) == 0
    foreign = within & (odds < _DOUBTED) & is_lit
    # The network's edge is coarser than the view's, so the slivers between the two do not count.
    foreign = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8), borderValue=0)
    if cv2.countNonZero(foreign):
        foreign = cv2.dilate(foreign, np.ones((15, 15), np.uint8)) & (odds < _SURELY_THE_VIEW)
        foreign = cv2.dilate(foreign, np.ones((3, 3), np.uint8))
        away_from_black = cv2.erode(within & is_lit, np.ones((5, 5), np.uint8), borderValue=0)
        _square_off_insets(foreign, _straight_edges(rgb) & away_from_black, odds)
        kept[box.slices] &= cv2.resize(1 - foreign, box[2:], interpolation=cv2.INTER_NEAREST_EXACT)


def _square_off_insets(foreign: Pixels, edges: Pixels, odds: NDArray[np.float32]) -> None:
    """An inset is a rectangle, though skin in it may pass for mucosa. Without a straight edge it is none."""
    for patch in cv2.findContours(foreign, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        box = Box(*cv2.boundingRect(patch))
        area = foreign[box.slices]
        if area.size >= _LARGEST_INSET * foreign.size:
            area &= odds[box.slices] < 0
        elif edges[box.grown(3, edges.shape).slices].any():
            area[:] = 1
        else:
            cv2.drawContours(foreign, [patch], -1, 0, cv2.FILLED)


def _straight_edges(rgb: Pixels) -> Pixels:
    """Sharp steps that run exactly across or down, as none does on mucosa."""
    edges = np.zeros(rgb.shape[:2], np.uint8)
    for step, run in (((1, 2), (_RUN, 1)), ((2, 1), (1, _RUN))):
        steps, slopes = (
            cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones(reach, np.uint8)).max(axis=2)
            for reach in (step, 4 * np.array(step) - 3)
        )
        edges |= cv2.erode((steps > cv2.max(slopes // 2, _STEP)).view(np.uint8), np.ones(run, np.uint8))
    return edges
