"""What a lesion looks like, as a vector: the dot product of two is near 1 for the same lesion."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.engine import Engine
from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import Box

Look = NDArray[np.float32]

NETWORK = Path(__file__).with_name("appearance.onnx")
"""Made by `models/appearance/build.py`."""
SIDE = 96
_CONTEXT = 1.5
_LEAST_TEXTURED = 0.4
"""The share of pixels unlike a neighbour. A glare or an even patch has less, and could be anything."""


def close_up(frame: Frame, box: Box, context: float = _CONTEXT) -> Pixels:
    """A square around `box`, moved to lie within the frame."""
    height, width = frame.shape
    side = min(width, height, max(SIDE // 3, round(context * max(box.width, box.height))))
    x = min(max(0, box.x + (box.width - side) // 2), width - side)
    y = min(max(0, box.y + (box.height - side) // 2), height - side)
    return frame.resized(Box(x, y, side, side), (SIDE, SIDE), smooth=side > 1.5 * SIDE)


def look_of(frame: Frame, box: Box) -> Look | None:
    """None where there is nothing to know it by."""
    picture = close_up(frame, box)
    middle = picture[SIDE // 3 : -SIDE // 3, SIDE // 3 : -SIDE // 3, 1]
    steps = cv2.morphologyEx(middle, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    if cv2.countNonZero(steps) < _LEAST_TEXTURED * steps.size:
        return None
    vector = _engine()(picture)
    return vector / np.linalg.norm(vector)


@cache
def _engine() -> Engine:
    return Engine(NETWORK, "cpu", 1)
