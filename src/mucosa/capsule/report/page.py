"""The report on one capsule study, and the table of many."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from mucosa.capsule import analysis
from mucosa.capsule.analysis import Section
from mucosa.capsule.cohort import THIRDS, Cohort
from mucosa.capsule.plan import STUDIES_FOLDER
from mucosa.capsule.report.timeline import timeline
from mucosa.capsule.study import Study
from mucosa.cohorts.report.section import statistics_section
from mucosa.core.frame import Pixels, resize_mask
from mucosa.core.page import write_page
from mucosa.core.segmentation import Segmentation
from mucosa.core.times import clock
from mucosa.media.drawing import draw_mask
from mucosa.media.stills import encode_jpeg, shrink
from mucosa.media.view.gate import gate

_THUMBNAIL_SIDE = 240


class Pictures(NamedTuple):
    """JPEG thumbnails of one frame."""

    plain: bytes
    marked: bytes


def pictures_of(result: Segmentation, painted: Pixels | None = None) -> Pictures:
    """`painted` is a reviewer's mask of the whole frame, which stands in for the model's."""
    box = result.view.box
    plain = shrink(result.frame.rgb[box.slices], _THUMBNAIL_SIDE)
    shape = (plain.shape[0], plain.shape[1])
    mask = result.class_map(shape) if painted is None else resize_mask(painted[box.slices], shape)
    marked = draw_mask(plain, mask, result.labels)
    gated = gate(result.frame, result.view)
    return Pictures(*(encode_jpeg(gated.blank(picture, box), quality=82) for picture in (plain, marked)))


def write_report(path: Path, study: Study, pictures: dict[int, Pictures], painted: int = 0) -> None:
    def span(section: Section) -> str:
        if study.is_timed and section.start_s is not None and section.end_s is not None:
            return " to ".join(clock(at, tenths=False, hours=True) for at in (section.start_s, section.end_s))
        if section.first == section.last:
            return f"frame {section.first:,}"
        return f"frames {section.first:,} to {section.last:,}"

    write_page(
        path,
        "capsule/report/study.html",
        study=study,
        pictures=pictures,
        painted=painted,
        timeline=timeline(study),
        span=span,
        rules=analysis,
    )


def write_cohort_report(path: Path, cohort: Cohort) -> None:
    write_page(
        path,
        "capsule/report/cohort.html",
        cohort=cohort,
        rows=[row for row in cohort.rows() if row["error"] is None],
        thirds=THIRDS,
        statistics=statistics_section(cohort.statistics, "study", "studies"),
        link=lambda name: quote(f"{STUDIES_FOLDER}/{name}/report.html", errors="surrogateescape"),
    )
