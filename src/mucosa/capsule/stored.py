"""A scored study's folder: the one writer, and the reader."""

import math
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np

from mucosa.capsule.cohort import Cohort
from mucosa.capsule.frames import ROW, FrameScores
from mucosa.capsule.plan import STUDIES_FOLDER
from mucosa.capsule.study import Study
from mucosa.capsule.summary import StudySummary
from mucosa.cohorts.design import Design
from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, Stored, read_stored, write_stored
from mucosa.core.origins import read_origins, write_origins
from mucosa.core.tables.stored import read_csv
from mucosa.runtime.card import InputSpec, ModelCard

STUDY_FILES = ("study.json", "frames.csv", "report.html", "result")
STUDY_TABLES = ("frames.csv",)
_INDEX, _FRAMES, _THUMBNAILS = "result/index.json", "result/frames.npy", "result/thumbnails"
_COHORT = "result/cohort.json"
FRAME_COLUMNS = ("frame", "source", "time_s", "clean", "dark", "floats")
_THUMBNAIL = re.compile(rb'src="data:image/jpeg;base64,([^"]+)" alt="Frame (\d+)"')
_DAMAGED = "is missing or damaged; score the study again"


class _Index(Stored):
    format_version: int = 2
    model: ModelCard
    model_digest: str = ""
    content: str = ""
    is_timed: bool = False
    frame_rate: float | None = None
    sources: list[str]


class _CohortIndex(Stored):
    format_version: int = 2
    studies: list[str]
    failed: list[tuple[str, str]]
    design: Design = Design()


def store_study(folder: Path, study: Study, thumbnails: Mapping[int, tuple[bytes, bytes]]) -> None:
    """What the model gave. `folder` is a draft of `study.output`."""
    own = {name: getattr(study, name) for name in _Index.model_fields if hasattr(study, name)}
    write_stored(folder / _INDEX, _Index(**own, sources=list(study.frames.sources)))
    # NumPy's own file writing does not say that the disk is full.
    np.save(array := BytesIO(), study.frames.records, allow_pickle=False)
    (folder / _FRAMES).write_bytes(array.getbuffer())
    paths = {"study": study.origin, "model": study.model_folder}
    write_origins(folder, study.output or folder, {name: path for name, path in paths.items() if path})
    for frame, pair in thumbnails.items():
        for path, jpeg in zip(thumbnail_files(folder, frame), pair, strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(jpeg)


def store_cohort(folder: Path, cohort: Cohort) -> None:
    failed = [(problem.source, problem.reason) for problem in cohort.failed]
    write_stored(
        folder / _COHORT,
        _CohortIndex(studies=[each.name for each in cohort.studies], failed=failed, design=cohort.design),
    )


def read_cohort(path: PathLike) -> Cohort:
    folder = Path(path)
    if (folder / _COHORT).is_file():
        index = read_stored(_CohortIndex, folder / _COHORT)
    else:  # Format 1 lists its studies nowhere else.
        rows = [
            (row.cells["study"], row.cells["error"])
            for row in read_csv(folder / "studies.csv", ("study", "error"))
        ]
        index = _CohortIndex(studies=[n for n, error in rows if not error], failed=[r for r in rows if r[1]])
    studies = [read_summary(folder / STUDIES_FOLDER / name) for name in index.studies]
    return Cohort(studies, [InputError(*problem) for problem in index.failed], folder, index.design)


def read_summary(folder: Path) -> StudySummary:
    return read_stored(StudySummary, folder / "study.json")


def read_provenance(folder: Path, destination: Path) -> tuple[Path | None, str, str]:
    """Where a study's recording lay, and digests of it and of the model, as far as they are known."""
    with suppress(InputError):
        index = read_stored(_Index, folder / _INDEX)
        return read_origins(folder, destination).get("study"), index.content, index.model_digest
    return None, "", ""


def is_format_1(folder: Path) -> bool:
    return not (folder / _INDEX).is_file()


def read_study(path: PathLike) -> Study:
    """The study in a folder of any format, with the model's own shares."""
    folder = Path(path)
    summary, origins = read_summary(folder), read_origins(folder)
    if not is_format_1(folder):
        index = read_stored(_Index, folder / _INDEX)
        try:
            frames = FrameScores(np.load(folder / _FRAMES, allow_pickle=False), index.sources)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(folder / _FRAMES, _DAMAGED) from error
    else:
        frames = _frames_of_format_1(folder / "frames.csv", summary)
        index = _Index(model=ModelCard(**dict(summary.model), input=InputSpec()), sources=[])
    study = Study(summary.name, frames, **{k: v for k, v in index if k not in ("format_version", "sources")})
    return replace(
        study,
        is_bounded=summary.scope != study.scope,
        parts=summary.parts,
        skipped=[InputError(**problem) for problem in summary.skipped],
        output=folder,
        fingerprint=summary.fingerprint,
        origin=origins.get("study"),
        model_folder=origins.get("model"),
    )


def _frames_of_format_1(path: Path, summary: StudySummary) -> FrameScores:
    """It kept only the mean of Ju et al.'s figure, which stands in for each frame's."""
    sources: dict[str, int] = {}
    records = np.zeros(summary.frames, ROW)
    try:
        for record, row in zip(records, (row.cells for row in read_csv(path, FRAME_COLUMNS)), strict=True):
            record["frame"], record["file"] = (
                int(row["frame"]),
                sources.setdefault(row["source"], len(sources)),
            )
            for name in ("time_s", "clean", "dark"):
                record[name] = float(row[name] or math.nan)
    except ValueError as error:
        raise InputError(path, _DAMAGED) from error
    records["non_clean"], records["whole_crop"] = 1 - records["clean"], summary.paper_score
    return FrameScores(records, list(sources))


def thumbnails_of_format_1(folder: Path) -> dict[int, tuple[bytes, bytes]]:
    """It kept them only in its report: each frame plain, and then marked."""
    report = folder / "report.html"
    found = _THUMBNAIL.findall(report.read_bytes()) if report.is_file() else []
    pairs = zip(found[::2], found[1::2], strict=False)
    return {int(frame): (b64decode(plain), b64decode(marked)) for (plain, frame), (marked, _) in pairs}


def thumbnail_files(folder: Path, frame: int) -> tuple[Path, Path]:
    return folder / _THUMBNAILS / f"{frame}.jpg", folder / _THUMBNAILS / f"{frame}.marked.jpg"
