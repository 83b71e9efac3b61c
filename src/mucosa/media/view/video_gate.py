"""The gate for the frames of a video.

Text seldom moves, so it is looked for only now and then. Frames are held back in between, and each
is blanked wherever the look before it or the look after it found something.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import FieldOfView
from mucosa.media.view.gate import mucosa_in
from mucosa.media.view.pop_ups import PopUps
from mucosa.media.view.scene import SceneTracker
from mucosa.media.view.text import find_text

Write = Callable[[Pixels], None]
"""Writes one frame, given 1 on the pixels that may be shown and 0 elsewhere."""

_MOST_FRAMES, _MOST_PIXELS, _LONGEST_S = 30, 70_000_000, 4.0
_GLANCE_S = 0.09
_SETTLING_S = 0.15
"""One look that takes a face for mucosa shows nothing: the next has to agree."""


class _Held(NamedTuple):
    frame: Frame
    view: FieldOfView
    time_s: float
    write: Write


class VideoGate:
    """Takes one video's frames in order, and writes them in order, about a second later."""

    def __init__(self) -> None:
        self._scenes = SceneTracker()
        self._held: list[_Held] = []
        self._sure = 0
        """How many of them lie up to the last look that saw mucosa."""
        self._last_look: tuple[Pixels, PopUps] | None = None
        self._outside_s = self._glanced_s = -math.inf

    def add(self, frame: Frame, view: FieldOfView, time_s: float, write: Write) -> None:
        if self._last_look and self._last_look[0].shape != frame.shape:
            self.flush()
        self._scenes.update(frame, view, time_s)
        if not self._scenes.is_mucosa:
            self._outside_s = time_s
        if abs(time_s - self._outside_s) < _SETTLING_S:
            self._end_stretch()
            write(_nothing(frame.shape))
            return
        self._held.append(_Held(frame, view, time_s, write))
        if self._scenes.has_looked:
            self._sure = len(self._held)
        if self._last_look is None:
            self._look(self._held[0])
        elif self._scenes.has_looked and self._is_full():
            self._release()
        elif abs(time_s - self._glanced_s) >= _GLANCE_S:
            self._glanced_s, (kept, pop_ups) = time_s, self._last_look
            if area := pop_ups.look(frame):
                for box in find_text(frame, area):
                    kept[box.slices] = 0

    def flush(self) -> None:
        """Write the frames that are held back."""
        if self._held:
            self._scenes.update(*self._held[-1][:3], must_look=True)
            self._sure = len(self._held) if self._scenes.is_mucosa else self._sure
        self._end_stretch()

    def _is_full(self) -> bool:
        first, last, count = self._held[0], self._held[-1], len(self._held)
        is_large = count * math.prod(last.frame.shape) >= _MOST_PIXELS
        return count >= _MOST_FRAMES or is_large or last.time_s - first.time_s >= _LONGEST_S

    def _end_stretch(self) -> None:
        """The scope may have left the body at any time since the last look that saw mucosa."""
        self._held, unsure = self._held[: self._sure], self._held[self._sure :]
        self._release()
        self._last_look = None
        for held in unsure:
            held.write(_nothing(held.frame.shape))

    def _release(self) -> None:
        released, self._held, self._sure = self._held, [], 0
        if released and self._last_look:
            kept = np.bitwise_and(self._last_look[0], self._look(released[-1]))
            for held in released:
                held.write(kept)

    def _look(self, held: _Held) -> Pixels:
        kept = mucosa_in(held.frame, held.view)
        self._last_look, self._glanced_s = (kept, PopUps(held.frame, kept)), held.time_s
        return kept


@lru_cache(maxsize=1)
def _nothing(shape: tuple[int, int]) -> Pixels:
    return np.zeros(shape, np.uint8)
