"""What an import found and did."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.labels import POLYP, LabelSet
from mucosa.data.dataset import SPLITS
from mucosa.data.formats.item import NEGATIVES, UNLABELLED
from mucosa.data.importing.record import Record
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
    def of(cls, records: list[Record]) -> "Counts":
        unlabelled = sum(record.format == UNLABELLED for record in records)
        return cls(
            samples=len(records),
            formats=[name for name, _ in Counter(record.format for record in records).most_common()],
            splits={split: sum(record.split == split for record in records) for split in SPLITS},
            patients=len({record.patient for record in records} - {""}),
            without_patient=sum(not record.patient for record in records),
            negatives=sum(not record.classes for record in records) - unlabelled,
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
    """How many samples were `added`, `updated`, `kept` from earlier imports, and `removed`."""
    duplicates: list[dict[str, str]]
    """Each set of near-duplicates, as the split of each of its ids."""
    straddling_patients: list[str]
    warnings: list[str]
    skipped: list[InputError] = field(default_factory=list)

    @property
    def straddling_duplicates(self) -> list[dict[str, str]]:
        return [each for each in self.duplicates if len(set(each.values())) > 1]

    def to_json(self) -> dict[str, Any]:
        return {
            "dataset": str(self.folder),
            "labels": list(self.labels.names),
            **asdict(self.total),
            "sources": {name: asdict(counts) for name, counts in self.sources.items()},
            "pictures_with": self.pictures_with,
            **self.changes,
            "duplicates": self.duplicates,
            "straddling_duplicates": self.straddling_duplicates,
            "straddling_patients": self.straddling_patients,
            "warnings": self.warnings,
            "skipped": [problem.to_json() for problem in self.skipped],
        }


def summarize(
    folder: Path,
    labels: LabelSet,
    records: list[Record],
    duplicates: list[list[Record]],
    changes: dict[str, int],
) -> ImportSummary:
    by_patient = grouped((record for record in records if record.patient), lambda record: record.patient)
    shown = Counter(index for record in records for index in record.classes)
    summary = ImportSummary(
        folder=folder,
        labels=labels,
        total=Counts.of(records),
        sources={name: Counts.of(each) for name, each in grouped(records, lambda r: r.source).items()},
        pictures_with={name: shown[index] for index, name in enumerate(labels.names) if index},
        changes=changes,
        duplicates=[{record.id: record.split for record in each} for each in duplicates],
        straddling_patients=[name for name, each in by_patient.items() if len({r.split for r in each}) > 1],
        warnings=[],
    )
    summary.warnings.extend(_about_truth(records, labels) + _about_splits(summary))
    return summary


def _about_truth(records: list[Record], labels: LabelSet) -> list[str]:
    warnings = []
    for source, new in grouped((record for record in records if record.is_new), lambda r: r.source).items():
        if taken := sum(record.format == NEGATIVES for record in new):
            warnings.append(
                f"Pictures without annotations in {source} ({taken:,}) were taken as NEGATIVES: all "
                f"{labels.names[0]}. If they are merely not annotated yet, import them with --unlabelled."
            )
        painted = [record.painted for record in new if record.format == "masks"]
        if labels == POLYP and painted and median(painted) > 0.5:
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
    if leaks := [_one_from_each_split(each) for each in summary.straddling_duplicates]:
        warnings.append(f"Near-duplicates that straddle the given or earlier splits: {examples(leaks)}")
    if empty := [split for split in SPLITS if not summary.total.splits[split]]:
        warnings.append(f"No picture is in {' or '.join(empty)}; `mucosa train --folds` needs none there.")
    return warnings


def _one_from_each_split(duplicates: dict[str, str]) -> str:
    ids = {split: name for name, split in duplicates.items()}
    return " = ".join(f"{name} ({split})" for split, name in ids.items())
