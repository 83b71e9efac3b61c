"""Who is on each picture, and so which must stay together: a patient's, and near-duplicates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import label_key
from mucosa.data.duplicates import SAME, near_duplicates
from mucosa.data.formats import layout
from mucosa.data.formats.item import Report
from mucosa.data.formats.tree import Tree
from mucosa.data.importing.draft import Draft
from mucosa.data.lists import grouped

Link = tuple[Draft, Draft]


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
            folders = (name for name in layout.own_folders(relative) if not layout.split_named(name))
            # `TrainValid` is no patient, but `test01` may be.
            folders = (name for name in folders if re.search(r"\d", name) or not layout.split_among([name]))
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


def form_groups(drafts: list[Draft], are_shared: bool | None) -> list[list[Draft]]:
    """Set each draft's `group`, and return the sets of near-duplicates."""
    look_alikes = list(_look_alikes(drafts))
    links = look_alikes + [link for each in people(drafts, are_shared) for link in pairwise(each)]
    taken: set[str] = set()
    for members in _connected(drafts, links):
        name = min((each.patient for each in members if each.patient), default=min(m.id for m in members))
        while name in taken:  # A picture may be called what a patient is.
            name += "+"
        taken.add(name)
        for draft in members:
            draft.group = name
    return [members for members in _connected(drafts, look_alikes) if len(members) > 1]


def people(drafts: list[Draft], are_shared: bool | None) -> Iterator[list[Draft]]:
    """The drafts of each patient.

    Two sources' patient `7` may be one person after all. Where we choose the split, keeping them together
    costs nothing and rules out a leak.
    """
    named = (draft for draft in drafts if draft.patient)
    for namesakes in grouped(named, lambda draft: patient_key(draft.given_patient)).values():
        if are_shared is not False and not all(draft.given_split for draft in namesakes):
            yield namesakes
        else:
            yield from grouped(namesakes, lambda draft: draft.patient).values()


def _look_alikes(drafts: list[Draft]) -> Iterator[Link]:
    # Roboflow calls the augmented copies of a picture NAME.rf.HASH.
    copies = (draft for draft in drafts if ".rf." in draft.origin.name)
    for each in grouped(copies, lambda draft: draft.origin.name.partition(".rf.")[0]).values():
        yield from pairwise(each)
    for a, b, likeness in near_duplicates([draft.fingerprint for draft in drafts]):
        first, second = drafts[a], drafts[b]
        # Two patients cannot share a stretch of video, only a misfiled picture.
        are_two_people = first.patient and second.patient and first.patient != second.patient
        if likeness >= SAME or not are_two_people:
            yield first, second


def _connected(drafts: list[Draft], links: Iterable[Link]) -> list[list[Draft]]:
    parents = {draft: draft for draft in drafts}

    def root(draft: Draft) -> Draft:
        while parents[draft] is not draft:
            parents[draft] = parents[parents[draft]]
            draft = parents[draft]
        return draft

    for first, second in links:
        parents[root(second)] = root(first)
    return list(grouped(drafts, root).values())
