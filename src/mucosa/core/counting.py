"""Counting pixels, and shares of the counts."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mucosa.core.frame import Pixels

Floats = NDArray[np.float64]

_EXACT_IN_FLOAT32 = 2**24


def histogram(masks: list[Pixels], classes: int) -> NDArray[np.int64]:
    """How many pixels hold each combination of classes, with one axis a mask. 255 is not counted."""
    pixels = [mask.astype(np.uint8, copy=False).reshape(1, -1) for mask in masks]
    axes = len(masks)
    counts = np.zeros([classes] * axes, np.int64)
    # OpenCV is several times faster than `bincount`, but hands its counts back as floats.
    for start in range(0, masks[0].size, _EXACT_IN_FLOAT32):
        part = [row[:, start : start + _EXACT_IN_FLOAT32] for row in pixels]
        found = cv2.calcHist(part, list(range(axes)), None, [classes] * axes, [0, classes] * axes)
        counts += found.reshape(counts.shape).astype(np.int64)
    return counts


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, and NaN where `whole` is zero."""
    return np.divide(part, np.where(np.equal(whole, 0), np.nan, whole))
