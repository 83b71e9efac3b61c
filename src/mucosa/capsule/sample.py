"""`mucosa sample`: frames to annotate, evenly over the ten stages, with the model's masks to correct."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mucosa.capsule.analysis import STAGES
from mucosa.capsule.bounds import Bounds
from mucosa.capsule.many_studies import failure_of
from mucosa.capsule.one_study import StudyJob
from mucosa.capsule.picking import Candidate, pick, shortlist
from mucosa.capsule.plan import Planned, plan_studies
from mucosa.capsule.recording import StudyFrame
from mucosa.capsule.scorer import Scorer
from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.core.segmentation import Segmentation
from mucosa.core.tables.table import write_csv
from mucosa.data.annotations import write_labelme
from mucosa.media.view.gate import gate
from mucosa.runtime.segmenter import Segmenter

MAX_SCAN = 200_000
_COLUMNS = ("image", "patient", "stage", "model_clean", "frame", "file")


@dataclass(frozen=True)
class Sampled:
    output: Path
    samples: list[dict[str, Any]]
    """The rows of `samples.csv`."""
    per_stage: int
    skipped: list[InputError]

    @property
    def stages(self) -> list[int]:
        """How many frames each stage got, cleanest first."""
        return [sum(row["stage"] == stage for row in self.samples) for stage in range(1, STAGES + 1)]

    def to_json(self) -> dict[str, Any]:
        return {
            "frames": len(self.samples),
            "per_stage": self.per_stage,
            "stages": self.stages,
            "samples": self.samples,
            "skipped": [problem.to_json() for problem in self.skipped],
        }


def sample(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    per_stage: int = 10,
    scan: int = 2000,
    model: PathLike | Segmenter = "capsule",
    start: int | str | None = None,
    end: int | str | None = None,
    bounds: PathLike | None = None,
    each: bool = False,
    seed: int = 0,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Sampled:
    """Pick up to `per_stage` frames of each stage, from about `scan` frames spread over each study.

    Studies and their bounds are given as for `score`. `mucosa import` reads the output once it is corrected.
    """
    if per_stage < 1 or not 1 <= scan <= MAX_SCAN or seed < 0:
        raise MucosaError(
            f"per_stage must be at least 1, scan from 1 to {MAX_SCAN:,}, and seed not negative."
        )
    studies = plan_studies(inputs, each=each, bounds=Bounds.parse(start, end), table=bounds)
    _refuse_own_input(Path(output), studies)
    job = StudyJob.prepare(model, device, threads, scheduler=None)
    rng = np.random.default_rng(seed)
    with output_folder(output, "sample", ("samples.csv", "*.png", "*.json"), ("*.json", "*.csv")) as staging:
        candidates: list[Candidate] = []
        skipped: list[InputError] = []
        for number, study in enumerate(studies, 1):
            report = partial(progress, f"Looking through {study.name} ({number} of {len(studies)})")
            candidates += shortlist(_scan(job, study, scan, skipped, report), per_stage, rng)
        if not candidates:
            raise InputErrors("No study could be read.", skipped)
        picked, rows = pick(candidates, per_stage), []
        for row in _write_all(job, studies, picked, staging):
            rows.append(row)
            progress("Writing frames", len(rows), len(picked))
        write_csv(staging / "samples.csv", _COLUMNS, rows)
    return Sampled(Path(output), rows, per_stage, skipped)


def _refuse_own_input(output: Path, studies: list[Planned]) -> None:
    for study in studies:
        if output.resolve().is_relative_to(study.path.resolve()):
            raise InputError(output, f"lies within the study {study.name}; choose a folder outside it")


def _scan(
    job: StudyJob,
    study: Planned,
    scan: int,
    skipped: list[InputError],
    report: Callable[[float, float], None],
) -> list[Candidate]:
    """Candidates from all along the study. What cannot be read joins `skipped`."""
    found = []
    try:
        scorer = job.scorer(study)
        total = scorer.recording.estimated_frames()
        step, order = math.ceil(total / scan), count()
        frames = scorer.recording.frames(lambda number: next(order) % step == 0)
        for candidate in scorer.map(partial(Candidate.of, study.name), frames):
            found.append(candidate)
            report(min(len(found) * step, total), total)
        if not found:
            raise scorer.recording.failure()
        skipped += [InputError(f"{study.name}/{bad.source}", bad.reason) for bad in scorer.recording.skipped]
    except MucosaError as error:
        skipped.append(failure_of(study, error))
    return found


def _write_all(
    job: StudyJob, studies: list[Planned], picked: list[Candidate], folder: Path
) -> Iterator[dict[str, Any]]:
    by_study: dict[str, dict[int, Candidate]] = defaultdict(dict)
    for candidate in sorted(picked, key=lambda candidate: candidate.frame):
        by_study[candidate.study][candidate.frame] = candidate
    for study in studies:
        if chosen := by_study[study.name]:
            scorer = job.scorer(study)
            frames = scorer.recording.frames_at({frame: each.time_s for frame, each in chosen.items()})
            yield from scorer.map(partial(_write_frame, folder, scorer, chosen), frames)


def _write_frame(
    folder: Path, scorer: Scorer, chosen: dict[int, Candidate], frame: StudyFrame, result: Segmentation
) -> dict[str, Any]:
    candidate = chosen[frame.number]
    image = folder / f"{candidate.study}_{frame.number:06}.png"
    gated = gate(result.frame, result.view)
    Image.fromarray(gated.rgb).save(image, compress_level=3)
    write_labelme(image.with_suffix(".json"), image, gated.counted(result.mask), result.labels)
    file = scorer.recording.sources[frame.file].name
    values = (image.name, candidate.study, candidate.stage, round(candidate.clean, 4), frame.number, file)
    return dict(zip(_COLUMNS, values, strict=True))
