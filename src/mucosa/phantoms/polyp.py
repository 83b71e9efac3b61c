"""A generated colonoscopy clip with a polyp that comes and goes, and the truth about every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike
from mucosa.core.frame import Frame, Pixels
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress, no_progress
from mucosa.media.video.writer import VideoWriter
from mucosa.phantoms.colon import POLYP_ANGLE, POLYP_Z
from mucosa.phantoms.endoscope import Endoscope, Pose
from mucosa.phantoms.monitor import Monitor

PERIOD_S = 8.0
"""The camera's course repeats, passing the polyp once each time."""
_MAX_RENDERED_HEIGHT = 400
_SMALLEST_SIDE = 64
_CLEAR_SHARE = 0.01

# Seconds; distance past the polyp; bend of the tip towards it, and across it.
# The scope withdraws past the polyp, turns to inspect it, looks away and moves on.
_COURSE = np.array(
    [
        (0.0, 0.95, -0.10, 0.10), (1.2, 0.25, -0.22, -0.10), (2.0, -0.35, -0.25, 0.0),
        (2.7, -0.85, 0.36, 0.05), (3.8, -1.00, 0.42, -0.16), (5.0, -0.72, 0.55, 0.14),
        (5.4, -0.68, 0.50, 0.12), (6.2, -0.10, -0.25, 0.05), (7.2, 0.70, -0.05, 0.20),
    ]
)  # fmt: skip
_SMOOTHING_S = np.linspace(-0.3, 0.3, 25)

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class PhantomFrame:
    frame: Frame
    mask: Pixels
    """1 on the polyp, at the frame's size."""
    is_clear: bool
    """Whether the polyp is in clear view: away from the edge, and at least 1% of the view."""


@dataclass(frozen=True)
class Truth:
    """The times of the first and last frame of each stretch. Between them, the polyp is partly in view."""

    clear: list[Interval]
    away: list[Interval]


class PolypPhantom:
    """`size` is (width, height). The same arguments give the same frames."""

    def __init__(
        self, size: tuple[int, int] = (640, 440), seconds: float = PERIOD_S, fps: float = 30, seed: int = 0
    ) -> None:
        if min(size) < _SMALLEST_SIDE or fps <= 0 or seconds * fps < 1:
            raise MucosaError(f"A phantom needs sides of {_SMALLEST_SIDE} pixels or more, and a frame.")
        self.fps, self._count = fps, round(seconds * fps)
        self._monitor = Monitor(size)
        self.view = self._monitor.view
        box = self._monitor.box
        height = min(box.height, _MAX_RENDERED_HEIGHT)
        self._endoscope = Endoscope((height, round(height * box.width / box.height)), seed)
        self._edge = self.view.mask > cv2.erode(self.view.mask, np.ones((5, 5), np.uint8))
        self._clear_area = _CLEAR_SHARE * np.count_nonzero(self.view.mask)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[PhantomFrame]:
        return map_ahead(self.render, range(len(self)))

    def render(self, index: int) -> PhantomFrame:
        time_s = index / self.fps
        picture, mask = self._endoscope.look(_pose(time_s), index)
        mask = self._monitor.place(mask)
        is_clear = np.count_nonzero(mask) >= self._clear_area and not mask[self._edge].any()
        frame = Frame(self._monitor.show(picture, time_s), "phantom", index, time_s)
        return PhantomFrame(frame, mask, bool(is_clear))

    def write(self, path: PathLike, progress: Progress = no_progress) -> Truth:
        """Write the clip as an MP4."""
        clear, away = [], []
        with VideoWriter(path) as writer:
            for shot in self:
                writer.write(shot.frame.rgb, shot.frame.time_s)
                clear.append(shot.is_clear)
                away.append(not shot.mask.any())
                progress("Generating a colonoscopy phantom", len(clear), len(self))
        return Truth(self._intervals(clear), self._intervals(away))

    def _intervals(self, flags: Sequence[bool]) -> list[Interval]:
        runs = [list(run) for flag, run in groupby(range(len(flags)), flags.__getitem__) if flag]
        return [(run[0] / self.fps, run[-1] / self.fps) for run in runs]


def _pose(time_s: float) -> Pose:
    times, *columns = _COURSE.T
    z, towards, across = (np.interp(time_s + _SMOOTHING_S, times, c, period=PERIOD_S).mean() for c in columns)
    phase = 2 * np.pi * time_s / PERIOD_S
    tremor = 0.008 * (np.sin(11 * phase) + 1j * np.sin(17 * phase))
    bend = (towards + 1j * across) * np.exp(1j * POLYP_ANGLE) + tremor
    return Pose(float(POLYP_Z + z), bend.real, bend.imag, 0.25 * np.sin(phase))
