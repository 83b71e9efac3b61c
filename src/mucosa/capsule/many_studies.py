"""Scoring many studies into one table. Each has its own folder, and a finished one is not scored again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mucosa.capsule.cohort import Cohort
from mucosa.capsule.journal import Journal
from mucosa.capsule.one_study import StudyJob, measure, write_study
from mucosa.capsule.plan import STUDIES_FOLDER, Planned
from mucosa.capsule.stored import STUDY_FILES, read_summary
from mucosa.capsule.summary import StudySummary
from mucosa.cohorts.cluster import reason, run_jobs
from mucosa.cohorts.design import Design
from mucosa.cohorts.statistics.summary import STATISTICS_FILES
from mucosa.core.errors import InputError, InputErrors
from mucosa.core.output import MANIFEST, Draft, files_written, output_folder, resumable_output, written_by
from mucosa.core.progress import Progress, no_progress

_MEMBER = "score STUDY..."
"""Marks the folders that a table owns, so that one which the user scored by itself is never removed."""


def score_cohort(
    studies: list[Planned],
    output: Path | None,
    job: StudyJob,
    scheduler: str | None,
    progress: Progress,
    design: Design,
) -> Cohort:
    if output is None:
        return replace(_score_all(studies, None, job, scheduler, progress), design=design)
    from mucosa.capsule.reports import write_cohort_reports

    with resumable_output(
        output, "score", ("studies.csv", "report.html", "result", *STATISTICS_FILES)
    ) as draft:
        cohort = replace(_score_all(studies, draft, job, scheduler, progress), design=design)
        kept = [each.name for each in cohort.studies if _holds(draft.folder, each.name, each.fingerprint)]
        draft.keep(member_files(draft.folder, kept))
        draft.dropped += member_files(
            draft.folder, [name for name in members(draft.folder) if name not in kept]
        )
        draft.clear(
            but=member_files(draft.path, [each.name for each in cohort.studies if each.name not in kept])
        )
        write_cohort_reports(draft.path, cohort)
    return cohort


def members(output: Path) -> list[str]:
    folders = (manifest.parent for manifest in output.glob(f"{STUDIES_FOLDER}/*/{MANIFEST}"))
    return [folder.name for folder in folders if written_by(folder) == _MEMBER]


def member_files(output: Path, names: Sequence[str]) -> set[str]:
    folders = (f"{STUDIES_FOLDER}/{name}" for name in names)
    return {f"{own}/{name}" for own in folders for name in (*files_written(output / own), MANIFEST)}


def _score_all(
    studies: list[Planned], draft: Draft | None, job: StudyJob, scheduler: str | None, progress: Progress
) -> Cohort:
    outcomes: dict[str, StudySummary | Exception] = {}

    def within_study(task: str, done: float, total: float | None) -> None:
        progress(
            f"{task} ({len(outcomes) + 1} of {len(studies)})",
            len(outcomes) + done / (total or 1),
            len(studies),
        )

    progress("Scoring studies", 0, len(studies))
    work = partial(_summary, job, draft, no_progress if scheduler else within_study)
    for study, outcome in run_jobs(work, studies, scheduler):
        outcomes[study.name] = outcome
        progress("Scoring studies", len(outcomes), len(studies))
    in_order = [(study, outcomes[study.name]) for study in studies]
    scored = [outcome for _, outcome in in_order if isinstance(outcome, StudySummary)]
    failed = [failure_of(study, outcome) for study, outcome in in_order if isinstance(outcome, Exception)]
    if not scored:
        raise InputErrors("No study could be scored.", failed)
    return Cohort(scored, failed, draft.folder if draft else None)


def failure_of(study: Planned, error: Exception) -> InputError:
    is_own = isinstance(error, InputError) and error.source in (str(study.path), study.path.name)
    return InputError(study.name, error.reason if isinstance(error, InputError) and is_own else reason(error))


def _holds(output: Path, name: str, fingerprint: str | None) -> bool:
    folder = output / STUDIES_FOLDER / name
    with suppress(InputError):
        is_whole = all((folder / name).exists() for name in STUDY_FILES)
        return is_whole and read_summary(folder).fingerprint == fingerprint
    return False


def _summary(job: StudyJob, draft: Draft | None, progress: Progress, study: Planned) -> StudySummary:
    scorer, own = job.scorer(study), f"{STUDIES_FOLDER}/{study.name}"
    if draft is None:
        return measure(scorer, study.name, Journal(), progress).summary
    for output in (draft.folder, draft.path):
        if _holds(output, study.name, scorer.fingerprint):
            return read_summary(output / own)
    with output_folder(draft.path / own, _MEMBER, STUDY_FILES) as folder:
        scored = measure(scorer, study.name, Journal.within(draft.path / own, scorer.fingerprint), progress)
        write_study(folder, replace(scored, output=draft.folder / own), scorer)
    return scored.summary
