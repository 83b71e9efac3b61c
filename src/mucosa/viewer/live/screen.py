"""What the pages are sent of a live frame, and whether it still counts as live."""

import json
import math
from time import perf_counter
from typing import NamedTuple, Protocol

import cv2

from mucosa.core.frame import Frame, Pixels, Size
from mucosa.core.view import FieldOfView
from mucosa.media.stills import shrink
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.viewer.live.picture import LivePicture, live_picture

_STALL_S = 0.4
"""A source is stalled after this long without a frame, or after three of its frames if that is longer."""
_STILL_S = 1.0
_LONGEST_STALL_S = 2.0
_STILL_GRID = 32
_STILL_LEVELS = 3
"""Compression makes even a frozen picture shimmer by this much."""
_LATE_FOR_S = 0.05


class Message(NamedTuple):
    data: bytes
    """The length of a JSON header in four bytes, that header, and a JPEG."""
    captured_at: float


class Page(Protocol):
    size: Size | None
    """The width and height that a page has for the picture."""

    def wake(self) -> None: ...


class Screen:
    """The newest frame, encoded once for all pages. Frames come one at a time; any thread may read."""

    def __init__(self) -> None:
        self.newest: Tracked | None = None
        self.message: Message | None = None
        self.pages: set[Page] = set()
        self._shown_at = self._moved_at = self._late_at = -math.inf
        self._interval_s = 0.0
        self._reference: Pixels | None = None

    @property
    def patience_s(self) -> float:
        return min(max(_STALL_S, 3 * self._interval_s), _LONGEST_STALL_S)

    @property
    def is_fresh(self) -> bool:
        return perf_counter() - self._shown_at < self.patience_s

    @property
    def is_still(self) -> bool:
        """Many capture cards repeat their last picture when the cable is pulled."""
        return self._shown_at - self._moved_at >= _STILL_S

    @property
    def is_late(self) -> bool:
        """Whether a page has just got a frame later than it usually does."""
        return perf_counter() - self._late_at < _LATE_FOR_S

    def note_late(self) -> None:
        self._late_at = perf_counter()

    def prepare(self, frame: Frame, view: FieldOfView) -> LivePicture | None:
        """The work that need not wait for the model. There is no picture if no page is watching."""
        if self._has_moved(frame, view):
            self._moved_at = perf_counter()
        sizes = [page.size for page in list(self.pages)]
        return live_picture(frame, view, sizes) if sizes else None

    def show(self, tracked: Tracked, captured_at: float, picture: LivePicture | None) -> None:
        now = perf_counter()
        if (interval_s := now - self._shown_at) < _LONGEST_STALL_S:
            self._interval_s += 0.2 * (interval_s - self._interval_s)
        self.message = None  # Or a page that connects just now would take the last frame for this one.
        self.newest, self._shown_at = tracked, now
        if picture:
            self.message = self._message(tracked, captured_at, picture)
            for page in list(self.pages):
                page.wake()

    def _has_moved(self, frame: Frame, view: FieldOfView) -> bool:
        """Only the view counts: a clock in the border goes on ticking beside a frozen picture."""
        fine = (4 * _STILL_GRID, 4 * _STILL_GRID)
        sample = shrink(cv2.copyTo(frame.resized(view.box, fine), view.mask_of(view.box, fine)), _STILL_GRID)
        if self._reference is not None and cv2.norm(sample, self._reference, cv2.NORM_INF) <= _STILL_LEVELS:
            return False
        self._reference = sample
        return True

    def _message(self, tracked: Tracked, captured_at: float, picture: LivePicture) -> Message:
        labels = tracked.result.labels
        outlines = [
            {
                "finding": seen.finding.number,
                "colour": "#" + bytes(labels.colour(labels.index(seen.finding.label))).hex(),
                "points": picture.locate(seen.outline),
            }
            for seen in tracked.sightings
        ]
        header = {
            "index": tracked.result.frame.index,
            "captured_s": captured_at,
            "patience_s": self.patience_s,
            "still": self.is_still,
            "width": picture.size[0],
            "height": picture.size[1],
            "outlines": outlines,
        }
        text = json.dumps(header).encode()
        return Message(b"".join([len(text).to_bytes(4), text, picture.jpeg]), captured_at)
