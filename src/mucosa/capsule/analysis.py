"""What a run of frames says: its band, stages, thirds, poorly seen stretches and kinds of darkness."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from mucosa.capsule.frames import FrameScores, known

STAGES = 10
HIGH, INTERMEDIATE = 0.75, 0.5
"""The bands of Ju et al. 2023 begin at these scores."""
GLIMPSE_FRAMES = 2
"""This many well seen frames do not end a poorly seen stretch."""
PASSING_FRAMES = 5
"""Darkness that lifts within this many frames is passing."""


@dataclass(frozen=True)
class Section:
    """Consecutive frames, and their mean shares."""

    first: int
    last: int
    start_s: float | None
    end_s: float | None
    frames: int
    clean: float
    dark: float | None
    floats: float | None
    typical_frame: int
    """A third of the frames are seen worse. In a poor stretch, it is never one of the glimpses."""

    @classmethod
    def of(cls, frames: FrameScores) -> "Section":
        first, last, clean = frames[0], frames[-1], float(frames.clean.mean())
        typical = frames[int(np.argsort(frames.clean)[(len(frames) - 1) // 3])].frame
        dark, floats = known(frames.dark.mean()), known(frames.floats.mean())
        return cls(
            first.frame, last.frame, first.time_s, last.time_s, len(frames), clean, dark, floats, typical
        )


@dataclass(frozen=True)
class Stage:
    stage: int
    frames: int
    share: float
    """Of the study's frames."""
    sample_frame: int | None


@dataclass(frozen=True)
class Darkness:
    """The mean dark share, parted by how long it lasts. It has not been validated."""

    passing: float
    lasting: float
    score_without_passing: float | None
    experimental: bool = True


def band(score: float) -> str:
    return "high" if score >= HIGH else "intermediate" if score >= INTERMEDIATE else "low"


def stage_of(clean: ArrayLike) -> NDArray[np.int64]:
    """1 from 90% clean, 2 from 80%, down to 10 under 10%."""
    return np.maximum(1, STAGES - np.floor(np.multiply(clean, STAGES) + 1e-9).astype(np.int64))


def stages(frames: FrameScores) -> list[Stage]:
    """Each stage, with the frame that lies nearest its middle."""
    numbers, found = stage_of(frames.clean), []
    for stage in range(1, STAGES + 1):
        members = np.flatnonzero(numbers == stage)
        distance = np.abs(frames.clean[members] - (1 - (stage - 0.5) / STAGES))
        sample = frames[int(members[distance.argmin()])].frame if len(members) else None
        found.append(Stage(stage, len(members), len(members) / len(frames), sample))
    return found


def thirds(frames: FrameScores) -> list[Section]:
    """Three sections of equally many frames; none for a study of one or two."""
    cuts = [round(len(frames) * part / 3) for part in range(4)]
    return [Section.of(frames[cuts[part] : cuts[part + 1]]) for part in range(3)] if len(frames) >= 3 else []


def poor_stretches(frames: FrameScores, most: int = 4) -> list[Section]:
    """The longest runs of frames that are less than half clean, longest first."""
    poor = np.flatnonzero(frames.clean < INTERMEDIATE)
    if not len(poor):
        return []
    breaks = np.flatnonzero(np.diff(poor) > GLIMPSE_FRAMES + 1)
    starts, ends = poor[np.append(0, breaks + 1)], poor[np.append(breaks, -1)] + 1
    longest = np.argsort(starts - ends, kind="stable")[:most]
    return [Section.of(frames[starts[run] : ends[run]]) for run in longest]


def distinct_score(frames: FrameScores) -> float:
    """The mean clean share when each view counts once, however long the capsule lingered at it."""
    views = frames.views - 1
    return float((np.bincount(views, frames.clean) / np.bincount(views)).mean())


def clean_of_lit(clean: float, dark: float) -> float | None:
    """The clean share once `dark` is left out; None if nothing remains."""
    return min(1.0, clean / (1 - dark)) if dark < 1 - 1e-6 else None


def lasting_dark(dark: NDArray[np.float64]) -> NDArray[np.float64]:
    """The part of each frame's dark share that holds through more than `PASSING_FRAMES` frames around it.

    It follows amounts, not places: the capsule tumbles, so a pixel is not the same mucosa a frame later.
    """
    window = min(PASSING_FRAMES + 1, len(dark))
    held = sliding_window_view(dark, window).min(axis=1)
    return sliding_window_view(np.pad(held, window - 1), window).max(axis=1)


def darkness(frames: FrameScores) -> Darkness | None:
    """None where the model has no dark class, or the study is too short to tell."""
    if not frames.has_dark or len(frames) <= PASSING_FRAMES:
        return None
    lasting = lasting_dark(frames.dark)
    passing = float((frames.dark - lasting).mean())
    return Darkness(passing, float(lasting.mean()), clean_of_lit(float(frames.clean.mean()), passing))
