"""A sweep on disk: `sweep.json`, `candidates.csv`, and a run and its measurements for each candidate."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from mucosa.core.errors import InputError
from mucosa.core.files import read_stored, write_json
from mucosa.core.labels import StoredLabels
from mucosa.core.tables.table import write_csv
from mucosa.selection.candidates import Candidates
from mucosa.selection.criteria import PAPER, QUALITY, Floats

SWEEP_FILE = "sweep.json"
TABLE_FILE = "candidates.csv"
RUNS = "runs"
MEASUREMENTS = "measurements"
COLUMNS = ("name", *PAPER, *(f"test_{key}" for key in QUALITY), "train_samples", "train_minutes", "run")


class Member(BaseModel):
    """One candidate of a sweep."""

    name: str
    folder: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")
    recipe: dict[str, Any]
    failure: str | None = None
    fps: float | None = None


class Terms(BaseModel):
    """What is the same for every candidate, and so cannot change when a sweep resumes."""

    dataset: str
    """A digest of the samples and their splits."""
    budget: dict[str, float | None]
    seed: int


class SweepInfo(StoredLabels):
    terms: Terms
    members: list[Member] = []
    speed_measured_on: str | None = None


class Measurement(BaseModel):
    """All that is known of a trained candidate but its speed."""

    format_version: int = 1
    parameters: int
    macs: int
    train_samples: int
    train_minutes: float
    val: dict[str, float]
    test: dict[str, float]
    """Empty where the dataset has no test split."""
    val_by_patient: dict[str, list[list[float]]]
    """Patients x classes: how many images hold the class, and the sum of each score over them."""


@dataclass(frozen=True)
class SweepFolder:
    path: Path
    info: SweepInfo

    def run_of(self, member: Member) -> Path:
        return self.path / RUNS / member.folder

    def measurement_path(self, member: Member) -> Path:
        return self.path / MEASUREMENTS / f"{member.folder}.json"

    def trained(self) -> list[Member]:
        return [member for member in self.info.members if self.measurement_path(member).is_file()]

    def measured(self) -> list[Member]:
        """The trained candidates, less any whose model failed when it was timed."""
        return [member for member in self.trained() if member.failure is None]

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(member) for member in self.measured()]

    def save(self) -> None:
        write_json(self.path / SWEEP_FILE, self.info.model_dump())
        write_csv(self.path / TABLE_FILE, COLUMNS, self.rows())

    def problems(self) -> list[InputError]:
        """The candidates that have no result, and why."""
        measured = self.measured()
        return [
            InputError(member.name, member.failure or "not trained yet; run `mucosa sweep` again")
            for member in self.info.members
            if member not in measured
        ]

    def finished_table(self) -> Path:
        if not (measured := self.measured()):
            raise InputError(self.path, "no candidate has finished; run `mucosa sweep` again")
        if any(member.fps is None for member in measured):
            raise InputError(
                self.path, "speeds are not measured yet; run `mucosa sweep` again with --stage speed"
            )
        return self.path / TABLE_FILE

    def resampled(self, candidates: Candidates) -> Floats | None:
        """The candidates' values for many draws of the validation patients, the same draws for each."""
        from mucosa.selection.sweep.quality import (
            resampled_quality,  # OpenCV, which a plain table does not need.
        )

        by_patient = [self._measurement(self._member(name)).val_by_patient for name in candidates.names]
        if len(by_patient[0]["images"]) < 2:
            return None
        qualities = [resampled_quality(tally) for tally in by_patient]
        draws = np.tile(candidates.values, (len(qualities[0]["iou"]), 1, 1))
        for column, key in enumerate(candidates.criteria):
            if key in QUALITY:
                draws[..., column] = np.stack([quality[key] for quality in qualities], axis=1)
        return draws[np.isfinite(draws).all(axis=(1, 2))]  # A draw may hold no lesion at all.

    def model_of(self, name: str) -> str:
        return str(self.run_of(self._member(name)).absolute())

    def command_for(self, name: str) -> str:
        verb = "segment" if self.info.task.has_lesions else "score"
        words = ["mucosa", verb, "INPUT", "-o", "OUT", "--model", self.model_of(name)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _member(self, name: str) -> Member:
        for member in self.info.members:
            if member.name == name:
                return member
        raise InputError(self.path / TABLE_FILE, f"{name!r} is not of this sweep; rank a copy of the table")

    def _measurement(self, member: Member) -> Measurement:
        return read_stored(Measurement, self.measurement_path(member))

    def _row(self, member: Member) -> dict[str, Any]:
        found = self._measurement(member)
        return {
            "name": member.name,
            **found.val,
            "params": found.parameters / 1e6,
            "gmacs": found.macs / 1e9,
            "fps": member.fps,
            **{f"test_{key}": value for key, value in found.test.items()},
            "train_samples": found.train_samples,
            "train_minutes": found.train_minutes,
            "run": f"{RUNS}/{member.folder}",
        }


def open_sweep(folder: Path) -> SweepFolder:
    if not (folder / SWEEP_FILE).is_file():
        raise InputError(folder, f"not a sweep (no {SWEEP_FILE}); make one with `mucosa sweep`")
    return SweepFolder(folder, read_stored(SweepInfo, folder / SWEEP_FILE))


def find_sweep(path: Path) -> SweepFolder | None:
    """The sweep that `path` is, or whose own table it is. None for any other file."""
    if path.name in (TABLE_FILE, SWEEP_FILE) and path.with_name(SWEEP_FILE).is_file():
        return open_sweep(path.parent)
    return open_sweep(path) if path.is_dir() else None
