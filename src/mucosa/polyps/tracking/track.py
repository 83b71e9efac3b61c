"""One region followed from frame to frame, with a steadied outline."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame
from mucosa.core.segmentation import Region
from mucosa.core.view import Box, evenly_along
from mucosa.polyps.finding import Finding
from mucosa.polyps.tracking.appearance import look_of

Points = NDArray[np.float32]

CONFIDENT = 0.7
RAISE_S = 0.065
"""A confident region is raised once it has lasted this long: on its third frame at 25 or 30 a second."""
RAISE_DOUBTFUL_S = 0.25
LIKELY = 0.5
RAISE_UNLIKELY_S = 1.0
"""For a region whose mean confidence is under `LIKELY`: most of those are folds that soon pass."""
HOLD_S = 0.2
"""An outline stays this long after the model loses it."""

_AT_FIRST_SIGHT = 0.6
_CONFIDENCE_S = 0.5
_LOOK_S = 0.12
_POINTS = 96
_STEADY_S = 0.08
"""How long an outline remembers its earlier shape."""
_JITTER = 0.08
"""Changes of shape under this share of a lesion's size are smoothed; larger ones are followed at once."""


class Track:
    def __init__(self, region: Region, frame: Frame, time_s: float, parent: Finding | None) -> None:
        self.outline = _resampled(region.outline)
        self.region = region
        self.parent = parent
        """The finding that it broke away from, if any."""
        self.finding: Finding | None = None
        self.first_frame = frame.index
        self.first_s = self.seen_s = self._outlined_s = time_s
        self.hits = 1
        self._total_confidence = region.confidence
        self.confidence = _AT_FIRST_SIGHT * region.confidence
        """Of the last half second's regions: one lucky frame makes no sure finding."""
        self.look = look_of(frame, region.box)
        """Of its last few clear frames."""
        self.misses = 0
        """Frames since it was last seen."""
        self._confident_s = time_s if region.confidence >= CONFIDENT else math.inf

    @property
    def centre(self) -> tuple[float, float]:
        x, y = self.outline.mean(axis=0).tolist()
        return x, y

    @property
    def is_convincing(self) -> bool:
        patience_s = RAISE_DOUBTFUL_S if self._total_confidence / self.hits >= LIKELY else RAISE_UNLIKELY_S
        return self.seen_s - self._confident_s >= RAISE_S or self.seen_s - self.first_s >= patience_s

    def is_alive(self, now: float) -> bool:
        may_be_held = self.finding is not None or self.misses < min(self.hits, 2)
        return not self.misses or (may_be_held and now - self._outlined_s <= HOLD_S)

    def recognises(self, frame: Frame, region: Region | None, now: float, alike: float) -> bool:
        """Whether `region`, or else what lies where the track is expected, still looks this `alike`."""
        look = look_of(frame, region.box) if region else None
        if self.look is None or (region and look is None):
            self.look = look if self.look is None else self.look
            return True
        if look is None or look @ self.look < alike:
            # The model may have outlined only a piece of it, or nothing.
            expected = look_of(frame, Box(*cv2.boundingRect(self.outline)))
            if expected is not None and expected @ self.look < alike:
                return False
        if look is not None:
            mean = look + math.exp(-(now - self.seen_s) / _LOOK_S) * (self.look - look)
            self.look = mean / np.linalg.norm(mean)
        return True

    def follow(self, region: Region | None, now: float) -> None:
        if region is None:
            self.misses += 1
            return
        step_s = (now - self.seen_s) / (1 + self.misses)
        self.confidence += (1 - math.exp(-step_s / _CONFIDENCE_S)) * (region.confidence - self.confidence)
        self._reshape(region, now)
        self.region, self.seen_s, self.misses = region, now, 0
        self.hits += 1
        self._total_confidence += region.confidence
        self._confident_s = min(self._confident_s, now) if region.confidence >= CONFIDENT else math.inf

    def glimpse(self, faint: list[Region], now: float) -> None:
        """Keep the outline on a region too faint to count, if it is in the same place and of a like size."""
        for region in faint:
            is_here = self.distance(region.outline)[1] <= 0.5 * math.sqrt(self.region.area)
            if is_here and 0.2 <= region.area / self.region.area <= 3:
                self._reshape(region, now)
                return

    def _reshape(self, region: Region, now: float) -> None:
        memory = math.exp(-max(0.0, now - self._outlined_s) / _STEADY_S)
        self.outline = _steadied(_resampled(region.outline), self.outline, memory)
        self._outlined_s = now

    def distance(self, outline: NDArray[np.int32] | Points) -> tuple[float, float]:
        """Pixels between this track's box and that of `outline`: edge to edge, and centre to centre."""
        low, high = self.outline.min(axis=0), self.outline.max(axis=0)
        other_low, other_high = outline.min(axis=0), outline.max(axis=0)
        gap = np.maximum(0, np.maximum(low - other_high, other_low - high))
        return math.hypot(*gap), math.hypot(*(low + high - other_low - other_high)) / 2


def _resampled(outline: NDArray[np.int32]) -> Points:
    return _blur(0.8) @ evenly_along(outline, _POINTS).astype(np.float32)


def _steadied(new: Points, old: Points, memory: float) -> Points:
    """Pull `new` towards the shape of `old`, but not towards its place: a moving lesion is never trailed."""
    jitter = _JITTER * max(1.0, float(np.ptp(new, axis=0).mean()))
    move = new.mean(axis=0) - old.mean(axis=0)
    old = old + move * (1 - math.exp(-float(move @ move) / (jitter / 4) ** 2))
    nearest = (np.square(old).sum(axis=1) - 2 * new @ old.T).argmin(axis=1)
    offsets = old[nearest] - new
    weights = memory * np.exp(-np.square(offsets).sum(axis=1) / jitter**2)
    # Neighbours move together, or the line would kink.
    return new + _blur(1.5) @ (offsets * weights[:, None])


@cache
def _blur(sigma: float) -> NDArray[np.float32]:
    """A matrix that averages each point of a closed line with its neighbours."""
    apart = np.abs(np.subtract.outer(np.arange(_POINTS), np.arange(_POINTS)))
    weights = np.exp(-0.5 * (np.minimum(apart, _POINTS - apart) / sigma) ** 2)
    weights[weights < 1e-4] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
