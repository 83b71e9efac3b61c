"""Who is on each picture: patients from folders or file names, and one name for each person."""

import re
from dataclasses import dataclass
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import label_key
from mucosa.data.formats import layout
from mucosa.data.formats.item import Report
from mucosa.data.formats.tree import Tree
from mucosa.data.importing.draft import Draft


@dataclass(frozen=True)
class PatientRule:
    """Where to find the patients that no table gives."""

    from_folders: bool = False
    pattern: str | None = None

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


def name_patients(drafts: list[Draft], are_shared: bool | None, report: Report) -> None:
    """Give each person one name.

    A name that recurs in another source is the same person, unless it is a mere counter such as `7`: then it
    becomes `source/7`. `are_shared` overrules that either way.
    """
    first: dict[str, Draft] = {}
    names: dict[tuple[str, str], str] = {}
    shared: set[str] = set()
    parted: set[str] = set()
    for draft in sorted((each for each in drafts if each.given_patient), key=lambda each: not each.patient):
        key = patient_key(draft.given_patient)
        owner = first.setdefault(key, draft)
        is_parted = not are_shared and (are_shared is False or bool(re.fullmatch(r"\d{1,3}", key)))
        name = owner.patient or owner.given_patient
        if owner.source != draft.source and not draft.patient and (draft.source, key) not in names:
            (parted if is_parted else shared).add(draft.given_patient)
            name = f"{draft.source}/{draft.given_patient}" if is_parted else name
        draft.patient = names.setdefault((draft.source, key), draft.patient or name)
    if are_shared is None:
        taken = "Patients in several sources were taken as"
        report.note(f"{taken} the same people (if wrong, use --separate-patients)", sorted(shared))
        report.note(f"{taken} different people (if wrong, use --same-patients)", sorted(parted))


def patient_key(name: str) -> str:
    """A spreadsheet turns `007` into `7`, and people vary case and spaces."""
    return re.sub(r"^0+(?=\d+$)", "", label_key(name))
