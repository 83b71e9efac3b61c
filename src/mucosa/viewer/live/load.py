"""Whether the machine keeps up with the live picture. Where it does not, other work gives way."""

import math
from time import perf_counter

_STRAINED_FOR_S = 20.0
_LEAST_STEPS_S = ((0.05, 0.2), (2.0, 0.05), (math.inf, 0.02))
"""For this long after a late frame, recorded frames are this far apart: 5, 15 and 30 of 30 a second."""


class Load:
    def __init__(self) -> None:
        self._late_at = -math.inf

    def note_late(self) -> None:
        """A frame was skipped, or reached a page later than frames usually do."""
        self._late_at = perf_counter()

    @property
    def least_step_s(self) -> float:
        since_s = perf_counter() - self._late_at
        return next(step_s for within_s, step_s in _LEAST_STEPS_S if since_s <= within_s)

    @property
    def is_strained(self) -> bool:
        """It lasts long, as whoever takes up heavy work again finds out only by making another frame late."""
        return perf_counter() - self._late_at <= _STRAINED_FOR_S
