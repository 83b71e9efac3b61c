"""Recognising the pictures that a dataset already has, and what a new import changes about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mucosa.core.errors import InputError
from mucosa.data.duplicates import SAME, likeness
from mucosa.data.formats.layout import folded
from mucosa.data.importing.patients import patient_key
from mucosa.data.importing.record import Record
from mucosa.data.lists import examples, grouped


@dataclass
class Merged:
    records: list[Record] = field(default_factory=list)
    replaced: list[Record] = field(default_factory=list)
    """The earlier records that new ones took the place of."""
    removed: list[Record] = field(default_factory=list)
    outdated: list[Record] = field(default_factory=list)
    """The earlier records that stay because what came for them is the annotation that they corrected."""
    problems: list[InputError] = field(default_factory=list)

    @property
    def changes(self) -> dict[str, int]:
        read, updated = sum(record.is_new for record in self.records), len(self.replaced)
        kept = len(self.records) - read
        return {"added": read - updated, "updated": updated, "kept": kept, "removed": len(self.removed)}

    @property
    def notes(self) -> list[str]:
        notes = {
            "Removed, because their pictures are gone": self.removed,
            "Corrections that stay in place of the older annotations just read": self.outdated,
        }
        return [f"{note}: {examples([r.id for r in records])}" for note, records in notes.items() if records]


def merge(earlier: list[Record], new: list[Record], roots: Sequence[Path]) -> Merged:
    """A new annotation of a known picture replaces the old one. The rest stay, if their pictures do."""
    merged = Merged()
    known = dict(_known_pictures(earlier, new))
    arrivals = grouped(known, known.__getitem__)
    for old in earlier:
        if record := _successor(old, arrivals.get(old, []), merged):
            _inherit(record, old)
            merged.replaced.append(old)
        is_gone = not record and any(map(old.image.is_relative_to, roots)) and not old.image.exists()
        (merged.removed if is_gone else merged.records).append(record or old)
    merged.records += [record for record in new if record not in known]
    return merged


def _known_pictures(earlier: list[Record], new: list[Record]) -> Iterator[tuple[Record, Record]]:
    """The same file; or the same name and picture in another folder, as annotation tools export it."""
    by_origin = {old.origin: old for old in earlier}
    yield from ((record, by_origin[record.origin]) for record in new if record.origin in by_origin)
    by_name = grouped(earlier, lambda old: folded(old.origin.stem))
    elsewhere = (record for record in new if record.origin not in by_origin)
    for name, records in grouped(elsewhere, lambda record: folded(record.origin.stem)).items():
        namesakes = by_name.get(name, [])
        # Thousands of patients may each have a `001.jpg`, so only the closest few are compared.
        coarse = np.array([old.fingerprint[::4, ::4] for old in namesakes], np.int16)
        for record in records if namesakes else ():
            closest = (
                np.abs(coarse - record.fingerprint[::4, ::4]).sum(axis=(1, 2)).argsort(kind="stable")[:5]
            )
            same = [namesakes[index] for index in closest if _is_same(record, namesakes[index])]
            if same:
                yield record, max(same, key=lambda old: old.origin.parent.name == record.origin.parent.name)


def _successor(old: Record, arrivals: list[Record], merged: Merged) -> Record | None:
    """The arrival that says something new, if any. An annotation that was corrected does not come back."""
    usable = []
    for record in arrivals:
        if _would_erase(record, old):
            reason = (
                f"is sample {old.id}, which {old.annotation} annotates; a bare picture does not replace that"
            )
            merged.problems.append(InputError(record.origin, reason))
        elif record.version in old.superseded and record.annotation != old.annotation and old.image.exists():
            merged.outdated.append(old)
        else:
            usable.append(record)
    return max(reversed(usable), key=lambda record: record.version != old.version, default=None)


def _is_same(record: Record, old: Record) -> bool:
    patients = {patient_key(each.given_patient) for each in (record, old) if each.given_patient}
    return len(patients) < 2 and likeness(record.fingerprint, old.fingerprint) >= SAME


def _would_erase(record: Record, old: Record) -> bool:
    return not record.annotation and old.annotation is not None and old.image.exists()


def _inherit(record: Record, old: Record) -> None:
    record.id, record.split = old.id, old.split
    record.has_learnt_patient = bool(record.given_patient) and not old.patient
    record.given_split = record.given_split or old.given_split
    record.attributes = old.attributes | record.attributes
    record.source = old.source
    is_corrected_elsewhere = record.annotation != old.annotation and record.version != old.version
    record.superseded = (*old.superseded, old.version) if is_corrected_elsewhere else old.superseded
    if patient_key(record.given_patient) in ("", patient_key(old.given_patient)):
        record.given_patient, record.patient = old.given_patient, old.patient
