"""From a reviewer's edits to what a result's tables and reports count."""

from typing import Any, Literal

import cv2
import numpy as np

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.view import Box
from mucosa.polyps.results.reviewed import Lesion, Marks, Reviewed
from mucosa.polyps.results.schema import Outline, Picture, Record, Still
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.review.edits import ADENOMAS, Edits, EditsFile, MarkEdits, Polygon, edits_file, read_edits
from mucosa.polyps.review.findings import EditedFinding, apply_edits, is_disputed

_REASONS = {"wrong_outline": "wrong outline", "not_polyp": "not a polyp"}


def reviews_of(summary: Summary) -> dict[str, Reviewed]:
    """By source, for those about which something was said."""
    reviews = {}
    for record in summary.records:
        said = read_edits(summary.folder, record.stem)
        try:
            if said.edits != Edits() and not summary.is_new(record):
                reviews[record.source] = reviewed(record, said)
        except MucosaError as error:
            raise InputError(summary.folder / edits_file(record.stem), str(error)) from error
    return reviews


def reviewed(record: Record, said: EditsFile) -> Reviewed:
    findings = apply_edits(record, said.edits)
    still = record.picture if isinstance(record, Still) else None
    return Reviewed(
        [
            _lesion(finding, finding.picture or still or said.pictures.get(finding.moment))
            for finding in findings
            if finding.verdict != "duplicate"
        ],
        _marks(said.edits.marks),
        is_disputed(said.edits, findings),
        {finding.number: finding.edit.merged_into for finding in findings if finding.verdict == "duplicate"},
    )


def _lesion(finding: EditedFinding, picture: Picture | None) -> Lesion:
    histology = _noted(finding, "histology")
    beside = [each for each in (finding, *finding.merged) if each.moment == finding.moment]
    outlines = [outline for each in beside for outline in _outlines(each, finding.label)]
    return Lesion(
        finding.number,
        finding.label,
        "accepted" if finding.counts else "rejected" if finding.verdict else "undecided",
        finding.all_spans,
        finding.confidence,
        picture and picture.model_copy(update={"outlines": outlines}),
        note=_note(finding),
        size_mm=_noted(finding, "size_mm"),
        site=_noted(finding, "site"),
        histology=histology,
        is_adenoma=None if histology in (None, "not retrieved") else histology in ADENOMAS,
    )


def _noted(finding: EditedFinding, field: Literal["size_mm", "site", "histology"]) -> Any:
    """Its own, or else that of a finding that was merged into it: they are one polyp."""
    return next(filter(None, (getattr(each.edit, field) for each in (finding, *finding.merged))), None)


def _note(finding: EditedFinding) -> str:
    origins = {"reviewer": "added in review", "split": f"split from {finding.edit.split_from}"}
    notes = [
        origins.get(finding.origin, "outline mended" if finding.edit.outlines else None),
        _REASONS.get(finding.verdict or ""),
        finding.merged and f"merged with {' and '.join(str(each.number) for each in finding.merged)}",
        *(each.edit.note for each in (finding, *finding.merged)),
    ]
    return ", ".join(note for note in notes if isinstance(note, str) and note)


def _outlines(finding: EditedFinding, label: str) -> list[Outline]:
    if drawn := finding.edit.outlines.get(finding.moment):
        return [_outline(number, polygon, label) for number, polygon in enumerate(drawn, 1)]
    own = finding.picture.outlines if finding.picture else []
    return [outline.model_copy(update={"label": label}) for outline in own]


def _outline(number: int, polygon: Polygon, label: str) -> Outline:
    points = np.round(polygon).astype(np.int32)
    box, area = Box(*cv2.boundingRect(points)), round(cv2.contourArea(points))
    return Outline(id=number, label=label, confidence=1, box=box, area=area, points=points.tolist())


def _marks(marks: MarkEdits) -> Marks:
    reached = True if marks.caecum_s is not None else False if marks.caecum_not_reached else None
    boston = marks.boston_right, marks.boston_transverse, marks.boston_left
    return Marks(marks.caecum_s, reached, marks.withdrawal_end_s, None if boston == (None,) * 3 else boston)
