"""The geometry of a scatter plot, for a template to draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_MARGIN = 0.07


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
        from matplotlib.ticker import LogLocator, MaxNLocator

        low, high = self._span
        if self.is_log:
            locator = LogLocator(subs=(1, 2, 5) if high - low < 3.5 else (1,), numticks=9)
            values = locator.tick_values(min(self.values), max(self.values))
        else:
            values = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [(self.position(value), f"{value:g}") for value in values if self.shows(value)]

    def _scaled(self, value: float) -> float:
        return math.log10(value) if self.is_log else value

    @cached_property
    def _span(self) -> tuple[float, float]:
        low, high = self._scaled(min(self.values)), self._scaled(max(self.values))
        margin = _MARGIN * ((high - low) or abs(high) or 1)
        return low - margin, high + margin
