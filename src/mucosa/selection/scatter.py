"""The geometry of a scatter plot, for a template to draw as SVG. Matplotlib would double a ranking's time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_MARGIN = 0.07
_STEPS = (1, 2, 5)


@dataclass(frozen=True)
class Axis:
    """Places values between two positions in the drawing, on a log scale where they span a factor of 20."""

    title: str
    values: Sequence[float]
    start: float
    end: float

    @cached_property
    def is_log(self) -> bool:
        return min(self.values) > 0 and max(self.values) > 20 * min(self.values)

    def position(self, value: float) -> float:
        low, high = self._span
        share = (self._scaled(value) - low) / (high - low)
        return round(self.start + (self.end - self.start) * share, 1)

    def shows(self, value: float) -> bool:
        return self._span[0] <= self._scaled(value) <= self._span[1]

    def ticks(self) -> list[tuple[float, str]]:
        """The position and text of round values."""
        low, high = self._span
        if self.is_log:
            powers = range(math.floor(low), min(math.ceil(high), 307) + 1, math.ceil((high - low) / 8))
            values = [
                step * 10.0**power for power in powers for step in (_STEPS if high - low < 3.5 else [1])
            ]
        else:
            power = 10.0 ** math.floor(math.log10((high - low) / 8))
            gap = next(step * power for step in (*_STEPS, 10, 20) if (high - low) / (step * power) <= 8)
            values = [gap * count for count in range(math.ceil(low / gap), math.floor(high / gap) + 1)]
        return [(self.position(value), f"{value:g}") for value in values if self.shows(value)]

    def _scaled(self, value: float) -> float:
        return math.log10(value) if self.is_log else value

    @cached_property
    def _span(self) -> tuple[float, float]:
        low, high = self._scaled(min(self.values)), self._scaled(max(self.values))
        margin = _MARGIN * ((high - low) or abs(high) or 1)
        return low - margin, high + margin
