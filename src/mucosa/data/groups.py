"""Which samples must stay together: those of one patient, and near-duplicates."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from mucosa.data.duplicates import SAME, near_duplicates
from mucosa.data.importing.patients import patient_key
from mucosa.data.importing.record import Record
from mucosa.data.lists import grouped

Link = tuple[Record, Record]


def form_groups(records: list[Record], namesakes_too: bool) -> list[list[Record]]:
    """Set each record's `group`, and return the sets of near-duplicates."""
    look_alikes = list(_look_alikes(records))
    links = look_alikes + [link for each in people(records, namesakes_too) for link in pairwise(each)]
    taken: set[str] = set()
    for members in _connected(records, links):
        name = min((each.patient for each in members if each.patient), default=min(m.id for m in members))
        while name in taken:  # A picture may be called what a patient is.
            name += "+"
        taken.add(name)
        for record in members:
            record.group = name
    return [members for members in _connected(records, look_alikes) if len(members) > 1]


def people(records: list[Record], namesakes_too: bool) -> Iterator[list[Record]]:
    """The records of each patient.

    Two sources' patient `7` may be one person after all. Where we choose the split, keeping them together
    costs nothing and rules out a leak.
    """
    named = (record for record in records if record.patient)
    for namesakes in grouped(named, lambda record: patient_key(record.given_patient)).values():
        if namesakes_too and not all(record.given_split for record in namesakes):
            yield namesakes
        else:
            yield from grouped(namesakes, lambda record: record.patient).values()


def _look_alikes(records: list[Record]) -> Iterator[Link]:
    for a, b, likeness in near_duplicates([record.fingerprint for record in records]):
        first, second = records[a], records[b]
        # Two patients cannot share a stretch of video, only a misfiled picture.
        are_two_people = first.patient and second.patient and first.patient != second.patient
        if likeness >= SAME or not are_two_people:
            yield first, second


def _connected(records: list[Record], links: Iterable[Link]) -> list[list[Record]]:
    parents = {record: record for record in records}

    def root(record: Record) -> Record:
        while parents[record] is not record:
            parents[record] = parents[parents[record]]
            record = parents[record]
        return record

    for first, second in links:
        parents[root(second)] = root(first)
    return list(grouped(records, root).values())
