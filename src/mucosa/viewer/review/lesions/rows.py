"""The rows of one video or still: its findings as edited, "Nothing found", and snapshots."""

from collections.abc import Iterator
from functools import partial

from mucosa.core.times import clock
from mucosa.polyps.results.schema import Record, Still, Video
from mucosa.polyps.review.edits import Edits, moment_of
from mucosa.polyps.review.findings import EditedFinding
from mucosa.viewer.review.contents import Decision, Place, Row

_TAGS = {
    "accepted": "Accepted",
    "wrong_outline": "Wrong outline",
    "duplicate": "Duplicate",
    "not_polyp": "Not a polyp",
    "rejected": "Rejected",
}


def rows_of(place: Place, record: Record, edits: Edits, findings: list[EditedFinding]) -> Iterator[Row]:
    if all(finding.origin != "model" for finding in findings):
        yield _nothing_found(place, record, edits, any(finding.counts for finding in findings))
    yield from (_finding(place, record, finding) for finding in findings)
    for number, snapshot in enumerate(record.snapshots if isinstance(record, Video) else (), 1):
        at = snapshot.time_s or 0.0
        row = partial(Row, *place, "snapshot", record.source, f"Snapshot {number}", at, [(at, at)])
        yield row(f"at {clock(at, False)}", number, moment_of(at), is_finding=False)


def _nothing_found(place: Place, record: Record, edits: Edits, has_polyp: bool) -> Row:
    is_still = isinstance(record, Still)
    word = edits.holds_polyp.get(0) if is_still else edits.nothing_found
    decision: Decision | None = None if word is None else "accepted"
    if has_polyp or word in (True, "disputed"):
        decision = "rejected"
    at = place.position
    row = Row(*place, "nothing", record.source, "Nothing found", at, [(at, at)], is_finding=is_still)
    row.detail = f"in {clock(record.duration_s, False)}" if isinstance(record, Video) else ""
    row.verdict = row.decision = decision
    row.tag = {"accepted": "Confirmed", "rejected": "Disputed"}.get(decision or "", "")
    return row


def _finding(place: Place, record: Record, finding: EditedFinding) -> Row:
    picture, edit = finding.picture, finding.edit
    is_video = isinstance(record, Video)
    best = (picture.time_s or 0.0 if picture else finding.moment / 1000) if is_video else place.position
    title = f"{finding.label[:1].upper()}{finding.label[1:]} {finding.number}"
    row = Row(*place, "finding", record.source, title, best, finding.spans or [(best, best)])
    span = " to ".join(dict.fromkeys(clock(time_s, False) for time_s in (row.start, row.end)))
    details = [
        span if is_video else "",
        {"reviewer": "added", "split": "split off"}.get(finding.origin) or f"{finding.confidence or 0:.0%}",
        f"{edit.size_mm:g} mm" if edit.size_mm else "",
    ]
    row.detail = " · ".join(filter(None, details))
    for name in ("number", "moment", "origin", "predicted", "label", "confidence", "verdict"):
        setattr(row, name, getattr(finding, name))
    row.box = picture.outlines[0].box if picture and picture.outlines else None
    row.merged_into = edit.merged_into
    row.decision = "accepted" if finding.counts else "rejected" if finding.verdict else None
    row.tag = f"Same as {edit.merged_into}" if edit.merged_into else _TAGS.get(finding.verdict or "", "")
    return row
