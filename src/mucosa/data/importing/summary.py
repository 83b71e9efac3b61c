"""What an import found and did."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.labels import POLYP, LabelSet
from mucosa.data.dataset import SPLITS
from mucosa.data.formats.item import NEGATIVES, UNLABELLED, Report
from mucosa.data.importing.draft import Draft
from mucosa.data.importing.identity import Drafts, Fates
from mucosa.data.lists import examples, grouped


@dataclass(frozen=True)
class Counts:
    samples: int
    formats: list[str]
    splits: dict[str, int]
    patients: int
    without_patient: int
    negatives: int
    """Labelled pictures that show only class 0."""
    unlabelled: int

    @classmethod
    def of(cls, drafts: list[Draft]) -> "Counts":
        unlabelled = sum(draft.format == UNLABELLED for draft in drafts)
        return cls(
            samples=len(drafts),
            formats=[name for name, _ in Counter(draft.format for draft in drafts).most_common()],
            splits={split: sum(draft.split == split for draft in drafts) for split in SPLITS},
            patients=len({draft.patient for draft in drafts} - {""}),
            without_patient=sum(not draft.patient for draft in drafts),
            negatives=sum(not draft.classes for draft in drafts) - unlabelled,
            unlabelled=unlabelled,
        )


@dataclass(frozen=True)
class ImportSummary:
    folder: Path
    labels: LabelSet
    total: Counts
    sources: dict[str, Counts]
    pictures_with: dict[str, int]
    """By label, class 0 aside."""
    changes: dict[str, int]
    """Samples `added`, `updated` and `removed`, and how many others are `kept` or `unreachable`."""
    duplicates: list[dict[str, str]]
    """Each set of near-duplicates, as the split of each of its ids."""
    straddling_patients: list[str]
    warnings: list[str]
    skipped: list[InputError]

    @property
    def straddling_duplicates(self) -> list[dict[str, str]]:
        return [each for each in self.duplicates if len(set(each.values())) > 1]

    def to_json(self) -> dict[str, Any]:
        same = ("pictures_with", "duplicates", "straddling_duplicates", "straddling_patients", "warnings")
        return {
            "dataset": str(self.folder),
            "task": self.labels.task,
            "labels": list(self.labels.names),
            **asdict(self.total) | self.changes | {name: getattr(self, name) for name in same},
            "sources": {name: asdict(counts) for name, counts in self.sources.items()},
            "skipped": [problem.to_json() for problem in self.skipped],
        }


def summarize(
    folder: Path, labels: LabelSet, drafts: Drafts, duplicates: list[Drafts], fates: Fates, report: Report
) -> ImportSummary:
    changes = {fate: len(fates[fate]) for fate in ("added", "kept", "unreachable", "removed")}
    by_patient = grouped((draft for draft in drafts if draft.patient), lambda draft: draft.patient)
    shown = Counter(index for draft in drafts for index in draft.classes)
    summary = ImportSummary(
        folder=folder,
        labels=labels,
        total=Counts.of(drafts),
        sources={name: Counts.of(each) for name, each in grouped(drafts, lambda d: d.source).items()},
        pictures_with={name: shown[index] for index, name in enumerate(labels.names) if index},
        changes=changes | {"updated": len(fates["edited"] + fates["replaced"])},
        duplicates=[{draft.id: draft.split for draft in each} for each in duplicates],
        straddling_patients=[name for name, each in by_patient.items() if len({r.split for r in each}) > 1],
        warnings=[],
        skipped=report.problems,
    )
    summary.warnings.extend(_about_truth(drafts, labels) + _about_splits(summary) + report.notes)
    return summary


def _about_truth(drafts: list[Draft], labels: LabelSet) -> list[str]:
    warnings = []
    for source, new in grouped((draft for draft in drafts if draft.is_new), lambda d: d.source).items():
        if taken := sum(draft.format == NEGATIVES for draft in new):
            warnings.append(f"Pictures without annotations in {source} ({taken:,}) were taken as NEGATIVES.")
        coverage = [draft.coverage for draft in new if draft.format == "masks"]
        if labels == POLYP and coverage and median(coverage) > 0.5:
            warnings.append(
                f"The masks of {source} are mostly white, which was taken as polyp. For capsule cleanliness, "
                "import into a new folder with: --colour white=clean --colour black=non-clean"
            )
    return warnings


def _about_splits(summary: ImportSummary) -> list[str]:
    warnings = []
    if unknown := summary.total.without_patient:
        warnings.append(
            f"Patients are unknown for {unknown:,} of {summary.total.samples:,} pictures, so one patient "
            "may be in several splits and flatter the scores. "
            "Give them in a samples.csv, or with --patients-from-folders or --patient-pattern."
        )
    if patients := summary.straddling_patients:
        warnings.append(f"Patients who straddle the given or earlier splits: {examples(patients)}")
    sets = ({s: f"{name} ({s})" for name, s in ids.items()} for ids in summary.straddling_duplicates)
    if leaks := [" = ".join(each.values()) for each in sets]:
        warnings.append(f"Near-duplicates that straddle the given or earlier splits: {examples(leaks)}")
    if empty := [split for split in SPLITS if not summary.total.splits[split]]:
        warnings.append(f"No picture is in {' or '.join(empty)}; `mucosa train --folds` needs none there.")
    return warnings
