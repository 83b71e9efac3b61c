"""What the user's `samples.csv`, in or beside a source, says about its pictures."""

from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from mucosa.core.errors import InputError
from mucosa.core.tables.table import Row, Table, read_table
from mucosa.data.dataset import COLUMNS, DERIVED_COLUMNS
from mucosa.data.formats import layout
from mucosa.data.formats.item import Found
from mucosa.data.formats.tree import Tree, absolute, existing, matching

_PATIENT_COLUMNS = ("patient", "patient id", "patient_id", "patientid")


@dataclass(frozen=True, slots=True)
class Metadata:
    patient: str = ""
    split: str = ""
    attributes: dict[str, str] = field(default_factory=dict)


def read_metadata(tree: Tree, found: Found) -> dict[Path, Metadata]:
    """What the source's tables say. A split is for good, so a doubtful row stops the import."""
    given: dict[Path, Metadata] = {}
    pictures = [item.image for item in found.items]
    own = sorted(tree.named(*layout.TABLES), key=lambda path: len(path.parts))
    beside = [] if own or (tree.root.parent / "dataset.json").exists() else layout.TABLES
    for path in own or filter(Path.is_file, map(tree.root.parent.joinpath, beside)):
        covered = {each for each in pictures if len(own) < 2 or each.is_relative_to(path.parent)}
        try:
            rows, strays = _match_rows(read_table(path, ["image"]), tree, covered, found.faults)
        except InputError as fault:
            found.faults.append(fault)
            continue
        given |= rows
        found.note(f"Rows of {path} that name no annotated picture", strays if own else [])
    if own or given:
        found.note("Pictures without a row in samples.csv", [p.name for p in pictures if p not in given])
    return given


def _match_rows(
    table: Table, tree: Tree, known: set[Path], faults: list[InputError]
) -> tuple[dict[Path, Metadata], list[str]]:
    index, folder = tree.index_of(sorted(known)), table.path.parent
    given: dict[Path, Metadata] = {}
    strays = []
    for row in table.rows:
        name = row.cells["image"]
        path = absolute(folder / name.replace("\\", "/"))
        # A row about a file that is not being imported must not fall to its namesake in another folder.
        matches = [path] if path in known else [] if existing(folder, name) else matching(index, name)
        try:
            entry = _metadata(row)
            if len(matches) > 1:
                raise ValueError(f"{name} could be {matches[0]} or {matches[1]}; write its folder too")
            if matches and given.setdefault(matches[0], entry) != entry:
                raise ValueError(f"{name} is listed twice, with different values")
        except ValueError as error:
            faults.append(InputError(table.path, f"line {row.line}: {error}"))
        if not matches:
            strays.append(name)
    return given, strays


def _metadata(row: Row) -> Metadata:
    cells = {name: normalize("NFC", text) for name, text in row.cells.items()}
    split = cells.pop("split", "")
    if split and not layout.split_named(split):
        raise ValueError(f"split is {split!r}, not train, val or test")
    patient = next((cells.pop(name) for name in _PATIENT_COLUMNS if name in cells), "")
    del cells["image"]
    own = {f"given_{name}" if name in COLUMNS + DERIVED_COLUMNS else name: cells[name] for name in cells}
    return Metadata(patient, layout.split_named(split), own)
