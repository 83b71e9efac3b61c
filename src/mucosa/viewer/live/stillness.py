"""Whether the picture moves. Many capture cards repeat their last picture when the cable is pulled."""

from collections import deque

import cv2

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import FieldOfView
from mucosa.media.stills import shrink

STILL_AFTER_S = 1.0
_GRID = 32
_SHIMMER = 6
"""Compression makes even a frozen picture differ by this many levels."""
_WINDOW_FRAMES = 4
_STILL_AT, _MOVING_AT = 1, 3
"""Changes within that time. One alone is no movement: a key frame or a clock over the view makes it."""


class Stillness:
    def __init__(self) -> None:
        self.is_still = False
        self._reference: tuple[FieldOfView, Pixels] | None = None
        self._changes: deque[tuple[float, bool]] = deque()

    def update(self, frame: Frame, view: FieldOfView, at: float) -> None:
        changes = self._changes
        changes.append((at, self._has_changed(frame, view)))
        while len(changes) > _WINDOW_FRAMES and at - changes[1][0] >= STILL_AFTER_S:
            changes.popleft()
        count = sum(has_changed for _, has_changed in changes)
        if count >= _MOVING_AT:
            self.is_still = False
        elif count <= _STILL_AT and len(changes) >= _WINDOW_FRAMES and at - changes[0][0] >= STILL_AFTER_S:
            self.is_still = True

    def _has_changed(self, frame: Frame, view: FieldOfView) -> bool:
        """Only the view counts, as a clock in the border goes on ticking.

        It is the view of the last change: the one that is followed may settle while the picture stands still.
        """
        sample = None
        if self._reference and self._reference[0].shape == frame.shape:
            last_view, last = self._reference
            sample = _sample(frame, last_view)
            if cv2.norm(sample, last, cv2.NORM_INF) <= _SHIMMER:
                return False
            sample = sample if view is last_view else None
        self._reference = view, _sample(frame, view) if sample is None else sample
        return True


def _sample(frame: Frame, view: FieldOfView) -> Pixels:
    fine = (4 * _GRID, 4 * _GRID)
    return shrink(cv2.copyTo(frame.resized(view.box, fine), view.mask_of(view.box, fine)), _GRID)
