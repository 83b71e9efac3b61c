"""Outlining lesions in images, videos and DICOM."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mucosa.cohorts.cluster import reason, run_jobs
from mucosa.cohorts.design import Request
from mucosa.cohorts.models import JobModel, stored_card
from mucosa.cohorts.rerun import Rerun
from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import PathLike
from mucosa.core.progress import Progress, no_progress
from mucosa.media.sources import Source, find_sources
from mucosa.polyps.analysis import Job, Outcome
from mucosa.polyps.plan import Plan
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.procedures import design_for
from mucosa.polyps.results.schema import Index, Settings
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.writer import NOTHING_DONE, complete, open_draft
from mucosa.runtime.segmenter import Segmenter, load

_STILLS_A_JOB = 200


def segment(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    model: PathLike | Segmenter = "polyp",
    min_confidence: float | None = None,
    overlay: bool = True,
    keep_border: bool = False,
    labelme: bool = False,
    coco: bool = False,
    dicom: bool = False,
    every_frame: bool = False,
    add: bool = False,
    replace: bool = False,
    scheduler: str | None = None,
    table: PathLike | None = None,
    by: str | None = None,
    reader: str | None = None,
    against: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Summary:
    """Segment files and folders into `output`. Files that cannot be read are listed in `skipped`.

    What `output` holds of them already is not analysed again. Where it holds the results of other files,
    `add` keeps those and `replace` drops them.
    """
    rerun = Rerun(Path(output), add, replace)
    sources, problems = find_sources(inputs)
    if not sources:
        raise InputErrors(NOTHING_DONE, problems)
    segmenter = load(
        model, device="cpu" if scheduler else device, threads=threads, min_confidence=min_confidence
    )
    job_model = JobModel.of(segmenter, device, threads)
    settings = Settings(
        model=job_model.digest,
        min_confidence=segmenter.decision.min_confidence,
        overlay=overlay,
        keep_border=keep_border,
        labelme=labelme,
        coco=coco,
        dicom=dicom,
        every_frame=every_frame,
    )
    with open_draft(output, settings, [each.stem for each in sources if each.is_video], replace) as draft:
        plan = Plan(sources, draft, settings, rerun)
        design = design_for(Request(table, by, reader, against), plan.videos, plan.design)
        plan.begin()
        job = Job(job_model, PictureFiles(draft.path.absolute(), settings, segmenter.card.name))
        task = (
            f"Segmenting anew, with another {' and '.join(plan.differences)}"
            if plan.differences
            else "Segmenting"
        )
        if scheduler:
            outcomes = list(_on_workers(job, plan.todo, scheduler, partial(progress, task)))
        else:
            outcomes = list(_here(job, plan.todo, partial(progress, task)))
        problems += [outcome for outcome in outcomes if isinstance(outcome, InputError)]
        skipped = [(problem.source, problem.reason) for problem in problems]
        index = Index(card=stored_card(segmenter.card), settings=settings, skipped=skipped, design=design)
        return complete(draft, index, plan.finish(outcomes), plan.paths)


def _batches(sources: Sequence[Source], most_stills: int) -> list[list[Source]]:
    stills = [source for source in sources if not source.is_video]
    batches = [stills[start : start + most_stills] for start in range(0, len(stills), most_stills)]
    return batches + [[source] for source in sources if source.is_video]


def _here(job: Job, sources: Sequence[Source], progress: Callable[[int, int], None]) -> Iterator[Outcome]:
    total, done = sum(source.estimated_frames() for source in sources), 0

    def advance(frames: int) -> None:
        nonlocal done
        done += frames
        progress(min(done, total), total)

    for batch in _batches(sources, len(sources) or 1):
        yield from Job(job.model, job.files, advance)(batch)
    advance(total)


def _on_workers(
    job: Job, sources: Sequence[Source], scheduler: str, progress: Callable[[int, int], None]
) -> Iterator[Outcome]:
    located = [dataclasses.replace(source, folder=source.folder.absolute()) for source in sources]
    batches = _batches(located, _STILLS_A_JOB)
    progress(0, len(batches))
    jobs = run_jobs(Job(job.model.by_name(), job.files), batches, scheduler)
    for done, (batch, outcome) in enumerate(jobs, 1):
        if isinstance(outcome, Exception):
            outcome = [InputError(source.name, reason(outcome)) for source in batch]
        yield from outcome
        progress(done, len(batches))
