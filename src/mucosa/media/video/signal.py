"""Knowing the picture that a recorder makes up while it has no signal."""

import numpy as np

from mucosa.core.frame import Frame
from mucosa.core.view import Box

_SIDE = 32
_FLAT_LEVELS, _FLAT_SHARE = 3, 0.9
_BLACK = 60


def shows_no_signal(frame: Frame) -> bool:
    """Plain blue or green, or bars, from edge to edge, but for a few words. Black may be a light off."""
    small = frame.resized(Box(0, 0, *frame.shape[::-1]), (_SIDE, _SIDE))
    row = small[_SIDE // 8]
    lacks_red = (row[:, 0] < _BLACK) & (row.max(axis=1) > _BLACK)  # So it is no wall contact.
    if lacks_red.mean() < 0.25:
        return False
    return bool((np.abs(small.astype(int) - row).max(axis=2) <= _FLAT_LEVELS).mean() >= _FLAT_SHARE)
