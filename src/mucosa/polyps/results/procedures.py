"""A row for each recorded procedure: its times, its review, its marks and the user's own columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from mucosa.cohorts.design import Design, Request
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.statistics.summary import Statistics, listed
from mucosa.cohorts.user_table import Figures
from mucosa.core.files import PathLike
from mucosa.core.tables.table import write_csv
from mucosa.polyps.results.reviewed import Marks, Reviewed, unreviewed
from mucosa.polyps.results.schema import Video
from mucosa.polyps.results.table_marks import SEGMENTS, marks_in

MEASURES = (
    Measure("polyp_detected", "Polyp detection rate", "rate", "polyp_undecided"),
    Measure("adenoma_detected", "Adenoma detection rate", "rate", "adenoma_undecided"),
    Measure("accepted", "Accepted findings", "count"),
    Measure("caecum_reached", "Caecal intubation rate", "rate"),
    Measure("withdrawal_s", "Withdrawal time", "time"),
    Measure("clear_withdrawal_s", "Withdrawal time with a clear view", "time"),
    Measure("boston", "Boston score", "count"),
    Measure("inside_s", "Time inside the body", "time"),
    Measure("clear_s", "Time with a clear view", "time"),
    Measure("findings", "The model's findings, before review", "count"),
    Measure("duration_s", "Length", "time", is_reported=False),
)
_ALWAYS = ("source", "duration_s", "inside_s", "clear_s", "findings")
_IF_ANY_IS_KNOWN = (
    ("accepted", "rejected", "undecided"),
    ("adenomas",),
    ("caecum_reached", "caecum_s", "withdrawal_end_s", "withdrawal_s", "clear_withdrawal_s"),
    (*(f"boston_{segment}" for segment in SEGMENTS), "boston"),
    ("lost_s",),
)
_ROUNDING_S = 1


def design_for(request: Request, videos: Mapping[str, PathLike], earlier: Design | None = None) -> Design:
    design = request.design("source", videos, MEASURES, earlier)
    marks_in(design.table)  # A bad mark stops the run now, not after the analysis.
    return design


@dataclass(frozen=True)
class Procedure:
    video: Video
    reviewed: Reviewed
    typed: Marks
    """From the user's table."""

    @cached_property
    def marks(self) -> Marks:
        """The reviewer's, and for the rest the table's, unless they lie beyond the recording."""
        own, typed = self.reviewed.marks, self.typed
        if self.is_typed_too_late:
            typed = replace(typed, caecum_s=None, withdrawal_end_s=None)
        if own.caecum_reached is False:
            typed = replace(typed, caecum_s=None)
        if own.boston:
            pairs = zip(own.boston, typed.boston or own.boston, strict=True)
            right, transverse, left = (other if score is None else score for score, other in pairs)
            own, typed = replace(own, boston=(right, transverse, left)), replace(typed, boston_total=None)
        return replace(typed, **{name: mark for name, mark in asdict(own).items() if mark is not None})

    @property
    def is_typed_too_late(self) -> bool:
        latest_s = max(self.typed.caecum_s or 0, self.typed.withdrawal_end_s or 0)
        return latest_s > self.video.duration_s + _ROUNDING_S

    @property
    def withdrawal(self) -> tuple[float, float] | None:
        start_s, end_s = self.marks.caecum_s, self.marks.withdrawal_end_s
        return None if start_s is None or end_s is None or end_s <= start_s else (start_s, end_s)

    @property
    def boston(self) -> int | None:
        scores = [score for score in self.marks.boston or () if score is not None]
        return sum(scores) if len(scores) == len(SEGMENTS) else self.marks.boston_total

    def figures(self) -> Figures:
        """All but the review's counts."""
        video, marks, span = self.video, self.marks, self.withdrawal
        return {
            "source": video.source,
            "duration_s": video.duration_s,
            "inside_s": video.timeline.inside_s,
            "clear_s": video.timeline.clear_s,
            "findings": len(video.findings),
            "lost_s": video.timeline.lost_s,
            "caecum_reached": None if marks.caecum_reached is None else int(marks.caecum_reached),
            "caecum_s": marks.caecum_s,
            "withdrawal_end_s": marks.withdrawal_end_s,
            "withdrawal_s": span and round(span[1] - span[0], 4),
            "clear_withdrawal_s": span and video.timeline.clear_between(*span),
            **{f"boston_{name}": score for name, score in zip(SEGMENTS, marks.boston or (), strict=False)},
            "boston": self.boston,
        }

    def verdicts(self) -> Figures:
        count = self.reviewed.count
        return {
            **{verdict: count(verdict) for verdict in ("accepted", "rejected", "undecided")},
            "polyp_detected": count("accepted") > 0,
            "polyp_undecided": count("undecided") > 0 or self.reviewed.is_disputed,
        }

    def histology(self) -> Figures:
        answers = [lesion.is_adenoma for lesion in self.reviewed.lesions if lesion.verdict == "accepted"]
        return {
            "adenomas": answers.count(True),
            "adenoma_detected": True in answers,
            "adenoma_undecided": None in answers or self.verdicts()["polyp_undecided"],
        }


class Procedures:
    def __init__(self, videos: Sequence[Video], reviews: Mapping[str, Reviewed], design: Design) -> None:
        self._design, typed = design, marks_in(design.table)
        self._is_reviewed = any(video.source in reviews for video in videos)
        self.by_source = {
            video.source: Procedure(
                video, reviews.get(video.source) or unreviewed(video), typed.get(video.source, Marks())
            )
            for video in videos
        }

    @cached_property
    def figures(self) -> dict[str, Figures]:
        """Before any review, a count of no polyps would pass for a result, so there is none."""
        lesions = [lesion for each in self.by_source.values() for lesion in each.reviewed.lesions]
        has_histology = any(lesion.is_adenoma is not None for lesion in lesions)
        return {
            source: each.figures()
            | (each.verdicts() if self._is_reviewed else {})
            | (each.histology() if has_histology else {})
            for source, each in self.by_source.items()
        }

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics.of(self._design, MEASURES, self.figures, list(self._notes()))

    def write(self, folder: Path) -> None:
        known = {name for row in self.figures.values() for name, value in row.items() if value is not None}
        if not any(row["lost_s"] for row in self.figures.values()):
            known.discard("lost_s")
        extra = [name for names in _IF_ANY_IS_KNOWN if known.intersection(names) for name in names]
        write_csv(folder / "procedures.csv", *self._design.table.joined([*_ALWAYS, *extra], self.figures))
        self.statistics.write(folder)

    def _notes(self) -> Iterator[str]:
        if late := [source for source, each in self.by_source.items() if each.is_typed_too_late]:
            yield listed("The table's times lie beyond the recording's end, and are not used, for", late)
        partial = [source for source, each in self.by_source.items() if each.video.problems]
        if partial and self._design.has_statistics:
            yield listed("Counted, though read only in part:", partial)
        undecided = sum(each.reviewed.count("undecided") for each in self.by_source.values())
        if self._design.by and not self._is_reviewed:
            yield "Detection rates appear once findings are reviewed: until then, none counts as a polyp."
        elif self._design.by and undecided:
            yield f"Findings that await review, and so do not count as polyps: {undecided:,}."
