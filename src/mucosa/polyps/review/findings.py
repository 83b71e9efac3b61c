"""A source's findings as they stand once a reviewer's edits are applied."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from mucosa.core.errors import MucosaError
from mucosa.polyps.results.reviewed import unreviewed
from mucosa.polyps.results.schema import Picture, Record, Video
from mucosa.polyps.review.edits import Edits, FindingEdit, Verdict, moment_of

Span = tuple[float, float]
_GAP_S = 0.004
"""Between the parts of a split finding, so that no frame belongs to both."""


@dataclass
class EditedFinding:
    """A video's finding, a still's region, or a polyp that the reviewer added."""

    number: int
    label: str
    moment: int
    """Of its own picture."""
    origin: Literal["model", "split", "reviewer"] = "reviewer"
    spans: list[Span] = field(default_factory=list)
    """When it is in view, after splits. A still has none."""
    predicted: int | None = None
    """The model's finding that it is, or is a part of."""
    confidence: float | None = None
    picture: Picture | None = None
    """As the model gave it."""
    edit: FindingEdit = field(default_factory=FindingEdit)
    merged: list["EditedFinding"] = field(default_factory=list)
    """The findings that were merged into it."""

    @property
    def verdict(self) -> Verdict | None:
        return "duplicate" if self.edit.merged_into else self.edit.verdict

    @property
    def counts(self) -> bool:
        """What nobody has decided never does."""
        return self.verdict in ("accepted", "wrong_outline")

    @property
    def shows_polyp(self) -> bool:
        return self.counts or self.verdict == "duplicate"

    @property
    def all_spans(self) -> list[Span]:
        return sorted(span for each in (self, *self.merged) for span in each.spans)

    def distance_s(self, time_s: float) -> float:
        return min((max(start - time_s, time_s - end, 0) for start, end in self.spans), default=0)


def apply_edits(record: Record, edits: Edits) -> list[EditedFinding]:
    """By number, the rejected and the merged included. Raises `MucosaError` for edits that do not fit."""
    findings = {finding.number: finding for finding in _predicted(record)}
    for number, edit in sorted(edits.findings.items()):
        if number not in findings:
            findings[number] = _added(number, edit, findings.get(edit.split_from or 0), record)
        findings[number].edit, findings[number].label = edit, edit.label or findings[number].label
    for finding in findings.values():
        if into := finding.edit.merged_into:
            if into not in findings or findings[into].edit.merged_into:
                raise MucosaError(f"Finding {finding.number} cannot be merged into {into}.")
            findings[into].merged.append(finding)
        for moment in (finding.moment, *finding.edit.outlines) if finding.shows_polyp else ():
            if edits.holds_polyp.get(moment) is False:
                raise MucosaError(f"Finding {finding.number} is on a picture that is said to hold no polyp.")
    return sorted(findings.values(), key=lambda finding: finding.number)


def is_disputed(edits: Edits, findings: list[EditedFinding]) -> bool:
    """A person saw a polyp here, and none has been outlined or accepted yet."""
    saw_one = edits.nothing_found == "disputed" or any(edits.holds_polyp.values())
    return saw_one and not any(finding.counts for finding in findings)


def _predicted(record: Record) -> Iterator[EditedFinding]:
    for lesion in unreviewed(record).lesions:
        time_s = lesion.picture.time_s if lesion.picture and isinstance(record, Video) else None
        own = EditedFinding(lesion.number, lesion.label, moment_of(time_s), "model", list(lesion.spans))
        yield replace(own, predicted=lesion.number, confidence=lesion.confidence, picture=lesion.picture)


def _added(number: int, edit: FindingEdit, whole: EditedFinding | None, record: Record) -> EditedFinding:
    if edit.moment is None or edit.moment not in edit.outlines or not edit.label:
        raise MucosaError(f"Finding {number} is not the model's, so it needs a picture, outline and label.")
    added, at = EditedFinding(number, edit.label, edit.moment), edit.moment / 1000
    if whole and whole.predicted and (beyond := _cut(whole, at)):
        return replace(added, origin="split", spans=beyond, predicted=whole.predicted)
    if isinstance(record, Video):
        added.spans = [(min(edit.outlines) / 1000, max(edit.outlines) / 1000)]
    return added


def _cut(whole: EditedFinding, at: float) -> list[Span]:
    """Take from a finding the time from `at` on, away from its own picture."""
    is_later = at > whole.moment / 1000
    end, start = (at - _GAP_S, at) if is_later else (at, at + _GAP_S)
    earlier = [(min(first, end), min(last, end)) for first, last in whole.spans if first < end + _GAP_S / 2]
    later = [(max(first, start), max(last, start)) for first, last in whole.spans if last > end + _GAP_S / 2]
    if not (earlier and later):
        return []
    whole.spans, taken = (earlier, later) if is_later else (later, earlier)
    return taken
