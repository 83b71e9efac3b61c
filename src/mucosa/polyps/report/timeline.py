"""A video's timeline as a report draws it. Its size does not grow with the video."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mucosa.polyps.results.reviewed import Lesion
from mucosa.polyps.results.schema import Video

_LANES = 4
_SLOTS = 200
"""A timeline shows at most one bar starting in each of this many steps, and those of pictured lesions."""
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)


class Bar(NamedTuple):
    start_s: float
    end_s: float
    lesion: Lesion
    lane: int = 0


@dataclass(frozen=True)
class Lanes:
    video: Video
    lesions: list[Lesion]
    pictured: set[int]

    def position(self, time_s: float) -> str:
        return f"{time_s / self._duration_s:.2%}"

    @property
    def ticks(self) -> range:
        """Whole minutes and hours, which the steps of a decimal axis are not."""
        length = self._duration_s
        step = next((step for step in _TICK_STEPS_S if length / step <= 10), 3600 * int(length / 36_000 + 1))
        return range(0, int(length * 0.97) + 1, step)

    @cached_property
    def bars(self) -> list[Bar]:
        """Lesions that are in view together go one under the other."""
        spans = [Bar(*span, lesion) for lesion in self.lesions for span in lesion.spans]
        longest = {}
        for bar in sorted(spans, key=lambda bar: bar.end_s - bar.start_s):
            number = bar.lesion.number if bar.lesion.number in self.pictured else None
            longest[int(bar.start_s / self._duration_s * _SLOTS), number] = bar
        ends, bars = [-1.0] * _LANES, []
        for bar in sorted(longest.values(), key=lambda bar: (bar.start_s, bar.lesion.number)):
            lane = next((n for n, end in enumerate(ends) if end < bar.start_s), _LANES - 1)
            ends[lane] = max(ends[lane], bar.end_s)
            bars.append(bar._replace(lane=lane))
        return bars

    @property
    def _duration_s(self) -> float:
        return self.video.duration_s or 1
