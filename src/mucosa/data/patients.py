"""Who is on each picture: from a `samples.csv` beside the source, from folders, or from file names."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import label_key
from mucosa.core.tables import Row, Table, read_table
from mucosa.data.dataset import COLUMNS, DERIVED_COLUMNS
from mucosa.data.formats import layout
from mucosa.data.formats.item import Found
from mucosa.data.formats.tree import PictureIndex, Tree, absolute
from mucosa.data.record import Record
from mucosa.data.summary import examples

_TABLES = ("samples.csv", "samples.xlsx")
_PATIENT_COLUMNS = ("patient", "patient id", "patient_id", "patientid")


@dataclass(frozen=True, slots=True)
class Given:
    """What the user's table says about one picture."""

    patient: str = ""
    split: str = ""
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PatientRule:
    """Where to find the patients that no table gives."""

    from_folders: bool = False
    pattern: str | None = None
    are_shared: bool | None = None
    """Whether one name in two sources is one person; None to go by the look of the name."""

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise MucosaError(f"--patient-pattern is not a regular expression: {error}") from error

    def patient(self, tree: Tree, image: Path) -> str:
        relative = tree.relative(image)
        if self.pattern:
            match = re.search(self.pattern, relative.name) or re.search(self.pattern, relative.as_posix())
            if not match:
                raise InputError(image, f"its name does not match the patient pattern {self.pattern}")
            return match.groupdict().get("patient") or match[min(1, match.re.groups)] or ""
        if self.from_folders:
            folders = [name for name in layout.own_folders(relative) if not layout.split_named(name)]
            return next((name for name in folders if not layout.is_negatives_folder(name)), tree.root.name)
        return ""


def read_tables(tree: Tree, found: Found, faults: list[InputError]) -> dict[Path, Given]:
    """What the source's tables say. A split is for good, so a doubtful row stops the import."""
    given: dict[Path, Given] = {}
    pictures = [item.image for item in found.items]
    own = sorted(tree.named(*_TABLES), key=lambda path: len(path.parts))
    beside = (
        [] if own or (tree.root.parent / "dataset.json").exists() else [tree.root.parent / n for n in _TABLES]
    )
    for path in own or filter(Path.is_file, beside):
        try:
            table = read_table(path, ["image"])
        except InputError as fault:
            faults.append(fault)
            continue
        covered = (
            pictures if len(own) < 2 else [each for each in pictures if each.is_relative_to(path.parent)]
        )
        rows, strays = _match_rows(table, covered, faults)
        given |= rows
        if strays and own:
            found.notes.append(f"Rows of {path} that name no annotated picture: {examples(strays)}")
    if (own or given) and (unlisted := [path.name for path in pictures if path not in given]):
        found.notes.append(f"Pictures without a row in samples.csv: {examples(unlisted)}")
    return given


def _match_rows(
    table: Table, pictures: list[Path], faults: list[InputError]
) -> tuple[dict[Path, Given], list[str]]:
    index, known = PictureIndex(pictures), set(pictures)
    given: dict[Path, Given] = {}
    strays = []
    for row in table.rows:
        name = row.cells["image"]
        path = absolute(table.path.parent / name.replace("\\", "/"))
        matches = [path] if path in known else [] if _is_another_file(path, name) else index.matching(name)
        try:
            entry = _given(row)
            if len(matches) > 1:
                raise ValueError(f"{name} could be {matches[0]} or {matches[1]}; write its folder too")
            if matches and given.setdefault(matches[0], entry) != entry:
                raise ValueError(f"{name} is listed twice, with different values")
        except ValueError as error:
            faults.append(InputError(table.path, f"line {row.line}: {error}"))
        if not matches:
            strays.append(name)
    return given, strays


def _is_another_file(path: Path, name: str) -> bool:
    """A row about a file that is not being imported must not fall to its namesake in another folder."""
    return not name.replace("\\", "/").startswith("//") and os.path.isfile(path)  # noqa: PTH113 (never raises)


def _given(row: Row) -> Given:
    cells = dict(row.cells)
    split = cells.pop("split", "")
    if split and not layout.split_named(split):
        raise ValueError(f"split is {split!r}, not train, val or test")
    patient = next((cells.pop(name) for name in _PATIENT_COLUMNS if name in cells), "")
    del cells["image"]
    taken = COLUMNS + DERIVED_COLUMNS
    return Given(
        patient, layout.split_named(split), {f"given_{n}" if n in taken else n: cells[n] for n in cells}
    )


def name_patients(records: list[Record], are_shared: bool | None) -> list[str]:
    """Give each person one name, and return notes.

    A name that recurs in another source is the same person, unless it is a mere counter such as `7`: then it
    becomes `source/7`. `are_shared` overrules that either way.
    """
    first: dict[str, Record] = {}
    names: dict[tuple[str, str], str] = {}
    shared: set[str] = set()
    parted: set[str] = set()
    for record in sorted((each for each in records if each.given_patient), key=lambda each: not each.patient):
        key = patient_key(record.given_patient)
        owner = first.setdefault(key, record)
        is_parted = not are_shared and (are_shared is False or bool(re.fullmatch(r"\d{1,3}", key)))
        name = owner.patient or owner.given_patient
        if owner.source != record.source and not record.patient and (record.source, key) not in names:
            (parted if is_parted else shared).add(record.given_patient)
            name = f"{record.source}/{record.given_patient}" if is_parted else name
        record.patient = names.setdefault((record.source, key), record.patient or name)
    if are_shared is not None:
        return []
    choices = (
        (shared, "the same people", "--separate-patients"),
        (parted, "different people", "--same-patients"),
    )
    return [
        f"Patients in several sources were taken as {who} (if wrong, use {option}): {examples(sorted(names))}"
        for names, who, option in choices
        if names
    ]


def patient_key(name: str) -> str:
    """A spreadsheet turns `007` into `7`, and people vary case and spaces."""
    return re.sub(r"^0+(?=\d+$)", "", label_key(layout.folded(name)))
