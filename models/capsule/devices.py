"""A frame as another maker's capsule might show it.

PillCam's pictures are sharpened and fall off into black at a round rim. Olympus's are soft, bright, and
evenly lit out to an octagon. A network that saw each look only with its own patients would judge by it.
"""

import cv2
import numpy as np
from frames import SIZE, Labelled
from numpy.random import Generator

from mucosa.core.labels import IGNORE

_Y, _X = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j].astype(np.float32)
_RADIUS = np.hypot(_X, _Y)


def as_another_device(frame: Labelled, rng: Generator) -> Labelled:
    rgb, mask = frame[0].astype(np.float32) / 255, frame[1]
    is_bright = np.median(rgb[mask != IGNORE, 0]) > rng.uniform(0.5, 0.7)
    towards = rng.uniform(0.3, 1) * (-1 if is_bright else 1)
    rgb = _refocused(rgb, -towards + rng.uniform(-0.4, 0.4), rng)
    rgb = rgb.clip(0, 1) ** np.exp(-0.2 * towards) * (1 + towards * (0.2 * _RADIUS**2))[..., None]
    grey = rgb.mean(axis=2, keepdims=True)
    rgb = (grey + (rgb - grey) * rng.uniform(0.75, 1.2)) * rng.uniform(0.94, 1.06, 3)
    outside = (mask == IGNORE) | _beyond_rim(rng)
    rgb[outside] = 0
    return (255 * rgb).clip(0, 255).astype(np.uint8), np.where(outside, IGNORE, mask).astype(np.uint8)


def _refocused(rgb: np.ndarray, sharpness: float, rng: Generator) -> np.ndarray:
    """Softer below 0, sharper above."""
    detail = rgb - cv2.GaussianBlur(rgb, (0, 0), rng.uniform(1, 2.2))
    return rgb + detail * (1.5 * sharpness if sharpness > 0 else max(sharpness, -1))


def _beyond_rim(rng: Generator) -> np.ndarray:
    if rng.random() < 0.7:
        return rng.uniform(1, 1.15) < _RADIUS
    return np.abs(_X) + np.abs(_Y) > rng.uniform(1.35, 1.6)
