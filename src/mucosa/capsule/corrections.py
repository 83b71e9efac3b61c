"""`review/frames.json` in a study's folder: the frames that a reviewer has checked or painted."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt

from mucosa.capsule.frames import FrameScores
from mucosa.capsule.study import Study
from mucosa.core.files import Stored, read_stored, write_stored
from mucosa.core.output import REVIEW

CORRECTIONS_FILE = f"{REVIEW}/frames.json"


class FrameEdit(Stored):
    verdict: Literal["accepted", "rejected"] | None = None
    """On the mask as it is shown: the painted one, or else the model's."""
    painted: list[NonNegativeInt] | None = None
    """The whole frame's classes row by row, as runs: a class, its length, the next class and so on."""


class Corrections(Stored):
    format_version: int = 2
    frames: dict[NonNegativeInt, FrameEdit] = Field(default_factory=dict)
    """By frame number. Only those about which something was said."""
    shares: dict[NonNegativeInt, dict[Literal["clean", "non_clean", "dark", "whole_crop"], float]] = {}
    """Of the painted ones."""


def read_corrections(folder: Path) -> Corrections:
    path = folder / CORRECTIONS_FILE
    return read_stored(Corrections, path) if path.exists() else Corrections()


def write_corrections(folder: Path, corrections: Corrections) -> None:
    """A study about which nothing is said has no file."""
    if corrections.frames:
        write_stored(folder / CORRECTIONS_FILE, corrections)
    else:
        (folder / CORRECTIONS_FILE).unlink(missing_ok=True)


def corrected(study: Study) -> Study:
    """A stored study as its tables and report give it: painted frames have their painted shares."""
    shares = read_corrections(study.output).shares if study.output else {}
    frames = FrameScores(study.frames.records.copy(), study.frames.sources)
    for number, own in shares.items():
        for name, share in own.items():
            frames.records[name][frames.records["frame"] == number] = share
    return replace(study, frames=frames) if shares else study
