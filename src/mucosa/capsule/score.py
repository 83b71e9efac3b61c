"""`mucosa score`: how much of the mucosa one capsule study, or each of many, shows."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from mucosa.capsule.bounds import Bounds
from mucosa.capsule.cohort import Cohort
from mucosa.capsule.many_studies import score_cohort
from mucosa.capsule.one_study import StudyJob, score_study
from mucosa.capsule.plan import has_bounds, plan_studies
from mucosa.capsule.study import Study
from mucosa.cohorts.design import Request
from mucosa.cohorts.rerun import Rerun
from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike
from mucosa.core.progress import Progress, no_progress
from mucosa.runtime.segmenter import Segmenter

_Inputs = PathLike | Iterable[PathLike]
_Output = PathLike | None
_No = Literal[False]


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
    replace: bool
    scheduler: str | None
    device: str
    threads: int | None
    progress: Progress


# A `str` is an iterable of paths too, as far as a type checker can tell. The first overload that fits wins.
@overload
def score(  # type: ignore[overload-overlap]
    inputs: PathLike,
    output: _Output = None,
    *,
    each: _No = False,
    add: _No = False,
    **options: Unpack[_Options],
) -> Study: ...
@overload
def score(
    inputs: Iterable[PathLike],
    output: _Output = None,
    *,
    each: _No = False,
    add: _No = False,
    **options: Unpack[_Options],
) -> Cohort: ...
@overload
def score(
    inputs: _Inputs,
    output: _Output = None,
    *,
    each: Literal[True],
    add: bool = False,
    **options: Unpack[_Options],
) -> Cohort: ...
@overload
def score(
    inputs: _Inputs,
    output: _Output = None,
    *,
    each: bool = False,
    add: Literal[True],
    **options: Unpack[_Options],
) -> Cohort: ...
@overload
def score(
    inputs: _Inputs, output: _Output = None, *, each: bool, add: bool = False, **options: Unpack[_Options]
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
    add: bool = False,
    replace: bool = False,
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
    `by` and `reader` name those for its `statistics`. Where `output` holds other studies, `add` keeps them,
    which gives a `Cohort`, and `replace` drops them.
    """
    if bounds is None and table is not None and has_bounds(Path(table)):
        bounds = table
    studies = plan_studies(
        inputs, each=each, bounds=Bounds.parse(start, end), table=bounds, frame_rate=frame_rate
    )
    rerun = None if output is None else Rerun(Path(output).absolute(), add, replace)
    is_cohort = each or add or not isinstance(inputs, str | os.PathLike)
    if (by or reader) and not is_cohort:
        raise MucosaError("--by and --reader need several studies; for a folder of them, add --each.")
    job = StudyJob.prepare(model, device, threads, scheduler)
    if is_cohort:
        return score_cohort(studies, rerun, job, Request(table or bounds, by, reader, against), progress)
    return score_study(studies[0], rerun, job, progress)
