"""Noticing that text may have appeared in a video, for far less than it costs to look for text.

Mucosa and its glints never hold quite still. Letters have sharp edges that do.
"""

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels, size_within
from mucosa.core.view import Box
from mucosa.media.video.yuv import YuvFrame, planes_of

_SIDE = 384
_EDGE, _FLICKER = 28, 5
"""In grey levels: the least step between neighbours, and the most change from one glance to the next."""
_BLOCK = 16
_LEAST_EDGES = 10
_CONTEXT_BLOCKS = 2


class PopUps:
    """Watches the pixels that were `kept` of a frame whose text has been found."""

    def __init__(self, frame: Frame, kept: Pixels) -> None:
        self._area = Box(*cv2.boundingRect(kept)).grown(1, frame.shape)
        width, height = size_within(self._area.width, self._area.height, _SIDE)
        self._blocks = max(1, width // _BLOCK), max(1, height // _BLOCK)
        self._size = _BLOCK * self._blocks[0], _BLOCK * self._blocks[1]
        self._grey = self._glance(frame)
        inside = cv2.erode(self._sampled(kept), np.ones((3, 3), np.uint8))
        self._unseen = inside * np.uint8(255) & ~_edges(self._grey)

    def look(self, frame: Frame) -> Box | None:
        """Where edges that are new have held still since the last call."""
        before, self._grey = self._grey, self._glance(frame)
        steady = cv2.inRange(cv2.absdiff(before, self._grey), 0, _FLICKER)
        new = _edges(self._grey) & steady & self._unseen
        density = cv2.resize(new, self._blocks, interpolation=cv2.INTER_AREA)
        busy = (density >= 255 * _LEAST_EDGES / _BLOCK**2).view(np.uint8)
        if not cv2.countNonZero(busy):
            return None
        blocks = np.array(Box(*cv2.boundingRect(busy)).grown(_CONTEXT_BLOCKS, busy.shape))
        looked_at = Box(*(blocks * _BLOCK).tolist()).slices
        self._unseen[looked_at] &= ~_edges(self._grey[looked_at])
        x, y, width, height = (
            (blocks * np.tile(np.divide(self._area[2:], self._blocks), 2)).astype(int).tolist()
        )
        return Box(self._area.x + x, self._area.y + y, width, height)

    def _glance(self, frame: Frame) -> Pixels:
        if isinstance(frame, YuvFrame):
            return self._sampled(planes_of(frame.picture)[0])
        return cv2.cvtColor(self._sampled(frame.rgb), cv2.COLOR_RGB2GRAY)

    def _sampled(self, picture: Pixels) -> Pixels:
        """Not averaged, so that thin strokes keep their contrast."""
        return cv2.resize(picture[self._area.slices], self._size, interpolation=cv2.INTER_NEAREST)


def _edges(grey: Pixels) -> Pixels:
    steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((1, 2), np.uint8))
    return cv2.threshold(steps, _EDGE, 255, cv2.THRESH_BINARY)[1]
