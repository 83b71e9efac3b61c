"""One region followed from frame to frame, with a steadied outline."""

import math

import numpy as np
from numpy.typing import NDArray

from mucosa.core.segmentation import Region
from mucosa.polyps.finding import Finding

Points = NDArray[np.float32]

_POINTS = 96
_STEADY_S = 0.08
"""How long an outline remembers its earlier shape."""
_JITTER = 0.08
"""Changes of shape under this share of a lesion's size are smoothed; larger ones are followed at once."""


class Track:
    def __init__(self, region: Region, frame: int, time_s: float) -> None:
        self.label = region.label
        self.outline = _resampled(region.outline)
        self.region = region
        self.first_frame = frame
        self.first_s = self.seen_s = time_s
        self.hits = 1
        self.misses = 0
        """Frames since it was last seen."""
        self.total_confidence = region.confidence
        self.finding: Finding | None = None

    def follow(self, region: Region, time_s: float) -> None:
        memory = math.exp(-max(0.0, time_s - self.seen_s) / _STEADY_S)
        self.outline = _steadied(_resampled(region.outline), self.outline, memory)
        self.region, self.seen_s, self.misses = region, time_s, 0
        self.hits += 1
        self.total_confidence += region.confidence

    def distance(self, outline: NDArray[np.int32] | Points) -> tuple[float, float]:
        """Pixels between this track's box and that of `outline`: edge to edge, and centre to centre."""
        low, high = self.outline.min(axis=0), self.outline.max(axis=0)
        other_low, other_high = outline.min(axis=0), outline.max(axis=0)
        gap = np.maximum(0, np.maximum(low - other_high, other_low - high))
        return math.hypot(*gap), math.hypot(*(low + high - other_low - other_high)) / 2


def _resampled(outline: NDArray[np.int32]) -> Points:
    """Points at even steps along the outline."""
    closed = np.concatenate([outline, outline[:1]])
    along = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    steps = np.linspace(0, along[-1], _POINTS, endpoint=False)
    return np.stack([np.interp(steps, along, axis) for axis in closed.T], axis=1).astype(np.float32)


def _steadied(new: Points, old: Points, memory: float) -> Points:
    """Pull `new` towards the shape of `old`, but not towards its place: a moving lesion is never trailed."""
    jitter = _JITTER * max(1.0, float(np.ptp(new, axis=0).mean()))
    move = new.mean(axis=0) - old.mean(axis=0)
    old = old + move * (1 - math.exp(-float(move @ move) / (jitter / 4) ** 2))
    nearest = (np.square(old).sum(axis=1) - 2 * new @ old.T).argmin(axis=1)
    tangents = np.roll(new, -1, axis=0) - np.roll(new, 1, axis=0)
    normals = tangents[:, ::-1] * np.array([1, -1], np.float32) / (np.hypot(*tangents.T)[:, None] + 1e-6)
    offsets = old[nearest] - new
    weights = memory * np.exp(-np.square(offsets).sum(axis=1) / jitter**2)
    return new + normals * ((offsets * normals).sum(axis=1) * weights)[:, None]
