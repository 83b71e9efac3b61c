"""Scoring one study, and writing its folder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mucosa.capsule.frames import FrameScores
from mucosa.capsule.journal import Journal, discard_journals
from mucosa.capsule.plan import Planned
from mucosa.capsule.recording import Recording
from mucosa.capsule.scorer import Scorer, load_capsule_model, score_row
from mucosa.capsule.study import Study
from mucosa.core.files import PathLike, write_json
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.core.tables.table import write_csv
from mucosa.runtime.segmenter import Segmenter
from mucosa.runtime.store import BUNDLED

STUDY_FILES = ("study.json", "frames.csv", "report.html")
_COLUMNS = ("frame", "source", "time_s", "clean", "dark", "floats")
_DIGITS = 8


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
        if not remote:
            return cls(segmenter, device, threads)
        folder = segmenter.folder
        return cls(folder.name if folder.parent == BUNDLED else folder.absolute(), device, threads)

    def scorer(self, study: Planned) -> Scorer:
        recording = Recording(study.path, study.bounds, study.frame_rate)
        return Scorer(recording, load_capsule_model(self.model, self.device), self.threads)

    def score(self, study: Planned, output: Path | None, progress: Progress = no_progress) -> Study:
        return score_study(self.scorer(study), study.name, output, progress)


def score_study(
    scorer: Scorer, name: str, output: Path | None, progress: Progress, command: str = "score"
) -> Study:
    if output is None:
        return _measure(scorer, name, Journal(), progress)
    from mucosa.capsule.report.page import pictures_of, write_report

    with output_folder(output, command, STUDY_FILES) as staging:
        study = _measure(scorer, name, Journal.within(output, scorer.fingerprint), progress)
        study = replace(study, output=output, fingerprint=scorer.fingerprint)
        slots = scorer.recording.frames_at({n: study.frames.numbered(n).time_s for n in study.shown_frames})
        pictures = dict(scorer.map(lambda slot, result: (slot.number, pictures_of(result)), slots))
        write_report(staging / "report.html", study, pictures)
        columns = _COLUMNS if study.frames.has_dark else (*_COLUMNS, "non_clean")
        write_csv(staging / "frames.csv", columns, _rows(study.frames))
        write_json(staging / "study.json", study.to_json())
    discard_journals(output)
    return study


def _measure(scorer: Scorer, name: str, journal: Journal, progress: Progress) -> Study:
    recording, task = scorer.recording, f"Scoring {name}"
    total = recording.estimated_frames()
    progress(task, journal.count, total)
    for record in scorer.map(score_row, recording.frames(journal.lacks)):
        journal.add(record)
        progress(task, journal.count, max(total, journal.count))
    if not journal.count:
        raise recording.failure()
    progress(task, journal.count, journal.count)
    return Study(
        name,
        FrameScores(journal.records(), [source.name for source in recording.sources]),
        scorer.segmenter.card,
        is_bounded=not recording.bounds.is_whole,
        is_timed=recording.bounds.has_times or recording.frame_rate is not None,
        parts=recording.parts,
        skipped=recording.skipped,
    )


def _rows(frames: FrameScores) -> Iterator[dict[str, Any]]:
    for frame in frames:
        row = {**frame._asdict(), "non_clean": 1 - frame.clean}
        yield {
            key: round(value, _DIGITS) if isinstance(value, float) else value for key, value in row.items()
        }
