"""Scoring many studies into one table. Each has its own folder, and a finished one is not scored again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from mucosa.capsule.cohort import MEASURES, Cohort
from mucosa.capsule.earlier import MEMBER, EarlierStudies, holds
from mucosa.capsule.journal import Journal, discard_journals
from mucosa.capsule.one_study import StudyJob, measure, open_draft, write_study
from mucosa.capsule.plan import STUDIES_FOLDER, Planned
from mucosa.capsule.stored import STUDY_FILES, STUDY_TABLES, read_cohort, read_summary
from mucosa.capsule.summary import StudySummary
from mucosa.cohorts.cluster import reason, run_jobs
from mucosa.cohorts.design import Request
from mucosa.cohorts.rerun import Rerun
from mucosa.cohorts.statistics.summary import STATISTICS_FILES
from mucosa.core.errors import InputError, InputErrors
from mucosa.core.output import Draft, output_folder
from mucosa.core.progress import Progress, no_progress

T = TypeVar("T")
_TABLES = ("studies.csv", *STATISTICS_FILES)


def score_cohort(
    studies: list[Planned], rerun: Rerun | None, job: StudyJob, request: Request, progress: Progress
) -> Cohort:
    if rerun is None:
        design = request.design("study", {study.name: study.path for study in studies}, MEASURES)
        summaries, failed = _score_all(studies, partial(_measured, job.for_workers()), job, progress)
        return Cohort(list(summaries.values()), failed, None, design)
    from mucosa.capsule.reports import write_cohort_reports

    with open_draft(rerun, [*_TABLES, "report.html", "result"], _TABLES) as draft:
        earlier = EarlierStudies(studies, draft, rerun, job.model.digest, job.fingerprint)
        last = None
        with suppress(InputError):
            last = read_cohort(draft.folder).design if rerun.add else None
        design = request.design("study", earlier.paths, MEASURES, last)
        kept = earlier.keep_absent()
        scored, failed = _score_all(
            earlier.studies, partial(_stored, job.for_workers(), draft), job, progress
        )
        earlier.settle(kept | scored, failed)
        cohort = Cohort(list(map(read_summary, (kept | scored).values())), failed, draft.folder, design)
        write_cohort_reports(draft.path, cohort)
    discard_journals(draft.folder)
    return cohort


def _score_all(
    studies: Sequence[Planned], work: Callable[[Progress, Planned], T], job: StudyJob, progress: Progress
) -> tuple[dict[str, T], list[InputError]]:
    outcomes: dict[str, T | Exception] = {}

    def within_study(task: str, done: float, total: float | None) -> None:
        count = len(outcomes)
        progress(f"{task} ({count + 1} of {len(studies)})", count + done / (total or 1), len(studies))

    progress("Scoring studies", 0, len(studies))
    one = partial(work, no_progress if job.scheduler else within_study)
    for study, outcome in run_jobs(one, studies, job.scheduler):
        outcomes[study.name] = outcome
        progress("Scoring studies", len(outcomes), len(studies))
    in_order = [(study, outcomes[study.name]) for study in studies]
    scored = {study.name: outcome for study, outcome in in_order if not isinstance(outcome, Exception)}
    failed = [failure_of(study, outcome) for study, outcome in in_order if isinstance(outcome, Exception)]
    if not scored:
        raise InputErrors("No study could be scored.", failed)
    return scored, failed


def failure_of(study: Planned, error: Exception) -> InputError:
    is_own = isinstance(error, InputError) and error.source in (str(study.path), study.path.name)
    return InputError(study.name, error.reason if isinstance(error, InputError) and is_own else reason(error))


def _measured(job: StudyJob, progress: Progress, study: Planned) -> StudySummary:
    return measure(job.scorer(study), study.name, Journal(), progress).summary


def _stored(job: StudyJob, draft: Draft, progress: Progress, study: Planned) -> Path:
    """The folder that holds the study's result, once it does."""
    scorer, own = job.scorer(study), f"{STUDIES_FOLDER}/{study.name}"
    for output in (draft.folder, draft.path):
        if holds(output / own, scorer.fingerprint):
            return output / own
    with output_folder(draft.path / own, MEMBER, STUDY_FILES, STUDY_TABLES) as folder:
        scored = measure(scorer, study.name, Journal.within(draft.path / own, scorer.fingerprint), progress)
        write_study(folder, replace(scored, output=draft.folder / own), scorer)
    return draft.path / own
