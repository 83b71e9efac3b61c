"""The report of `segment`: findings on timelines, and the stills. Its pictures do not grow with the job."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mucosa.cohorts.report.section import statistics_section
from mucosa.core.page import write_page
from mucosa.polyps.report.thumbnails import thumbnail_of
from mucosa.polyps.report.timeline import Lanes
from mucosa.polyps.results.procedures import Procedures
from mucosa.polyps.results.reviewed import Lesion, Reviewed, unreviewed
from mucosa.polyps.results.schema import Picture, Record, Still, Video, report_file
from mucosa.polyps.results.summary import Summary

MAX_PICTURES = 96
MAX_VIDEOS = 100
MAX_SKIPPED = 100
MAX_ROWS = 2000
ON_ONE_PAGE = 12
"""Pictures in a procedure's report."""


@dataclass(frozen=True)
class Figure:
    picture: Picture | None
    jpeg: bytes | None


class Page:
    """What the templates ask of a result and its reviews. Thumbnails that it has to make go in `folder`."""

    def __init__(self, summary: Summary, reviews: Mapping[str, Reviewed], folder: Path) -> None:
        self.summary, self.reviews, self._folder = summary, reviews, folder
        labels = summary.card.label_set
        self.has_lesions = labels.task.has_lesions
        self.colours = {name: "#" + bytes(labels.colour(n)).hex() for n, name in enumerate(labels.names) if n}

    @cached_property
    def procedures(self) -> Procedures:
        return Procedures(self.summary.videos, self.reviews, self.summary.index.design)

    def link(self, video: Video) -> str:
        return quote(report_file(video.stem), errors="surrogateescape")

    def reviewed(self, record: Record) -> Reviewed:
        return self.reviews.get(record.source) or unreviewed(record)

    def figure(self, record: Record, picture: Picture | None) -> Figure:
        return Figure(picture, thumbnail_of(self.summary, record, picture, self._folder) if picture else None)

    def standing(self, still: Still) -> list[Lesion]:
        return [lesion for lesion in self.reviewed(still).lesions if lesion.verdict != "rejected"]

    def still_figure(self, still: Still) -> Figure:
        outlines = [o for lesion in self.standing(still) if lesion.picture for o in lesion.picture.outlines]
        return self.figure(still, still.picture.model_copy(update={"outlines": outlines}))

    def write(self, path: Path, template: str, **context: Any) -> None:
        write_page(path, f"polyps/report/{template}", page=self, summary=self.summary, **context)


def write_procedure_report(path: Path, page: Page, video: Video) -> None:
    procedure, table = page.procedures.by_source[video.source], page.summary.index.design.table
    lesions = procedure.reviewed.lesions
    pictured = foremost(((video.source, lesion) for lesion in lesions), ON_ONE_PAGE).get(video.source, set())
    page.write(
        path,
        "procedure.html",
        procedure=procedure,
        row=page.procedures.figures[video.source],
        lanes=Lanes(video, lesions, pictured),
        snapshots=ON_ONE_PAGE - len(pictured),
        cells=[
            (heading, text)
            for name, heading in table.headings.items()
            if (text := table.text(video.source, name))
        ],
    )


def write_report(path: Path, page: Page) -> None:
    summary = page.summary
    lesions = {video.source: page.reviewed(video).lesions for video in summary.videos}
    pictured = foremost((source, lesion) for source, own in lesions.items() for lesion in own)
    # Where not every video fits, those with pictures and then those with findings come first.
    ranked = sorted(lesions, key=lambda source: (source not in pictured, not lesions[source]))
    shown = set(ranked[:MAX_VIDEOS])

    def lanes(video: Video) -> Lanes:
        return Lanes(video, lesions[video.source], pictured.get(video.source, set()))

    def weight(still: Still) -> tuple[float, bool]:
        return max(map(_weight, page.standing(still)), default=0), page.reviewed(still).is_disputed

    page.write(
        path,
        "summary.html",
        timelines=[lanes(video) for video in summary.videos if video.source in shown],
        lesions=[lesion for own in lesions.values() for lesion in own],
        pictured=sum(map(len, pictured.values())),
        stills=nlargest(MAX_PICTURES, summary.stills, key=weight),
        marked_stills=sum(bool(page.standing(still)) for still in summary.stills),
        skipped=summary.skipped,
        max_skipped=MAX_SKIPPED,
        max_rows=MAX_ROWS,
        max_pictures=MAX_PICTURES,
        procedures=page.procedures,
        statistics=statistics_section(page.procedures.statistics, "procedure", "procedures"),
    )


def foremost(lesions: Iterable[tuple[str, Lesion]], most: int | None = None) -> dict[str, set[int]]:
    """The numbers of the lesions to picture, by source."""
    chosen: dict[str, set[int]] = {}
    for source, lesion in nlargest(most or MAX_PICTURES, lesions, key=lambda pair: _weight(pair[1])):
        chosen.setdefault(source, set()).add(lesion.number)
    return chosen


def _weight(lesion: Lesion) -> float:
    """Accepted lesions come first and rejected ones last, each by confidence."""
    return {"rejected": 0, "undecided": 2, "accepted": 4}[lesion.verdict] + (lesion.confidence or 1)
