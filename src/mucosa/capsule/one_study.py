"""Scoring one study, and writing its folder."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mucosa.capsule.corrections import corrected
from mucosa.capsule.earlier import EarlierStudies, content_of, holds
from mucosa.capsule.frames import FrameScores
from mucosa.capsule.journal import Journal, discard_journals
from mucosa.capsule.plan import Planned
from mucosa.capsule.recording import Recording
from mucosa.capsule.rows import score_rows
from mucosa.capsule.scorer import Scorer, load_capsule_model
from mucosa.capsule.stored import STUDY_FILES, STUDY_TABLES, read_study, store_study
from mucosa.capsule.study import Study
from mucosa.cohorts.cluster import run_jobs
from mucosa.cohorts.models import JobModel, model_digest, stored_card
from mucosa.cohorts.rerun import Rerun
from mucosa.core.files import PathLike
from mucosa.core.output import Draft, resumable_output
from mucosa.core.progress import Progress, no_progress
from mucosa.runtime.segmenter import Segmenter


@dataclass(frozen=True)
class StudyJob:
    """How to score, and where."""

    model: JobModel
    scheduler: str | None = None

    @classmethod
    def prepare(
        cls, model: PathLike | Segmenter, device: str, threads: int | None, scheduler: str | None
    ) -> "StudyJob":
        segmenter = load_capsule_model(model, device="cpu" if scheduler else device)
        return cls(JobModel.of(segmenter, device, threads), scheduler)

    def for_workers(self) -> "StudyJob":
        return replace(self, model=self.model.by_name()) if self.scheduler else self

    def scorer(self, study: Planned) -> Scorer:
        recording = Recording(study.path, study.bounds, study.frame_rate)
        return Scorer(recording, self.model.load(threads=1), self.model.threads)

    def fingerprint(self, study: Planned) -> str:
        return self.scorer(study).fingerprint


def open_draft(rerun: Rerun, writes: Sequence[str], tables: Sequence[str]) -> AbstractContextManager[Draft]:
    return resumable_output(rerun.folder, "score", writes, tables, rerun.replace)


def score_study(study: Planned, rerun: Rerun | None, job: StudyJob, progress: Progress) -> Study:
    if rerun is None:
        return _run(study, None, job, progress)
    with open_draft(rerun, STUDY_FILES, STUDY_TABLES) as draft:
        earlier = EarlierStudies([study], draft, rerun, job.model.digest, job.fingerprint)
        draft.clear()
        is_scored = (draft.folder / "study.json").exists()  # Saves listing a new study's files twice.
        if is_scored and holds(draft.folder, job.fingerprint(study)) and not draft.edited(STUDY_TABLES):
            scored, folder = corrected(read_study(draft.folder)), draft.folder
        else:
            scored, folder = _run(study, draft, job, progress), draft.path
        earlier.settle({earlier.studies[0].name: folder})
    discard_journals(draft.folder)
    return scored


def _run(study: Planned, draft: Draft | None, job: StudyJob, progress: Progress) -> Study:
    work = partial(_score, job.for_workers(), draft, no_progress if job.scheduler else progress)
    outcome = dict(run_jobs(work, [study], job.scheduler))[study] if job.scheduler else work(study)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _score(job: StudyJob, draft: Draft | None, progress: Progress, study: Planned) -> Study:
    scorer = job.scorer(study)
    if draft is None:
        return measure(scorer, study.name, Journal(), progress)
    scored = measure(scorer, study.name, Journal.within(draft.folder, scorer.fingerprint), progress)
    write_study(draft.path, scored := replace(scored, output=draft.folder), scorer)
    return scored


def write_study(folder: Path, study: Study, scorer: Scorer) -> None:
    from mucosa.capsule.report.page import pictures_of
    from mucosa.capsule.reports import write_study_reports

    shown = scorer.recording.frames_at({n: study.frames.numbered(n).time_s for n in study.shown_frames})
    store_study(folder, study, dict(scorer.map(lambda frame, seen: (frame.number, pictures_of(seen)), shown)))
    write_study_reports(folder, study, folder)


def measure(scorer: Scorer, name: str, journal: Journal, progress: Progress) -> Study:
    recording, task = scorer.recording, f"Scoring {name}"
    total = recording.estimated_frames()
    progress(task, journal.count, total)
    for record in score_rows(scorer, journal, total):
        journal.add(record)
        progress(task, journal.count, max(total, journal.count))
    if not journal.count:
        raise recording.failure()
    progress(task, journal.count, journal.count)
    return Study(
        name,
        FrameScores(journal.records(), [source.name for source in recording.sources]),
        stored_card(scorer.segmenter.card),
        is_bounded=not recording.bounds.is_whole,
        is_timed=recording.bounds.has_times or recording.frame_rate is not None,
        parts=recording.parts,
        skipped=recording.skipped,
        fingerprint=scorer.fingerprint,
        frame_rate=recording.frame_rate,
        origin=recording.path,
        model_folder=scorer.segmenter.folder,
        model_digest=model_digest(scorer.segmenter),
        content=content_of(recording.sources),
    )
