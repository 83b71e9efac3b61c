"""Sample ids, and recognising the pictures that a dataset already has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.data.duplicates import SAME, likeness
from mucosa.data.formats.layout import folded
from mucosa.data.formats.tree import grouped
from mucosa.data.patients import patient_key
from mucosa.data.record import Record
from mucosa.data.summary import examples


@dataclass
class Merged:
    records: list[Record] = field(default_factory=list)
    replaced: list[Record] = field(default_factory=list)
    """The earlier records that new ones took the place of."""
    removed: list[Record] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)

    @property
    def changes(self) -> dict[str, int]:
        read, updated = sum(record.is_new for record in self.records), len(self.replaced)
        kept = len(self.records) - read
        return {"added": read - updated, "updated": updated, "kept": kept, "removed": len(self.removed)}

    @property
    def notes(self) -> list[str]:
        gone = [record.id for record in self.removed]
        return [f"Removed, because their pictures are gone: {examples(gone)}"] if gone else []


def merge(earlier: list[Record], new: list[Record], roots: Sequence[Path]) -> Merged:
    """A new annotation of a known picture replaces the old one. The rest stay, if their pictures do."""
    merged = Merged()
    successors = _successors(earlier, new)
    for old in earlier:
        record = successors.get(old)
        if record and _would_erase(record, old):
            reason = (
                f"is sample {old.id}, which {old.annotation} annotates; a bare picture does not replace that"
            )
            merged.problems.append(InputError(record.origin, reason))
            record = None
        if record:
            _inherit(record, old)
            merged.replaced.append(old)
        is_gone = not record and any(map(old.image.is_relative_to, roots)) and not old.image.exists()
        (merged.removed if is_gone else merged.records).append(record or old)
    known = set(successors.values())
    merged.records += [record for record in new if record not in known]
    return merged


def _successors(earlier: list[Record], new: list[Record]) -> dict[Record, Record]:
    """The same file; or the same name and picture in another folder, as annotation tools export it."""
    by_origin = {record.origin: record for record in earlier}
    successors = {by_origin[record.origin]: record for record in new if record.origin in by_origin}
    by_name = grouped((old for old in earlier if old not in successors), lambda old: folded(old.origin.stem))
    for record in (record for record in new if record.origin not in by_origin):
        namesakes = by_name.get(folded(record.origin.stem), [])
        if old := next((old for old in namesakes if _is_same(record, old)), None):
            namesakes.remove(old)
            successors[old] = record
    return successors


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
    if patient_key(record.given_patient) in ("", patient_key(old.given_patient)):
        record.given_patient, record.patient = old.given_patient, old.patient


def assign_ids(records: list[Record]) -> None:
    """The picture's stem where that is unique in any letter case; else as much of its path as it takes."""
    taken = {folded(record.id) for record in records if record.id}
    waiting = [record for record in records if not record.id]
    for depth in range(max((len(record.folders) for record in waiting), default=0) + 3):
        names = [_qualified(record, depth) for record in waiting]
        counts = Counter(map(folded, names))
        for record, name in zip(waiting, names, strict=True):
            if counts[folded(name)] == 1 and folded(name) not in taken:
                record.id = name
                taken.add(folded(name))
        waiting = [record for record in waiting if not record.id]
    for number, record in enumerate(waiting, 1):
        record.id = f"{_qualified(record, 0)}_{number}"
        while folded(record.id) in taken:
            record.id += "_"
        taken.add(folded(record.id))


def _qualified(record: Record, depth: int) -> str:
    parts = (record.source, *record.folders, record.origin.stem)
    chosen = parts[-depth - 1 :] if depth < len(parts) else (parts[-1], record.origin.suffix[1:])
    # The id is a file name, and comes back from a table whose cells are stripped.
    name = "_".join(chosen).replace("/", "_").encode(errors="replace")[-240:].decode(errors="ignore")
    return " ".join(name.split()) or "_"
