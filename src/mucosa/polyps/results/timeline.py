"""What a video shows from moment to moment, and so its time inside the body and with a clear view."""

from collections.abc import Collection
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mucosa.core.files import Stored
from mucosa.media.view.scene import Scene

Showing = Scene | Literal["lost"]
_NOT_INSIDE = ("outside", "lost")


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    scene: Showing


class Timeline(Stored):
    """Each scene lasts until the next. It is empty in a result of format 1, and its times are then None."""

    starts_s: list[float] = []
    scenes: list[Showing] = []
    end_s: float = 0.0
    outages: list[tuple[float, float]] = []
    """Lost signal, whatever the frames of that time show."""

    def add(self, scene: Showing, start_s: float) -> None:
        if not self.scenes or self.scenes[-1] != scene:
            self.starts_s.append(round(start_s, 4))
            self.scenes.append(scene)

    def add_outage(self, start_s: float, end_s: float) -> None:
        if self.outages and self.outages[-1][0] <= start_s <= self.outages[-1][1]:
            start_s, end_s = self.outages[-1][0], max(end_s, self.outages.pop()[1])
        self.outages.append((round(start_s, 4), round(end_s, 4)))
        self.last_until(self.end_s)

    def last_until(self, end_s: float) -> None:
        self.end_s = round(max([end_s, *(end for _, end in self.outages[-1:])]), 4)

    def stretches(self) -> list[Stretch]:
        edges, scenes = self._settled
        return list(map(Stretch, edges[:-1].tolist(), edges[1:].tolist(), scenes.tolist()))

    def scenes_at(self, times_s: NDArray[np.float64]) -> list[Showing]:
        edges, scenes = self._settled
        return scenes[(edges.searchsorted(times_s, "right") - 1).clip(0, len(scenes) - 1)].tolist()

    @property
    def inside_s(self) -> float | None:
        return self._seconds(set(self.scenes).difference(_NOT_INSIDE))

    @property
    def clear_s(self) -> float | None:
        return self._seconds(["clear"])

    @property
    def lost_s(self) -> float | None:
        return self._seconds(["lost"])

    def clear_between(self, start_s: float, end_s: float) -> float | None:
        return self._seconds(["clear"], start_s, end_s)

    def _seconds(self, wanted: Collection[str], start_s: float = 0.0, end_s: float = np.inf) -> float | None:
        if not self.scenes:
            return None
        edges, scenes = self._settled
        return round(float(np.diff(edges.clip(start_s, end_s))[np.isin(scenes, list(wanted))].sum()), 4)

    @cached_property
    def _settled(self) -> tuple[NDArray[np.float64], NDArray[np.str_]]:
        """The stretches' edges and scenes, once the video has ended."""
        if not self.scenes:
            return np.zeros(1), np.array([], str)
        edges = np.unique([0.0, *self.starts_s, *np.ravel(self.outages), self.end_s])
        starts = edges[:-1]
        current = (np.searchsorted(self.starts_s, starts, "right") - 1).clip(0)
        scenes = _with_dark_placed(np.array(self.scenes, "U12"))[current]
        for start_s, end_s in self.outages:
            scenes[(start_s <= starts) & (starts < end_s)] = "lost"
        changes = np.flatnonzero(np.append(True, scenes[1:] != scenes[:-1])[: len(scenes)])
        return np.append(starts[changes], edges[-1]), scenes[changes]


def _with_dark_placed(scenes: NDArray[np.str_]) -> NDArray[np.str_]:
    """A dark frame does not show where it is. It is inside only between two lit ones that are."""
    lit = np.flatnonzero(~np.isin(scenes, ("dark", "lost")))
    is_inside = np.concatenate([[False], scenes[lit] != "outside", [False]])
    after = lit.searchsorted(np.arange(len(scenes)))
    return np.where((scenes == "dark") & ~(is_inside[after] & is_inside[after + 1]), "outside", scenes)
