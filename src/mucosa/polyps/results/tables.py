"""The tables and the COCO file of a result. They are for people and other tools: mucosa never reads them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mucosa.core.tables.table import write_csv
from mucosa.media.stills import read_mask
from mucosa.polyps.finding import FINDING_COLUMNS
from mucosa.polyps.results.reviewed import Lesion, Reviewed, unreviewed
from mucosa.polyps.results.schema import Outline, annotation_files
from mucosa.polyps.results.summary import Summary

REGION_COLUMNS = ("source", "frame", "time_s", "label", "x", "y", "width", "height", "area", "confidence")
REVIEWED_FILE = "reviewed.csv"
_REVIEWED_COLUMNS = (
    "source", "finding", "verdict", "label", "start_s", "end_s", "confidence", "size_mm", "site", "histology",
    "note",
)  # fmt: skip


def write_regions(summary: Summary, folder: Path) -> None:
    write_csv(folder / "regions.csv", REGION_COLUMNS, _regions(summary))


def write_findings(summary: Summary, reviews: Mapping[str, Reviewed], folder: Path) -> None:
    """The model's findings. A review adds its verdict on each."""
    verdicts: dict[tuple[str, int], str] = {}
    for source, review in reviews.items():
        verdicts |= {(source, lesion.number): lesion.verdict for lesion in review.lesions}
        verdicts |= {(source, number): "duplicate" for number in review.merged}
    rows = (
        finding.to_json() | {"verdict": verdicts.get((finding.source, finding.number), "undecided")}
        for finding in summary.findings
    )
    write_csv(folder / "findings.csv", [*FINDING_COLUMNS, *(["verdict"] if reviews else [])], rows)


def write_reviewed(summary: Summary, reviews: Mapping[str, Reviewed], folder: Path) -> None:
    """Every finding and region as it stands after review: with those added, and without duplicates."""
    rows = (
        _reviewed(record.source, lesion)
        for record in summary.records
        for lesion in (reviews.get(record.source) or unreviewed(record)).lesions
    )
    write_csv(folder / REVIEWED_FILE, _REVIEWED_COLUMNS, rows)


def write_coco(summary: Summary, folder: Path) -> None:
    from mucosa.data.annotations import CocoWriter

    stems = [still.stem for still in summary.stills]
    for video in summary.videos:
        stems += map(video.frame_stem, sorted({picture.frame for picture in video.pictures.values()}))
    # CVAT looks for this name.
    with CocoWriter(folder / "coco/annotations/instances_default.json", summary.card.label_set) as coco:
        for stem in stems:
            coco.add(f"{stem}.jpg", read_mask(summary.file(annotation_files(stem)[-1])))


def _reviewed(source: str, lesion: Lesion) -> dict[str, Any]:
    spans = lesion.spans
    times = {"start_s": spans[0][0], "end_s": max(end for _, end in spans)} if spans else {}
    row = {"source": source, "finding": lesion.number, **times, **vars(lesion)}
    return {name: round(v, 4) if isinstance(v := row.get(name), float) else v for name in _REVIEWED_COLUMNS}


def _regions(summary: Summary) -> Iterator[dict[str, Any]]:
    for still in summary.stills:
        yield from (_region(still.source, 0, None, outline) for outline in still.picture.outlines)
    for video in summary.videos:
        for row in summary.rows(video, with_regions=True):
            yield from (_region(video.source, row.frame, row.time_s, outline) for outline in row.regions)


def _region(source: str, frame: int, time_s: float | None, outline: Outline) -> dict[str, Any]:
    values = (source, frame, time_s, outline.label, *outline.box, outline.area, outline.confidence)
    return dict(zip(REGION_COLUMNS, values, strict=True))
