"""What the pages are sent of a live frame, and whether it still counts as live."""

import json
import math
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import Box
from mucosa.media.stills import encode_jpeg, shrink
from mucosa.polyps.tracker import Tracked

STALL_S = 0.4
"""A source is stalled after this long without a frame, or after three of its frames if that is longer."""
STILL_S = 1.0
_LONGEST_STALL_S = 2.0
_STILL_GRID = 32
_STILL_LEVELS = 3
"""Compression makes even a frozen picture shimmer by this much."""
_LONGEST_SIDE = 1920
_LARGEST_SCALE = 1.15
_QUALITY = 85
_LATE_FOR_S = 0.05


class Message(NamedTuple):
    data: bytes
    """The length of a JSON header in four bytes, that header, and a JPEG."""
    captured_at: float


class Watching(Protocol):
    size: tuple[int, int] | None
    """The width and height that a page has for the picture."""

    def wake(self) -> None: ...


class Screen:
    """The newest frame, encoded once for all pages. One thread shows frames; any may read."""

    def __init__(self) -> None:
        self.newest: Tracked | None = None
        self.message: Message | None = None
        self.watchers: set[Watching] = set()
        self._shown_at = self._moved_at = self._late_at = -math.inf
        self._interval_s = 0.0
        self._reference: Pixels | None = None

    @property
    def patience_s(self) -> float:
        return min(max(STALL_S, 3 * self._interval_s), _LONGEST_STALL_S)

    @property
    def is_fresh(self) -> bool:
        return perf_counter() - self._shown_at < self.patience_s

    @property
    def is_still(self) -> bool:
        """Many capture cards repeat their last picture when the cable is pulled."""
        return self._shown_at - self._moved_at >= STILL_S

    @property
    def is_late(self) -> bool:
        """Whether a page has just got a frame later than it usually does."""
        return perf_counter() - self._late_at < _LATE_FOR_S

    def note_late(self) -> None:
        self._late_at = perf_counter()

    def show(self, tracked: Tracked, captured_at: float) -> None:
        now = perf_counter()
        if (interval_s := now - self._shown_at) < _LONGEST_STALL_S:
            self._interval_s += 0.2 * (interval_s - self._interval_s)
        if self._has_moved(tracked.result):
            self._moved_at = now
        self.message = None  # Or a page that connects just now would take the last frame for this one.
        self.newest, self._shown_at = tracked, now
        if watchers := list(self.watchers):
            self.message = self._encode(tracked, captured_at, watchers)
            for watcher in watchers:
                watcher.wake()

    def _has_moved(self, result: Segmentation) -> bool:
        """Only the view counts: a clock in the border goes on ticking beside a frozen picture."""
        box, fine = result.view.box, (4 * _STILL_GRID, 4 * _STILL_GRID)
        sample = cv2.resize(result.frame.rgb[box.slices], fine, interpolation=cv2.INTER_NEAREST)
        sample = shrink(cv2.copyTo(sample, result.view.mask_of(box, fine)), _STILL_GRID)
        if self._reference is not None and cv2.norm(sample, self._reference, cv2.NORM_INF) <= _STILL_LEVELS:
            return False
        self._reference = sample
        return True

    def _encode(self, tracked: Tracked, captured_at: float, watchers: list[Watching]) -> Message:
        view, box = tracked.result.view, tracked.result.view.box
        scale = min(max(_scale_for(watcher.size, box) for watcher in watchers), _LONGEST_SIDE / max(box[2:]))
        width, height = (max(1, round(side * scale)) for side in (box.width, box.height))
        picture = tracked.result.frame.rgb[box.slices]
        if scale != 1:
            filter_ = cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
            picture = cv2.resize(picture, (width, height), interpolation=filter_)
        picture = cv2.copyTo(picture, view.mask_of(box, (height, width)))
        header = {
            "index": tracked.result.frame.index,
            "captured_s": captured_at,
            "patience_s": self.patience_s,
            "still": self.is_still,
            "width": width,
            "height": height,
            "outlines": _outlines(tracked, scale),
        }
        text = json.dumps(header).encode()
        return Message(b"".join([len(text).to_bytes(4), text, encode_jpeg(picture, _QUALITY)]), captured_at)


def _scale_for(size: tuple[int, int] | None, box: Box) -> float:
    """A browser without a GPU is slow at scaling, so the picture is sent at the size that it is shown."""
    scale = min(size[0] / box.width, size[1] / box.height) if size else 1
    return scale if scale <= _LARGEST_SCALE else 1


def _outlines(tracked: Tracked, scale: float) -> list[dict[str, Any]]:
    labels, box = tracked.result.labels, tracked.result.view.box
    return [
        {
            "finding": sighting.finding.number,
            "colour": "#" + bytes(labels.colour(labels.index(sighting.finding.label))).hex(),
            "points": np.round((sighting.outline.astype(float) - (box.x, box.y) + 0.5) * scale, 1).tolist(),
        }
        for sighting in tracked.sightings
    ]
