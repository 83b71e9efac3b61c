"""The tables and reports of `score`, made from what is stored and from a reviewer's corrections."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mucosa.capsule.cohort import Cohort
from mucosa.capsule.corrections import corrected, read_corrections
from mucosa.capsule.frames import FrameScores
from mucosa.capsule.report.page import Pictures, write_cohort_report, write_report
from mucosa.capsule.stored import (
    FRAME_COLUMNS,
    is_format_1,
    read_cohort,
    read_study,
    store_cohort,
    store_study,
    thumbnail_files,
    thumbnails_of_format_1,
)
from mucosa.capsule.study import Study
from mucosa.core.errors import InputError
from mucosa.core.files import write_json
from mucosa.core.output import REVIEW, revision
from mucosa.core.tables.table import write_csv

_DIGITS = 8


def write_study_reports(folder: Path, study: Study, stored_in: Path, painted: int = 0) -> None:
    # A review adds the frames that it has painted, and those that its painting has brought forward.
    files = [
        (n, thumbnail_files(at, n)) for at in (stored_in, stored_in / REVIEW) for n in study.shown_frames
    ]
    pictures = {n: Pictures(*map(Path.read_bytes, pair)) for n, pair in files if pair[1].is_file()}
    write_report(folder / "report.html", study, pictures, painted)
    columns = FRAME_COLUMNS if study.frames.has_dark else (*FRAME_COLUMNS, "non_clean")
    write_csv(folder / "frames.csv", columns, _rows(study.frames))
    write_json(folder / "study.json", study.to_json())


def write_cohort_reports(folder: Path, cohort: Cohort) -> None:
    store_cohort(folder, cohort)
    write_csv(folder / "studies.csv", *cohort.table())
    cohort.statistics.write(folder)
    write_cohort_report(folder / "report.html", cohort)


def refresh(folder: Path) -> list[InputError]:
    """Bring a finished study's files, or a cohort's own, up to date with the review.

    Returns the tables that the user has edited, which are left alone.
    """
    left_alone: list[InputError] = []
    is_study = (folder / "study.json").is_file()
    if is_study and is_format_1(folder):  # Its shares and pictures lie only in the files that are rewritten.
        with revision(folder, left_alone) as draft:
            store_study(draft, read_study(folder), thumbnails_of_format_1(folder))
    with revision(folder, left_alone) as draft:
        if is_study:
            study = read_study(folder)
            write_study_reports(draft, corrected(study), folder, len(read_corrections(folder).shares))
        else:
            write_cohort_reports(draft, read_cohort(folder))
    return left_alone


def _rows(frames: FrameScores) -> Iterator[dict[str, Any]]:
    for frame in frames:
        row = {**frame._asdict(), "non_clean": 1 - frame.clean}
        yield {
            key: round(value, _DIGITS) if isinstance(value, float) else value for key, value in row.items()
        }
