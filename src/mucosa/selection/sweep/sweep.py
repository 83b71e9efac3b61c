"""`mucosa sweep`: train many candidates on one budget, then measure each on the eight criteria."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mucosa.cohorts.cluster import reason, run_jobs
from mucosa.core.errors import InputError, InputErrors, MucosaError, needs_extra
from mucosa.core.files import PathLike
from mucosa.core.output import locked
from mucosa.core.progress import Progress, no_progress
from mucosa.data.dataset import Sample, data_digest, open_dataset
from mucosa.runtime.segmenter import load
from mucosa.selection.sweep.candidates import DEFAULT_CANDIDATES, candidates_for
from mucosa.selection.sweep.folder import (
    SWEEP_FILE,
    SharedSettings,
    SweepFolder,
    SweepInfo,
    open_sweep,
)
from mucosa.selection.sweep.speed import describe_machine, frames_a_second
from mucosa.selection.sweep.trial import Trial, validation_samples
from mucosa.training.folds import marks_anything
from mucosa.training.recipe import Recipe, load_recipe

STAGES = ("all", "train", "speed")
_SPEED_PICTURES = 5


@dataclass(frozen=True)
class Sweep:
    folder: Path
    candidates: list[dict[str, Any]]
    """The rows of `candidates.csv`."""
    skipped: list[InputError]

    def __fspath__(self) -> str:
        return str(self.folder)

    def to_json(self) -> dict[str, Any]:
        skipped = [problem.to_json() for problem in self.skipped]
        return {"sweep": str(self.folder), "candidates": self.candidates, "skipped": skipped}


def sweep(
    dataset: PathLike,
    output: PathLike,
    *,
    candidates: str | Iterable[str] = DEFAULT_CANDIDATES,
    recipe: PathLike | Recipe = "yan2023",
    samples: int | None = None,
    minutes: float | None = None,
    size: int | None = None,
    stage: str = "all",
    scheduler: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = no_progress,
) -> Sweep:
    """Train and measure candidates, by default Yan et al.'s 21 and our light network. The same call resumes.

    `samples` or `minutes` is each candidate's budget. Training runs on the workers of a Dask `scheduler` if
    one is given. Speeds are always measured here, after all training; `stage` does only `train` or `speed`.
    """
    if stage not in STAGES:
        raise MucosaError(f"Unknown stage {stage!r}; choose from {', '.join(STAGES)}.")
    if seed < 0:
        raise MucosaError(f"The seed must not be negative, not {seed}.")
    data, folder = open_dataset(dataset), Path(output).absolute()
    val = validation_samples(data, seed)
    if not marks_anything(data, (sample for sample in val if not sample.boxes)):
        raise InputError(data.folder, "has nothing outlined in its validation pictures, so IoU is undefined")
    with locked(folder):
        if stage == "speed":
            state = open_sweep(folder)
        else:
            shared = load_recipe(recipe)
            if samples is not None or minutes is not None:
                shared = shared.changed(budget={"samples": samples, "minutes": minutes})
            asked = [candidates] if isinstance(candidates, str) else list(candidates)
            members = candidates_for(asked, shared, size)
            budget = shared.budget.model_dump(exclude={"keep"})
            terms = SharedSettings(dataset=data_digest(data), budget=budget, seed=seed)
            if scheduler is None:
                _require_training(device)
            task, labels = data.labels.task, list(data.labels.names)
            state = _claim(folder, SweepInfo(task=task, labels=labels, terms=terms, members=members))
            trial = Trial(data.folder.absolute(), state, device, no_progress if scheduler else progress)
            _train_all(trial, scheduler, progress)
        is_untimed = any(candidate.fps is None for candidate in state.measured())
        if stage == "speed" or (stage == "all" and is_untimed):
            _measure_speeds(state, val, "cpu" if device == "cpu" else "auto", progress)
        if not state.measured():
            raise InputErrors("No candidate has finished:", state.problems())
        return Sweep(Path(output), state.rows(), state.problems())


def _require_training(device: str) -> None:
    """Say once what would otherwise fail every candidate."""
    with needs_extra("train"):
        from mucosa.training.hardware import pick_accelerator
    pick_accelerator(device)


def _claim(folder: Path, wanted: SweepInfo) -> SweepFolder:
    """Start a sweep, or go on with the one that is there. Finished candidates stay, asked for or not."""
    if (folder / SWEEP_FILE).exists():
        earlier = open_sweep(folder)
        members = {candidate.folder: candidate for candidate in wanted.members}
        for stored in earlier.info.members:
            asked = members.get(stored.folder)
            if asked and Recipe.model_validate(stored.recipe).stands_for(Recipe.model_validate(asked.recipe)):
                asked.recipe = stored.recipe
        changed = [name for name, value in wanted.terms if getattr(earlier.info.terms, name) != value]
        for candidate in earlier.trained():
            if members.get(candidate.folder, candidate).recipe != candidate.recipe:
                changed = changed or ["recipe or size"]
            members[candidate.folder] = candidate.model_copy(update={"failure": None})
        if changed and (earlier.trained() or any(folder.rglob("*.safetensors"))):
            raise InputError(
                folder, f"holds a sweep with another {' and '.join(changed)}; choose a new folder"
            )
        wanted.members, wanted.speed_measured_on = list(members.values()), earlier.info.speed_measured_on
    elif any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(folder, "is not empty and is not a sweep; choose a new folder")
    state = SweepFolder(folder, wanted)
    state.save()
    return state


def _train_all(trial: Trial, scheduler: str | None, progress: Progress) -> None:
    state = trial.sweep
    finished = state.measured()
    waiting = [candidate for candidate in state.info.members if candidate not in finished]
    progress("Training candidates", 0, len(waiting))
    for done, (candidate, outcome) in enumerate(run_jobs(trial, waiting, scheduler), 1):
        if isinstance(outcome, Exception):
            candidate.failure = reason(outcome)
        state.save()
        progress("Training candidates", done, len(waiting))
    shutil.rmtree(trial.cache.parent, ignore_errors=True)


def _measure_speeds(state: SweepFolder, val: Sequence[Sample], device: str, progress: Progress) -> None:
    """All in one go, also those timed before: speeds compare only within one run on one machine."""
    pictures = [sample.read()[0] for sample in val[:_SPEED_PICTURES]]
    members = state.measured()
    timings = run_jobs(
        lambda candidate: frames_a_second(load(state.run_of(candidate), device=device), pictures), members
    )
    for done, (candidate, outcome) in enumerate(timings, 1):
        if isinstance(outcome, Exception):
            candidate.failure, candidate.fps = reason(outcome), None
        else:
            candidate.fps = outcome
        progress("Measuring speeds", done, len(members))
    state.info.speed_measured_on = describe_machine(device)
    state.save()
