"""The shared copy of a result of `score`."""

import shutil
from pathlib import Path

from mucosa.capsule.cohort import Cohort
from mucosa.capsule.corrections import corrected, read_corrections, write_corrections
from mucosa.capsule.earlier import MEMBER
from mucosa.capsule.frames import FrameScores
from mucosa.capsule.plan import STUDIES_FOLDER
from mucosa.capsule.reports import write_cohort_reports, write_study_reports
from mucosa.capsule.stored import (
    STUDY_FILES,
    STUDY_TABLES,
    is_format_1,
    read_cohort,
    read_study,
    store_study,
    thumbnail_files,
    thumbnails_of_format_1,
)
from mucosa.capsule.study import Study
from mucosa.cohorts.design import Design
from mucosa.core.errors import InputError
from mucosa.core.output import PRIVATE, REVIEW, output_folder
from mucosa.core.task import Task
from mucosa.media.stills import read_image
from mucosa.sharing.common import NO_REASON, Copy, gated, only, shared_card


def share_study(result: Path, copy: Copy) -> None:
    study = read_study(result)
    copy.design(Design(), {})  # It refuses a column to keep.
    _write_study(study, result, copy.key.pseudonym("study", study.name), copy.folder, copy)


def share_cohort(result: Path, copy: Copy) -> None:
    cohort = read_cohort(result)
    scored, failed = [study.name for study in cohort.studies], [problem.source for problem in cohort.failed]
    names = {name: copy.key.pseudonym("study", name) for name in scored + failed}
    design, summaries = copy.design(cohort.design, names), []
    for done, name in enumerate(sorted(scored, key=names.__getitem__)):
        copy.progress("Copying studies", done, len(scored))
        own = result / STUDIES_FOLDER / name
        with output_folder(
            copy.folder / STUDIES_FOLDER / names[name], MEMBER, STUDY_FILES, STUDY_TABLES
        ) as to:
            summaries.append(_write_study(read_study(own), own, names[name], to, copy).summary)
    failures = [InputError(name, NO_REASON) for name in sorted(names[name] for name in failed)]
    write_cohort_reports(copy.folder, Cohort(summaries, failures, copy.folder, design))


def _write_study(study: Study, stored_in: Path, name: str, folder: Path, copy: Copy) -> Study:
    """Its files need no key: a frame has the same number in the original's `frames.csv`."""
    files = [f"file-{number}" for number in range(1, len(study.frames.sources) + 1)]
    shared = Study(
        name,
        FrameScores(study.frames.records, files),
        shared_card(study.model),
        is_bounded=study.is_bounded,
        is_timed=study.is_timed,
        parts=study.parts,
        skipped=[InputError(f"skipped-{number}", NO_REASON) for number, _ in enumerate(study.skipped, 1)],
        output=folder,
        frame_rate=study.frame_rate,
        model_digest=study.model_digest,
    )
    store_study(folder, shared, {})
    shutil.rmtree(folder / PRIVATE)  # It says where the copy lies.
    corrections = read_corrections(stored_in)
    frames = {number: only(edit, "verdict painted") for number, edit in corrections.frames.items()}
    write_corrections(folder, only(corrections, "shares", frames=frames))
    shared = corrected(shared)
    _write_thumbnails(shared, stored_in, folder, copy)
    write_study_reports(folder, shared, folder, len(corrections.shares))
    copy.written["studies"] += 1
    return shared


def _write_thumbnails(study: Study, stored_in: Path, folder: Path, copy: Copy) -> None:
    in_report = thumbnails_of_format_1(stored_in) if is_format_1(stored_in) else {}
    for frame in study.shown_frames:
        painted = thumbnail_files(stored_in / REVIEW, frame)
        paths = painted if painted[1].is_file() else thumbnail_files(stored_in, frame)
        with copy.if_readable():
            pictures = list(map(read_image, paths, in_report.get(frame, (None, None))))
            if not study.model_digest:  # Format 1 stored none, and is older than the gate.
                pictures = list(map(gated(pictures[0], Task.CLEANLINESS).blank, pictures))
            for path, picture in zip(thumbnail_files(folder, frame), pictures, strict=True):
                copy.write_picture(path.relative_to(copy.folder), picture)
