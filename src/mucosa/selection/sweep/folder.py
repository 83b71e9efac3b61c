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
from mucosa.core.task import Task
from mucosa.selection.candidates import CandidateTable
from mucosa.selection.criteria import PAPER, QUALITY, Floats

SWEEP_FILE = "sweep.json"
TABLE_FILE = "candidates.csv"
RUNS = "runs"
MEASUREMENTS = "measurements"
COLUMNS = ("name", *PAPER, *(f"test_{key}" for key in QUALITY), "train_samples", "train_minutes", "run")
_COMMANDS = {Task.LESIONS: "segment", Task.CLEANLINESS: "score"}


class Candidate(BaseModel):
    name: str
    folder: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")
    recipe: dict[str, Any]
    failure: str | None = None
    fps: float | None = None


class SharedSettings(BaseModel):
    """What is the same for every candidate, and so cannot change when a sweep resumes."""

    dataset: str
    """A digest of the samples and their splits."""
    budget: dict[str, float | None]
    seed: int


class SweepInfo(StoredLabels):
    terms: SharedSettings
    members: list[Candidate] = []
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

    def run_of(self, candidate: Candidate) -> Path:
        return self.path / RUNS / candidate.folder

    def measurement_path(self, candidate: Candidate) -> Path:
        return self.path / MEASUREMENTS / f"{candidate.folder}.json"

    def trained(self) -> list[Candidate]:
        return [candidate for candidate in self.info.members if self.measurement_path(candidate).is_file()]

    def measured(self) -> list[Candidate]:
        """The trained candidates, less any whose model failed when it was timed."""
        return [candidate for candidate in self.trained() if candidate.failure is None]

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(candidate) for candidate in self.measured()]

    def save(self) -> None:
        write_json(self.path / SWEEP_FILE, self.info.model_dump())
        write_csv(self.path / TABLE_FILE, COLUMNS, self.rows())

    def problems(self) -> list[InputError]:
        """The candidates that have no result, and why."""
        measured = self.measured()
        return [
            InputError(candidate.name, candidate.failure or "not trained yet; run `mucosa sweep` again")
            for candidate in self.info.members
            if candidate not in measured
        ]

    def finished_table(self) -> Path:
        if not (measured := self.measured()):
            raise InputError(self.path, "no candidate has finished; run `mucosa sweep` again")
        if any(candidate.fps is None for candidate in measured):
            raise InputError(
                self.path, "speeds are not measured yet; run `mucosa sweep` again with --stage speed"
            )
        return self.path / TABLE_FILE

    def resampled(self, candidates: CandidateTable) -> Floats | None:
        """The candidates' values for many draws of the validation patients, the same draws for each."""
        # This loads OpenCV, which a plain table does not need.
        from mucosa.selection.sweep.quality import resampled_quality

        by_patient = [self._measurement(self._named(name)).val_by_patient for name in candidates.names]
        if len(by_patient[0]["images"]) < 2:
            return None
        qualities = [resampled_quality(tally) for tally in by_patient]
        draws = np.tile(candidates.values, (len(qualities[0]["iou"]), 1, 1))
        for column, key in enumerate(candidates.criteria):
            if key in QUALITY:
                draws[..., column] = np.stack([quality[key] for quality in qualities], axis=1)
        return draws[np.isfinite(draws).all(axis=(1, 2))]  # A draw may hold no lesion at all.

    def model_of(self, name: str) -> str:
        return str(self.run_of(self._named(name)).absolute())

    def command_for(self, name: str) -> str:
        words = ["mucosa", _COMMANDS[self.info.task], "INPUT", "-o", "OUT", "--model", self.model_of(name)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _named(self, name: str) -> Candidate:
        for candidate in self.info.members:
            if candidate.name == name:
                return candidate
        raise InputError(self.path / TABLE_FILE, f"{name!r} is not of this sweep; rank a copy of the table")

    def _measurement(self, candidate: Candidate) -> Measurement:
        return read_stored(Measurement, self.measurement_path(candidate))

    def _row(self, candidate: Candidate) -> dict[str, Any]:
        found = self._measurement(candidate)
        return {
            "name": candidate.name,
            **found.val,
            "params": found.parameters / 1e6,
            "gmacs": found.macs / 1e9,
            "fps": candidate.fps,
            **{f"test_{key}": value for key, value in found.test.items()},
            "train_samples": found.train_samples,
            "train_minutes": found.train_minutes,
            "run": f"{RUNS}/{candidate.folder}",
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
