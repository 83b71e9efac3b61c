"""`mucosa score`: how much of the mucosa one capsule study, or each of many, shows."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from mucosa.capsule.bounds import Bounds
from mucosa.capsule.cohort import MEASURES, Cohort
from mucosa.capsule.many_studies import score_cohort
from mucosa.capsule.one_study import StudyJob
from mucosa.capsule.plan import has_bounds, plan_studies
from mucosa.capsule.study import Study
from mucosa.cohorts.cluster import run_jobs
from mucosa.cohorts.design import Request
from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike
from mucosa.core.progress import Progress, no_progress
from mucosa.runtime.segmenter import Segmenter

_Inputs = PathLike | Iterable[PathLike]


class _Options(TypedDict, total=False):
    """Those of `score` that have no bearing on the type of its result."""

    model: PathLike | Segmenter
    start: int | str | None
    end: int | str | None
    bounds: PathLike | None
    frame_rate: float | None
    table: PathLike | None
    by: str | None
    reader: str | None
    against: str | None
    scheduler: str | None
    device: str
    threads: int | None
    progress: Progress


# A `str` is an iterable of paths too, as far as a type checker can tell. The first overload that fits wins.
@overload
def score(  # type: ignore[overload-overlap]
    inputs: PathLike,
    output: PathLike | None = None,
    *,
    each: Literal[False] = False,
    **options: Unpack[_Options],
) -> Study: ...
@overload
def score(
    inputs: Iterable[PathLike],
    output: PathLike | None = None,
    *,
    each: Literal[False] = False,
    **options: Unpack[_Options],
) -> Cohort: ...
@overload
def score(
    inputs: _Inputs, output: PathLike | None = None, *, each: Literal[True], **options: Unpack[_Options]
) -> Cohort: ...
@overload
def score(
    inputs: _Inputs, output: PathLike | None = None, *, each: bool, **options: Unpack[_Options]
) -> Study | Cohort: ...
def score(
    inputs: _Inputs,
    output: PathLike | None = None,
    *,
    model: PathLike | Segmenter = "capsule",
    start: int | str | None = None,
    end: int | str | None = None,
    bounds: PathLike | None = None,
    frame_rate: float | None = None,
    each: bool = False,
    table: PathLike | None = None,
    by: str | None = None,
    reader: str | None = None,
    against: str | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Study | Cohort:
    """Score a folder of frames, a video or a DICOM file, and return its `Study`.

    A list of them gives a `Cohort`, as does a folder of them with `each`. `start` and `end` bound the small
    bowel, both included: a frame number from 0, a frame's file name, or a time such as "0:41:30". `bounds`
    is a table of them, with the columns `study`, `from` and `to`. Files are written only with an `output`,
    and then an interrupted run resumes. The other columns of `bounds` or of `table` join the cohort's, and
    `by` and `reader` name those for its `statistics`.
    """
    if bounds is None and table is not None and has_bounds(Path(table)):
        bounds = table
    studies = plan_studies(
        inputs, each=each, bounds=Bounds.parse(start, end), table=bounds, frame_rate=frame_rate
    )
    folder = None if output is None else Path(output).absolute()
    is_cohort = each or not isinstance(inputs, str | os.PathLike)
    if (by or reader) and not is_cohort:
        raise MucosaError("--by and --reader need several studies; for a folder of them, add --each.")
    paths = {study.name: study.path for study in studies}
    design = Request(table or bounds, by, reader, against).design("study", paths, MEASURES)
    job = StudyJob.prepare(model, device, threads, remote=scheduler is not None)
    if is_cohort:
        return score_cohort(studies, folder, job, scheduler, progress, design)
    if scheduler is None:
        study = job.score(studies[0], folder, progress)
    else:
        [(_, outcome)] = run_jobs(partial(job.score, output=folder), studies, scheduler)
        if isinstance(outcome, Exception):
            raise outcome
        study = outcome
    return study
