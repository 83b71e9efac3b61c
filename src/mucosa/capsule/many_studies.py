"""Scoring many studies into one table. Each has its own folder, and a finished one is not scored again."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mucosa.capsule.cohort import COLUMNS, Cohort
from mucosa.capsule.journal import discard_journals
from mucosa.capsule.one_study import STUDY_FILES, StudyJob, score_study
from mucosa.capsule.plan import STUDIES_FOLDER, Planned
from mucosa.cohorts.cluster import reason, run_jobs
from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import read_json
from mucosa.core.output import MANIFEST, output_folder, remove_result, written_by
from mucosa.core.progress import Progress, no_progress
from mucosa.core.tables.table import write_csv

_MEMBER = "score STUDY..."
"""Marks the folders that a table owns, so that one which the user scored by itself is never removed."""


def score_cohort(
    studies: list[Planned], output: Path | None, job: StudyJob, scheduler: str | None, progress: Progress
) -> Cohort:
    if output is None:
        return _score_all(studies, None, job, scheduler, progress)
    from mucosa.capsule.report.page import write_cohort_report

    with output_folder(output, "score", ("studies.csv", "report.html")) as staging:
        cohort = _score_all(studies, output, job, scheduler, progress)
        write_csv(staging / "studies.csv", COLUMNS, cohort.rows())
        write_cohort_report(staging / "report.html", cohort)
    remove_other_studies(output, keep={study.name for study in studies})
    return cohort


def remove_other_studies(output: Path, keep: set[str]) -> None:
    """Remove what an earlier table wrote for studies that are no longer asked for."""
    kept = {name.casefold() for name in keep}
    for manifest in output.glob(f"{STUDIES_FOLDER}/*/{MANIFEST}"):
        folder = manifest.parent
        if folder.name.casefold() not in kept and written_by(folder) == _MEMBER:
            discard_journals(folder)
            remove_result(folder)
            with suppress(OSError):
                folder.rmdir()
                folder.parent.rmdir()


def _score_all(
    studies: list[Planned], output: Path | None, job: StudyJob, scheduler: str | None, progress: Progress
) -> Cohort:
    outcomes: dict[str, dict[str, Any] | Exception] = {}

    def within_study(task: str, done: float, total: float | None) -> None:
        progress(
            f"{task} ({len(outcomes) + 1} of {len(studies)})",
            len(outcomes) + done / (total or 1),
            len(studies),
        )

    progress("Scoring studies", 0, len(studies))
    work = partial(_summary, job, output, no_progress if scheduler else within_study)
    for study, outcome in run_jobs(work, studies, scheduler):
        outcomes[study.name] = outcome
        progress("Scoring studies", len(outcomes), len(studies))
    in_order = [(study, outcomes[study.name]) for study in studies]
    scored = [outcome for _, outcome in in_order if isinstance(outcome, dict)]
    failed = [failure_of(study, outcome) for study, outcome in in_order if isinstance(outcome, Exception)]
    if not scored:
        raise InputErrors("No study could be scored.", failed)
    return Cohort(scored, failed, output)


def failure_of(study: Planned, error: Exception) -> InputError:
    is_own = isinstance(error, InputError) and error.source in (str(study.path), study.path.name)
    return InputError(study.name, error.reason if isinstance(error, InputError) and is_own else reason(error))


def _summary(job: StudyJob, output: Path | None, progress: Progress, study: Planned) -> dict[str, Any]:
    scorer = job.scorer(study)
    folder = output and output / STUDIES_FOLDER / study.name
    if folder and all((folder / name).is_file() for name in STUDY_FILES):
        with suppress(InputError):
            earlier = read_json(folder / "study.json")
            if isinstance(earlier, dict) and earlier.get("fingerprint") == scorer.fingerprint:
                discard_journals(folder)  # A kill may have come just before this step.
                return earlier
    return score_study(scorer, study.name, folder, progress, _MEMBER).to_json()
