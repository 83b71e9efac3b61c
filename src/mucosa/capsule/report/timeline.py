"""The shares along a study as SVG paths: sharp in print, and of one size however long the study."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mucosa.capsule.analysis import lasting_dark
from mucosa.capsule.bounds import clock
from mucosa.capsule.study import Study

_COLUMNS = 400
_TICKS = 6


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
        ticks=[_tick(study, int(at)) for at in np.unique(np.linspace(0, count - 1, _TICKS + 1).round())],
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


def _tick(study: Study, position: int) -> tuple[float, str]:
    frame = study.frames[position]
    label = clock(frame.time_s) if study.is_timed and frame.time_s is not None else f"{frame.frame:,}"
    return 100 * (position + 0.5) / len(study.frames), label
