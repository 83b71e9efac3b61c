"""A video's timeline as a report draws it. Its size does not grow with the video."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mucosa.polyps.results.reviewed import Lesion
from mucosa.polyps.results.schema import Video
from mucosa.polyps.results.timeline import Stretch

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
    def stretches(self) -> list[Stretch]:
        """Each step shows the scene at its middle. A loss of signal is drawn however short it is."""
        timeline, step_s = self.video.timeline, self._duration_s / _SLOTS
        exact = timeline.stretches()
        if len(exact) <= _SLOTS:
            return exact
        steps = enumerate(timeline.scenes_at((np.arange(_SLOTS) + 0.5) * step_s))
        runs = ((scene, [slot for slot, _ in run]) for scene, run in groupby(steps, itemgetter(1)))
        lost = {int(each.start_s / step_s): each for each in exact if each.scene == "lost"}
        coarse = [Stretch(slots[0] * step_s, (slots[-1] + 1) * step_s, scene) for scene, slots in runs]
        return coarse + list(lost.values())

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
