"""Which studies to score, what to call each, and where its small bowel lies."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mucosa.capsule.bounds import Bounds
from mucosa.cohorts.user_table import UserTable
from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.names import name_key, natural_key, shortest_distinct
from mucosa.core.output import STAGING, written_by
from mucosa.core.tables.table import Row, Table, read_table
from mucosa.media.kinds import Kind, kind_of
from mucosa.media.source_names import without_suffix

MAX_STUDIES = 10_000
STUDIES_FOLDER = "studies"
"""Where, in the output of several studies, each has a folder of its own."""
_PART = re.compile(r"(?<![a-z])(part|cam|camera|head|disc|disk|chunk)[ _-]?(\d+|[a-d])$", re.IGNORECASE)
_STRAY_STILLS = 20
_DEEPEST = 4


@dataclass(frozen=True)
class Planned:
    name: str
    """Unlike any other study's, even ignoring case, and fit to name a file."""
    path: Path
    bounds: Bounds
    frame_rate: float | None


def plan_studies(
    inputs: PathLike | Iterable[PathLike],
    *,
    each: bool,
    bounds: Bounds,
    table: PathLike | None,
    frame_rate: float | None = None,
) -> list[Planned]:
    """With `each`, every video and sub-folder of an input is a study. A `table` gives each its own bounds."""
    if table is not None and not bounds.is_whole:
        raise MucosaError("Give either a table of bounds, or --from and --to.")
    given = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    listed = (
        {name_key(row.cells["study"]).rpartition("/")[2] for row in read_table(Path(table), ["study"]).rows}
        if table
        else ()
    )
    paths = [member for path in given for member in _members(path, listed)] if each else given
    paths = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100 - links keep their names
    if not 0 < len(paths) <= MAX_STUDIES:
        raise MucosaError(f"Give from 1 to {MAX_STUDIES:,} studies, not {len(paths):,}.")
    studies = [
        Planned(name, path, bounds, frame_rate) for name, path in zip(_names(paths), paths, strict=True)
    ]
    return studies if table is None else _bounded(studies, Path(table))


def _members(folder: Path, listed: Collection[str]) -> list[Path]:
    """The studies in `folder`. A sub-folder that the table lists is one, whatever it holds."""
    if not folder.is_dir():
        return [folder]
    members = [entry for entry in sorted(folder.iterdir(), key=natural_key) if _is_study(entry)]
    if not members:
        raise InputError(folder, "holds no video or sub-folder of frames; to score it as one, drop --each")
    return [study for member in members for study in _studies_at(member, listed)]


def _studies_at(path: Path, listed: Collection[str], depth: int = 0) -> list[Path]:
    """A folder of several recordings, such as a trial's arm, is no study. One of frames or of parts is."""
    if not path.is_dir() or name_key(path.name) in listed or depth == _DEEPEST:
        return [path]
    inner, stills = [], 0
    with suppress(OSError):  # Scoring it will say why.
        for entry in path.iterdir():
            stills += _is_still(entry)
            if stills > _STRAY_STILLS:
                return [path]
            if _is_study(entry) and _holds_media(entry):
                inner.append(entry)
    if stills >= len(inner) or all(_PART.search(without_suffix(entry.name)) for entry in inner):
        return [path]
    studies = [
        study for entry in sorted(inner, key=natural_key) for study in _studies_at(entry, listed, depth + 1)
    ]
    return studies if len(studies) > 1 else [path]


def _is_still(entry: Path) -> bool:
    return (
        not entry.name.startswith(".")
        and entry.is_file()
        and kind_of(entry) in (Kind.IMAGE, Kind.DICOM_STILL)
    )


def _holds_media(entry: Path) -> bool:
    return entry.is_file() or any(path.is_file() and kind_of(path) for path in entry.rglob("[!.]*"))


def _is_study(entry: Path) -> bool:
    """A video or a folder, but for the system's and our results."""
    if entry.name.startswith((".", "__", "$", "@")):
        return False
    if entry.is_dir():
        is_cohort = any(
            written_by(place) for place in (entry, entry / STAGING) if (place / STUDIES_FOLDER).is_dir()
        )
        return not is_cohort and written_by(entry) != "sample"
    return entry.is_file() and kind_of(entry) in (Kind.VIDEO, Kind.DICOM_VIDEO)


def _names(paths: list[Path]) -> list[str]:
    """Where names clash, as in `a/frames` and `b/frames`, their folders go in front."""
    return shortest_distinct(
        [[*path.parts[1:-1], without_suffix(path.name) or "study"] for path in paths], "_"
    )


def has_bounds(path: Path) -> bool:
    return bool({"from", "to"}.intersection(read_table(path, ["study"]).columns))


def _bounded(studies: list[Planned], path: Path) -> list[Planned]:
    """Every study needs its row: one scored whole by mistake would pass for a small bowel."""
    table = read_table(path, ("study", "from", "to"))
    rows = UserTable.matching(table, "study", {study.name: study.path for study in studies}).rows
    bounded, problems = [], []
    for study in studies:
        try:
            bounded.append(_with_row(study, table, rows.get(study.name)))
        except InputError as error:
            problems.append(error)
    if problems:
        raise InputErrors.of("The bounds cannot be used.", problems)
    return bounded


def _with_row(study: Planned, table: Table, row: Row | None) -> Planned:
    if row is None:
        raise InputError(
            table.path, f"no row for {study.name}; to score it whole, leave its from and to empty"
        )
    rate = next(
        (table.number(row, name) for name in ("frame_rate", "frame rate") if row.cells.get(name)), None
    )
    start, end = _cell(table, row, "from"), _cell(table, row, "to")
    try:
        return replace(study, bounds=Bounds.parse(start, end), frame_rate=rate or study.frame_rate)
    except MucosaError as error:
        raise InputError(table.path, f"line {row.line}: {error}") from error


def _cell(table: Table, row: Row, column: str) -> int | str:
    """A frame number as a spreadsheet may have dressed it, or else the text."""
    text = row.cells[column]
    if not text or ":" in text or any(character.isalpha() or character == "_" for character in text):
        return text
    number = table.number(row, column)
    if not number.is_integer():
        raise InputError(table.path, f"line {row.line}: {column} is {text!r}, not a whole frame number")
    return int(number)
