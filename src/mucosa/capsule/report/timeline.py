"""The shares along a study as SVG paths: sharp in print, and of one size however long the study."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from mucosa.capsule.analysis import lasting_dark
from mucosa.capsule.study import Study
from mucosa.core.times import clock

_COLUMNS = 400
_TICKS = 8


@dataclass(frozen=True)
class Timeline:
    """Drawn in a box 100 wide and 100 high; positions are percentages."""

    layers: list[tuple[str, str]]
    """A name and a path each, back to front."""
    ticks: list[tuple[float, str]]
    stretches: list[tuple[float, float]]
    """The left edge and width of each poorly seen stretch."""
    frames_per_column: float


def timeline(study: Study) -> Timeline:
    frames = study.frames
    count = len(frames)
    edges = np.linspace(0, count, min(count, _COLUMNS) + 1).round().astype(int)
    heights = {"floats": np.ones(count), "clean": frames.clean}
    if frames.has_dark:
        lasting = lasting_dark(frames.dark) if study.darkness else frames.dark
        heights = {"dark": np.ones(count), "passing": 1 - lasting, **heights, "floats": 1 - frames.dark}
    numbers = frames.records["frame"]
    return Timeline(
        layers=[(name, _steps(shares, edges)) for name, shares in heights.items()],
        ticks=_ticks(study),
        stretches=[
            (100 * int(np.searchsorted(numbers, stretch.first)) / count, 100 * stretch.frames / count)
            for stretch in study.poor_stretches
        ],
        frames_per_column=count / (len(edges) - 1),
    )


def _steps(shares: NDArray[np.float64], edges: NDArray[np.int64]) -> str:
    means = np.add.reduceat(shares, edges[:-1]) / np.diff(edges)
    rights = 100 * edges[1:] / edges[-1]
    return (
        "M0 100"
        + "".join(f"V{100 * (1 - y):.1f}H{x:.2f}" for x, y in zip(rights, means, strict=True))
        + "V100Z"
    )


def _ticks(study: Study) -> list[tuple[float, str]]:
    """At round frame numbers, or at round hours, minutes or seconds."""
    values = study.frames.records["time_s" if study.is_timed else "frame"]
    span = values[-1] - values[0]
    unit = next((unit for unit in (3600, 60) if study.is_timed and span >= 3 * unit), 1)
    locator = MaxNLocator(_TICKS, steps=[1, 2, 5, 10], integer=True)
    ticks = unit * np.unique(np.round(locator.tick_values(values[0] / unit, values[-1] / unit)))
    label = partial(clock, tenths=False, hours=True) if study.is_timed else "{:,.0f}".format
    places = 100 * (np.arange(len(values)) + 0.5) / len(values)
    return [
        (float(np.interp(tick, values, places)), label(tick))
        for tick in ticks[(ticks >= values[0]) & (ticks <= values[-1])]
    ]
