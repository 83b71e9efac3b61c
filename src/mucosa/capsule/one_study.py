"""Scoring one study, and writing its folder."""

from dataclasses import dataclass, replace
from pathlib import Path

from mucosa.capsule.frames import FrameScores
from mucosa.capsule.journal import Journal, discard_journals
from mucosa.capsule.plan import Planned
from mucosa.capsule.recording import Recording
from mucosa.capsule.rows import score_rows
from mucosa.capsule.scorer import Scorer, load_capsule_model
from mucosa.capsule.stored import STUDY_FILES, store_study
from mucosa.capsule.study import Study
from mucosa.cohorts.models import for_workers, model_digest, stored_card
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.runtime.segmenter import Segmenter


@dataclass(frozen=True)
class StudyJob:
    """How to score. It can travel to a worker, where the model is loaded anew."""

    model: PathLike | Segmenter
    device: str
    threads: int | None

    @classmethod
    def prepare(
        cls, model: PathLike | Segmenter, device: str, threads: int | None, remote: bool
    ) -> "StudyJob":
        segmenter = load_capsule_model(model, device="cpu" if remote else device)
        return cls(for_workers(segmenter) if remote else segmenter, device, threads)

    def scorer(self, study: Planned) -> Scorer:
        recording = Recording(study.path, study.bounds, study.frame_rate)
        return Scorer(recording, load_capsule_model(self.model, self.device), self.threads)

    def score(self, study: Planned, output: Path | None, progress: Progress = no_progress) -> Study:
        scorer = self.scorer(study)
        if output is None:
            return measure(scorer, study.name, Journal(), progress)
        with output_folder(output, "score", STUDY_FILES) as folder:
            scored = measure(scorer, study.name, Journal.within(output, scorer.fingerprint), progress)
            scored = replace(scored, output=output)
            write_study(folder, scored, scorer)
        discard_journals(output)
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
    )
