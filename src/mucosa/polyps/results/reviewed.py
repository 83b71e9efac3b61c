"""A source's lesions as they stand after review: what tables and reports count."""

from dataclasses import dataclass, field
from typing import Literal

from mucosa.polyps.results.schema import Picture, Record, Video

Verdict = Literal["accepted", "rejected", "undecided"]


@dataclass(frozen=True)
class Lesion:
    """A video's finding, a still's region, or a polyp that the reviewer added."""

    number: int
    label: str
    verdict: Verdict = "undecided"
    spans: list[tuple[float, float]] = field(default_factory=list)
    """When it is in view."""
    confidence: float | None = None
    picture: Picture | None = None
    note: str = ""
    """How it came about, if the model did not give it so."""
    size_mm: float | None = None
    site: str | None = None
    histology: str | None = None
    is_adenoma: bool | None = None
    """None where no histology is noted."""


@dataclass(frozen=True)
class Marks:
    caecum_s: float | None = None
    caecum_reached: bool | None = None
    withdrawal_end_s: float | None = None
    boston: tuple[int | None, int | None, int | None] | None = None
    """Right, transverse and left colon."""
    boston_total: int | None = None
    """From a table that does not give all three."""


@dataclass(frozen=True)
class Reviewed:
    lesions: list[Lesion]
    marks: Marks = Marks()
    is_disputed: bool = False
    """The model found nothing, and the reviewer disagrees."""
    merged: dict[int, int | None] = field(default_factory=dict)
    """Findings that are not among `lesions` as they repeat another, and which, if that was said."""

    def count(self, verdict: Verdict) -> int:
        return sum(lesion.verdict == verdict for lesion in self.lesions)


def unreviewed(record: Record) -> Reviewed:
    if isinstance(record, Video):
        return Reviewed(
            [
                Lesion(f.number, f.label, "undecided", f.spans, f.confidence, record.pictures.get(f.number))
                for f in record.findings
            ]
        )
    alone = (record.picture.model_copy(update={"outlines": [each]}) for each in record.picture.outlines)
    return Reviewed(
        [
            Lesion(outline.id, outline.label, confidence=outline.confidence, picture=picture)
            for outline, picture in zip(record.picture.outlines, alone, strict=True)
        ]
    )
