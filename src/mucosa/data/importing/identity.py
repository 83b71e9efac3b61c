"""Recognising the pictures that a dataset already has, and what a new import changes about them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mucosa.core.names import claim, folded, shortest_distinct
from mucosa.data.duplicates import SAME, likeness
from mucosa.data.formats.item import Report
from mucosa.data.importing.draft import Draft
from mucosa.data.importing.patients import patient_key
from mucosa.data.lists import grouped

_NOTES = {
    "removed": "Removed, because their pictures are gone",
    "unreachable": "Samples whose pictures cannot be reached (plug the drive in, or import them again)",
    "outdated": "Corrections that stay in place of the older annotations just read",
}
Drafts = list[Draft]
Fates = dict[str, Drafts]
"""The drafts that were `added`, and the earlier ones by what became of them."""


def merge(earlier: Drafts, new: Drafts, roots: list[Path], report: Report) -> tuple[Drafts, Fates]:
    """A new annotation of a known picture replaces the old one. The rest stay, if their pictures do."""
    known = dict(_known_pictures(earlier, new))
    arrivals = grouped(known, known.__getitem__)
    drafts, fates = [], defaultdict(list, added=[draft for draft in new if draft not in known])
    for old in earlier:
        fate = "kept"
        if draft := _successor(old, arrivals.get(old, []), fates, report):
            is_edited = draft.annotation == old.annotation and draft.version != old.version
            fate = "edited" if is_edited else "replaced"
            _inherit(draft, old)
        elif not os.path.isfile(old.image):  # noqa: PTH113 (never raises)
            fate = "removed" if any(map(old.image.is_relative_to, roots)) else "unreachable"
        fates[fate].append(old)
        drafts += [] if fate == "removed" else [draft or old]
    for fate, text in _NOTES.items():
        report.note(text, [draft.id for draft in fates[fate]])
    return drafts + fates["added"], fates


def assign_ids(drafts: list[Draft]) -> None:
    """The picture's stem where that is unique; else as much of its path as it takes."""
    waiting = [draft for draft in drafts if not draft.id]
    paths = [(re.sub(r"[/\\:]", "_", each.source), *each.folders, each.origin.stem) for each in waiting]
    taken = {folded(draft.id) for draft in drafts}
    for draft, name in zip(waiting, shortest_distinct(paths, "_", taken), strict=True):
        # An id names the mask's file, and comes back from a table whose cells are stripped.
        short = name.encode(errors="replace")[-240:].decode(errors="ignore")
        draft.id = claim(" ".join(short.split()) or "_", taken)


def _known_pictures(earlier: list[Draft], new: list[Draft]) -> Iterator[tuple[Draft, Draft]]:
    """The same file; or the same name and picture in another folder, as annotation tools export it."""
    by_origin = {old.origin: old for old in earlier}
    yield from ((draft, by_origin[draft.origin]) for draft in new if draft.origin in by_origin)
    by_name = grouped(earlier, lambda old: folded(old.origin.stem))
    elsewhere = (draft for draft in new if draft.origin not in by_origin)
    for name, drafts in grouped(elsewhere, lambda draft: folded(draft.origin.stem)).items():
        namesakes = by_name.get(name, [])
        # Thousands of patients may each have a `001.jpg`, so only the closest few are compared.
        coarse = np.array([old.fingerprint[::4, ::4] for old in namesakes], np.int16)
        for draft in drafts if namesakes else ():
            gaps = np.abs(coarse - draft.fingerprint[::4, ::4]).sum(axis=(1, 2))
            closest = gaps.argsort(kind="stable")[:5]
            same = [namesakes[index] for index in closest if _is_same(draft, namesakes[index])]
            if same:
                yield draft, max(same, key=lambda old: old.origin.parent.name == draft.origin.parent.name)


def _successor(old: Draft, arrivals: list[Draft], fates: Fates, report: Report) -> Draft | None:
    """The arrival that says something new, if any. An annotation that was corrected does not come back."""
    usable = []
    for draft in arrivals:
        if not draft.annotation and old.annotation and old.image.exists():
            reason = f"{old.annotation} annotates it as sample {old.id}; a bare picture does not replace that"
            report.refuse(draft.origin, reason)
        elif draft.version in old.superseded and draft.annotation != old.annotation and old.image.exists():
            fates["outdated"].append(old)
        else:
            usable.append(draft)
    return max(reversed(usable), key=lambda draft: draft.version != old.version, default=None)


def _is_same(draft: Draft, old: Draft) -> bool:
    patients = {patient_key(each.given_patient) for each in (draft, old) if each.given_patient}
    return len(patients) < 2 and likeness(draft.fingerprint, old.fingerprint) >= SAME


def _inherit(draft: Draft, old: Draft) -> None:
    draft.id, draft.split = old.id, old.split
    draft.has_learnt_patient = bool(draft.given_patient) and not old.patient
    draft.given_split = draft.given_split or old.given_split
    draft.attributes = old.attributes | draft.attributes
    draft.source = old.source
    is_corrected_elsewhere = draft.annotation != old.annotation and draft.version != old.version
    draft.superseded = (*old.superseded, old.version) if is_corrected_elsewhere else old.superseded
    if patient_key(draft.given_patient) in ("", patient_key(old.given_patient)):
        draft.given_patient, draft.patient = old.given_patient, old.patient
