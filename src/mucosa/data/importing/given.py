"""What the user's `samples.csv`, in or beside a source, says about its pictures."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from mucosa.core.errors import InputError
from mucosa.core.tables.table import Row, Table, read_table
from mucosa.data.dataset import COLUMNS, DERIVED_COLUMNS
from mucosa.data.formats import layout
from mucosa.data.formats.item import Found
from mucosa.data.formats.picture_index import PictureIndex
from mucosa.data.formats.tree import Tree, absolute
from mucosa.data.lists import examples

_TABLES = ("samples.csv", "samples.xlsx")
_PATIENT_COLUMNS = ("patient", "patient id", "patient_id", "patientid")


@dataclass(frozen=True, slots=True)
class Given:
    """What the user's table says about one picture."""

    patient: str = ""
    split: str = ""
    attributes: dict[str, str] = field(default_factory=dict)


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
    cells = {name: normalize("NFC", text) for name, text in row.cells.items()}
    split = cells.pop("split", "")
    if split and not layout.split_named(split):
        raise ValueError(f"split is {split!r}, not train, val or test")
    patient = next((cells.pop(name) for name in _PATIENT_COLUMNS if name in cells), "")
    del cells["image"]
    taken = COLUMNS + DERIVED_COLUMNS
    return Given(
        patient, layout.split_named(split), {f"given_{n}" if n in taken else n: cells[n] for n in cells}
    )
