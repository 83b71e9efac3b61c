"""Which samples must stay together: those of one patient, and near-duplicates."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from mucosa.data.duplicates import SAME, near_duplicates
from mucosa.data.importing.draft import Draft
from mucosa.data.importing.patients import patient_key
from mucosa.data.lists import grouped

Link = tuple[Draft, Draft]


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
