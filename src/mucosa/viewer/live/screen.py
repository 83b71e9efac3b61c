"""What the pages are sent of a live frame, and whether it still counts as live."""

import json
import math
from time import perf_counter
from typing import NamedTuple, Protocol

from mucosa.core.frame import Frame, Size
from mucosa.core.view import FieldOfView
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.viewer.live.load import Load
from mucosa.viewer.live.picture import LivePicture, live_picture
from mucosa.viewer.live.stillness import Stillness

_STALL_S = 0.4
"""A source is stalled after this long without a frame, or after three of its frames if that is longer."""
_LONGEST_STALL_S = 2.0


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
        self.load = Load()
        self._shown_at = -math.inf
        self._interval_s = 0.0
        self._stillness = Stillness()

    @property
    def patience_s(self) -> float:
        return min(max(_STALL_S, 3 * self._interval_s), _LONGEST_STALL_S)

    @property
    def is_fresh(self) -> bool:
        return perf_counter() - self._shown_at < self.patience_s

    @property
    def is_still(self) -> bool:
        return self._stillness.is_still

    def prepare(self, frame: Frame, view: FieldOfView) -> LivePicture | None:
        """The work that need not wait for the model. There is no picture if no page is watching."""
        self._stillness.update(frame, view, perf_counter())
        sizes = [page.size for page in list(self.pages)]
        return live_picture(frame, view, sizes) if sizes else None

    def show(
        self, tracked: Tracked, captured_at: float, picture: LivePicture | None, examination: str | None
    ) -> None:
        """`examination` is the id of the one that records this frame."""
        now = perf_counter()
        if (interval_s := now - self._shown_at) < _LONGEST_STALL_S:
            self._interval_s += 0.2 * (interval_s - self._interval_s)
        self.message = None  # Or a page that connects just now would take the last frame for this one.
        self.newest, self._shown_at = tracked, now
        if picture:
            self.message = self._message(tracked, captured_at, picture, examination)
            for page in list(self.pages):
                page.wake()

    def _message(
        self, tracked: Tracked, captured_at: float, picture: LivePicture, examination: str | None
    ) -> Message:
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
            "examination": examination,
            "captured_s": captured_at,
            "patience_s": self.patience_s,
            "still": self.is_still,
            "width": picture.size[0],
            "height": picture.size[1],
            "outlines": outlines,
        }
        text = json.dumps(header).encode()
        return Message(b"".join([len(text).to_bytes(4), text, picture.jpeg]), captured_at)
