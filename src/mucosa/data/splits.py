"""Splits and folds that keep each group whole, and that depend only on the groups' names and a seed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from mucosa.core.errors import MucosaError
from mucosa.data.dataset import SPLITS, Sample
from mucosa.data.formats.item import UNLABELLED
from mucosa.data.importing.record import Record
from mucosa.data.lists import grouped

Shares = Mapping[str, float]
Group = list[Record]


def parse_ratio(ratio: str) -> Shares:
    """`8:1:1` as the shares of train, val and test."""
    try:
        parts = dict(zip(SPLITS, map(float, ratio.split(":")), strict=True))
    except ValueError:
        parts = {}
    if not (parts and parts["train"] > 0 and all(0 <= part < 1e9 for part in parts.values())):
        raise MucosaError(f"The ratio must be train:val:test, such as 8:1:1, not {ratio!r}.")
    return {split: part / sum(parts.values()) for split, part in parts.items()}


def assign_folds(samples: Sequence[Sample], k: int, seed: int = 0) -> list[int]:
    """Each sample's fold, from 0 to `k` - 1. Groups stay whole, and folds come out about equally large."""
    sizes = Counter(sample.group for sample in samples)
    if not 2 <= k <= len(sizes):
        raise MucosaError(
            f"Cannot make {k} folds: it takes at least 2, and a patient for each ({len(sizes)} here)."
        )
    totals, folds = [0] * k, {}
    # Large groups go first, for balance. Those within a factor of two go in the seed's order.
    for group in sorted(sizes, key=lambda group: (-sizes[group].bit_length(), _lot(group, seed))):
        folds[group] = totals.index(min(totals))
        totals[folds[group]] += sizes[group]
    return [folds[sample.group] for sample in samples]


def keep_patients_in_place(people: Iterable[Group], remembered: Mapping[str, str]) -> list[Record]:
    """A known patient's new pictures join the old ones.

    Pictures that were placed before their patient was known, and prove to be scattered, are placed afresh.
    They are returned.
    """
    released = []
    for records in people:
        if len({record.split for record in records if record.split}) > 1:
            for record in (record for record in records if record.has_learnt_patient):
                record.split = ""
                released.append(record)
        settled = {record.split for record in records if record.split}
        settled = settled or {remembered[each.patient] for each in records if each.patient in remembered}
        for record in records if settled else ():
            record.split = record.split or _joining(settled, record.given_split)
    return released


def assign_splits(records: list[Record], shares: Shares, seed: int) -> None:
    """Give a split to each record that has none. Where only `train` is given, `val` is carved out of it."""
    with_val = {record.source for record in records if record.given_split == "val"}
    for record in records:
        if not record.split and (record.given_split != "train" or record.source in with_val):
            record.split = record.given_split
    groups = sorted(
        grouped(records, lambda r: r.group).values(), key=lambda group: _lot(group[0].group, seed)
    )
    for group in groups:
        _follow_the_group(group)
    # Validation should not resemble the test set either, so groups with a foot in it come last.
    groups.sort(key=lambda group: any(record.split == "test" for record in group))
    waiting = [rest for group in groups if (rest := [record for record in group if not record.split])]
    to_carve = [group for group in waiting if any(record.given_split for record in group)]
    free = [group for group in waiting if not any(record.given_split for record in group)]
    labelled = [record for record in records if record.format != UNLABELLED]
    carved_from = [record for record in labelled if record.given_split == "train"]
    _deal(to_carve, carved_from, {"val": shares["val"] / (shares["val"] + shares["train"])})
    _deal(free, labelled, {"test": shares["test"], "val": shares["val"]})


def is_overruled(record: Record) -> bool:
    """Whether an earlier import has kept it out of the split that is given for it."""
    is_carved = (record.given_split, record.split) == ("train", "val")
    return record.given_split not in ("", record.split) and not is_carved


def _joining(settled: set[str], given: str) -> str:
    return given if given in settled else min(settled, key=SPLITS.index)


def _follow_the_group(group: Group) -> None:
    settled = {record.split for record in group if record.split}
    by_patient = {record.patient: record.split for record in group if record.patient and record.split}
    is_open = any(record.given_split and not record.split for record in group)
    for record in (record for record in group if not record.split):
        if not record.given_split and record.patient in by_patient:
            record.split = by_patient[record.patient]
        elif choices := settled - {"test"} if is_open else settled:
            record.split = _joining(choices, record.given_split)
    if all(record.format == UNLABELLED for record in group):
        for record in group:
            record.split = record.split or "train"


def _deal(groups: list[Group], population: list[Record], shares: Shares) -> None:
    """Top up each split, source by source and apart for lesions and negatives. The rest is `train`."""
    strata = grouped(groups, lambda group: min(map(_stratum, group)))
    members = grouped(population, _stratum)
    for split, share in shares.items():
        owed, is_empty = 0.0, share > 0 and not any(record.split == split for record in population)
        for stratum in sorted(strata):
            peers = members.get(stratum, [])
            owed += share * len(peers) - sum(record.split == split for record in peers)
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
    for record in group:
        record.split = split
    return len(group)


def _stratum(record: Record) -> tuple[bool, str]:
    return not record.classes, record.source


def _lot(name: str, seed: int) -> bytes:
    return sha256(f"{seed}:{name}".encode(errors="backslashreplace")).digest()
