"""Splits that keep each group whole, and that depend only on the groups' names and a seed."""

from collections.abc import Iterable, Mapping
from hashlib import sha256

from mucosa.core.errors import MucosaError
from mucosa.data.dataset import SPLITS
from mucosa.data.formats.item import UNLABELLED, Report
from mucosa.data.importing.draft import Draft
from mucosa.data.lists import grouped

Shares = dict[str, float]
Group = list[Draft]


def parse_ratio(ratio: str) -> Shares:
    """`8:1:1` as the shares of train, val and test."""
    try:
        parts = dict(zip(SPLITS, map(float, ratio.split(":")), strict=True))
    except ValueError:
        parts = {}
    if not (parts and parts["train"] > 0 and all(0 <= part < 1e9 for part in parts.values())):
        raise MucosaError(f"The ratio must be train:val:test, such as 8:1:1, not {ratio!r}.")
    return {split: part / sum(parts.values()) for split, part in parts.items()}


def keep_patients_in_place(people: Iterable[Group], remembered: Mapping[str, str], report: Report) -> None:
    """A known patient's new pictures join the old ones. Those that prove scattered are placed afresh."""
    released = 0
    for drafts in people:
        if len({draft.split for draft in drafts if draft.split}) > 1:
            for draft in (draft for draft in drafts if draft.has_learnt_patient):
                draft.split = ""
                released += 1
        settled = {draft.split for draft in drafts if draft.split}
        settled = settled or {remembered[each.patient] for each in drafts if each.patient in remembered}
        for draft in drafts if settled else ():
            draft.split = draft.split or _joining(settled, draft.given_split)
    if released:
        report.notes.append(
            f"Pictures split afresh, now that their patients are known: {released:,}. "
            "Train again: an earlier model may have seen what is now the test split."
        )


def assign_splits(drafts: list[Draft], shares: Shares, seed: int, report: Report) -> None:
    """Give a split to each draft that has none. Where only `train` is given, `val` is carved out of it."""
    with_val = {draft.source for draft in drafts if draft.given_split == "val"}
    for draft in drafts:
        if not draft.split and (draft.given_split != "train" or draft.source in with_val):
            draft.split = draft.given_split
    groups = sorted(grouped(drafts, lambda d: d.group).values(), key=lambda group: lot(group[0].group, seed))
    for group in groups:
        _follow_the_group(group)
    # Validation should not resemble the test set either, so groups with a foot in it come last.
    groups.sort(key=lambda group: any(draft.split == "test" for draft in group))
    waiting = [rest for group in groups if (rest := [draft for draft in group if not draft.split])]
    to_carve = [group for group in waiting if any(draft.given_split for draft in group)]
    free = [group for group in waiting if not any(draft.given_split for draft in group)]
    labelled = [draft for draft in drafts if draft.format != UNLABELLED]
    carved_from = [draft for draft in labelled if draft.given_split == "train"]
    _deal(to_carve, carved_from, {"val": shares["val"] / (shares["val"] + shares["train"])})
    _deal(free, labelled, {"test": shares["test"], "val": shares["val"]})
    moved = (each for each in drafts if each.is_new and each.given_split not in ("", each.split))
    overruled = [each.id for each in moved if (each.given_split, each.split) != ("train", "val")]
    report.note("An earlier import's split overrules the given one (a new folder splits afresh)", overruled)


def _joining(settled: set[str], given: str) -> str:
    return given if given in settled else min(settled, key=SPLITS.index)


def _follow_the_group(group: Group) -> None:
    settled = {draft.split for draft in group if draft.split}
    by_patient = {draft.patient: draft.split for draft in group if draft.patient and draft.split}
    is_open = any(draft.given_split and not draft.split for draft in group)
    for draft in (draft for draft in group if not draft.split):
        if not draft.given_split and draft.patient in by_patient:
            draft.split = by_patient[draft.patient]
        elif choices := settled - {"test"} if is_open else settled:
            draft.split = _joining(choices, draft.given_split)
    if all(draft.format == UNLABELLED for draft in group):
        for draft in group:
            draft.split = draft.split or "train"


def _deal(groups: list[Group], population: list[Draft], shares: Shares) -> None:
    """Top up each split, source by source and apart for lesions and negatives. The rest is `train`."""
    strata = grouped(groups, lambda group: min(map(_stratum, group)))
    members = grouped(population, _stratum)
    for split, share in shares.items():
        owed, is_empty = 0.0, share > 0 and not any(draft.split == split for draft in population)
        for stratum in sorted(strata):
            peers = members.get(stratum, [])
            owed += share * len(peers) - sum(draft.split == split for draft in peers)
            candidates = [group for group in strata[stratum] if not group[0].split]
            owed = _take(candidates, split, owed)
            is_empty = is_empty and not any(group[0].split for group in candidates)
            if is_empty and len(candidates) > 1:  # A small study still gets each split, with lesions in it.
                owed -= _place(min(candidates, key=len), split)
                is_empty = False
        left = [group for group in groups if not group[0].split]
        if is_empty and len(left) > 1:
            _place(min(left, key=len), split)
    for group in groups:
        _place(group, group[0].split or "train")


def _take(candidates: list[Group], split: str, owed: float) -> float:
    for group in candidates:
        if len(group) < 2 * owed:  # It brings the split closer to its share.
            owed -= _place(group, split)
    return owed


def _place(group: Group, split: str) -> int:
    for draft in group:
        draft.split = split
    return len(group)


def _stratum(draft: Draft) -> tuple[bool, str]:
    return not draft.classes, draft.source


def lot(name: str, seed: int) -> bytes:
    return sha256(f"{seed}:{name}".encode(errors="backslashreplace")).digest()
