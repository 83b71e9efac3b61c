"""What an import found and did."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.labels import LabelSet
from mucosa.data.dataset import SPLITS
from mucosa.data.formats.item import NEGATIVES, UNLABELLED
from mucosa.data.formats.tree import grouped
from mucosa.data.record import Record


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
    summary.warnings.extend(_about_negatives(records, labels) + _about_splits(summary))
    return summary


def examples(names: list[str]) -> str:
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")


def _about_negatives(records: list[Record], labels: LabelSet) -> list[str]:
    taken = Counter(record.source for record in records if record.is_new and record.format == NEGATIVES)
    return [
        f"{count:,} pictures of {source} have no annotations and were taken as NEGATIVES: all {labels.names[0]}."
        for source, count in taken.items()
    ]


def _about_splits(summary: ImportSummary) -> list[str]:
    warnings = []
    if unknown := summary.total.without_patient:
        warnings.append(
            f"Patients are unknown for {unknown:,} of {summary.total.samples:,} pictures, so one patient may be in "
            "several splits and flatter the scores. Use a samples.csv, --patients-from-folders or --patient-pattern."
        )
    if patients := summary.straddling_patients:
        warnings.append(
            f"{len(patients):,} patients straddle the given or earlier splits: {examples(patients)}"
        )
    if leaks := summary.straddling_duplicates:
        sets = [
            " = ".join(f"{id_} ({split})" for split, id_ in {s: i for i, s in each.items()}.items())
            for each in leaks
        ]
        warnings.append(
            f"{len(leaks):,} sets of near-duplicates straddle the given or earlier splits: {examples(sets)}"
        )
    if empty := [split for split in SPLITS if not summary.total.splits[split]]:
        warnings.append(
            f"No picture is in {' or '.join(empty)}. With few patients, use `mucosa train --folds`."
        )
    return warnings
