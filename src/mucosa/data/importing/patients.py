"""Who is on each picture: patients from folders or file names, and one name for each person."""

import re
from dataclasses import dataclass
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import label_key
from mucosa.data.formats import layout
from mucosa.data.formats.tree import Tree
from mucosa.data.importing.record import Record
from mucosa.data.lists import examples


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
    return re.sub(r"^0+(?=\d+$)", "", label_key(name))
