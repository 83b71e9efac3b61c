"""Results of format 1, which had no records, rebuilt from `summary.json`, the tables and the masks."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from mucosa.core.errors import InputError
from mucosa.core.files import Model, read_stored, validated
from mucosa.core.frame import Pixels
from mucosa.core.tables.stored import read_csv
from mucosa.core.view import Box
from mucosa.media.stills import read_mask
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.outlines import corners
from mucosa.polyps.results.schema import FrameRow, Index, Outline, Picture, Record, Settings, Still, Video
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.timeline import Timeline
from mucosa.runtime.card import InputSpec, ModelCard


class _Video(BaseModel):
    source: str
    stem: str
    frames: int
    duration_s: float
    set_aside: dict[str, int]
    overlay: str | None


class _Still(BaseModel):
    source: str
    mask: str
    overlay: str | None


class _Summary(BaseModel):
    format_version: int = 1
    model: str
    labels: list[str]
    min_confidence: float
    skipped: list[dict[str, str]]
    videos: list[_Video]
    stills: list[_Still]


class _Boxed(BaseModel):
    source: str
    label: str
    confidence: float
    x: int
    y: int
    width: int
    height: int

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)

    def outline(self, number: int, area: int = 0, mask: Pixels | None = None) -> Outline:
        """Other regions may reach into its box in `mask`, but only it spans the box."""
        points = []
        if mask is not None:
            contours, _ = cv2.findContours(mask[self.box.slices], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            if contours:
                widest = max(contours, key=lambda contour: int(np.prod(cv2.boundingRect(contour)[2:])))
                points, area = corners(widest[:, 0] + (self.x, self.y)), area or int(cv2.contourArea(widest))
        return Outline(
            id=number, label=self.label, confidence=self.confidence, box=self.box, area=area, points=points
        )


class _Region(_Boxed):
    frame: int
    time_s: float = 0.0
    area: int


class _Finding(_Boxed):
    finding: int
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    raised_s: float
    best_frame: int
    best_s: float
    frames: int
    image: str
    mask: str


class Format1Summary(Summary):
    @classmethod
    def read(cls, folder: Path) -> "Format1Summary":
        stored = read_stored(_Summary, folder / "summary.json")
        card = ModelCard(name=stored.model, labels=stored.labels, input=InputSpec())
        skipped = [(problem["source"], problem["reason"]) for problem in stored.skipped]
        videos = {video.source: _video(video) for video in stored.videos}
        on_stills = defaultdict(list)
        for region in _rows(_Region, folder / "regions.csv"):
            if region.source in videos:
                videos[region.source].regions += 1
            else:
                on_stills[region.source].append(region)
        for row in _rows(_Finding, folder / "findings.csv") if videos else ():
            if row.source not in videos:
                raise InputError(folder / "findings.csv", f"{row.source} is not in summary.json")
            _add_finding(videos[row.source], row, read_mask(folder / row.mask))
        stills = [
            _still(still, on_stills[still.source], read_mask(folder / still.mask)) for still in stored.stills
        ]
        records: list[Record] = [*stills, *videos.values()]
        settings = Settings(min_confidence=stored.min_confidence)
        index = Index(card=card, settings=settings, stems=[each.stem for each in records], skipped=skipped)
        return cls(folder, index, records)

    def rows(self, video: Video, with_regions: bool = False) -> Iterator[FrameRow]:
        own = (
            region for region in _rows(_Region, self.folder / "regions.csv") if region.source == video.source
        )
        for (frame, time_s), regions in groupby(own, lambda region: (region.frame, region.time_s)):
            outlines = [region.outline(number, region.area) for number, region in enumerate(regions, 1)]
            yield FrameRow(frame=frame, time_s=time_s, scene=None, regions=outlines)


def _rows(schema: type[Model], path: Path) -> Iterator[Model]:
    for row in read_csv(path):
        yield validated(schema, {column: text for column, text in row.cells.items() if text}, path)


def _video(stored: _Video) -> Video:
    return Video(**stored.model_dump(exclude={"duration_s"}), timeline=Timeline(end_s=stored.duration_s))


def _add_finding(video: Video, row: _Finding, mask: Pixels) -> None:
    shared = row.model_dump(exclude={"finding", *Box._fields})
    video.findings.append(Finding(number=row.finding, box=row.box, **shared))
    place = {"frame": row.best_frame, "time_s": row.best_s}
    video.pictures[row.finding] = _picture(mask, [row.outline(1, mask=mask)]).model_copy(update=place)


def _still(stored: _Still, regions: list[_Region], mask: Pixels) -> Still:
    outlines = [region.outline(number, region.area, mask) for number, region in enumerate(regions, 1)]
    stem = stored.mask.removeprefix("masks/").removesuffix(".png")
    return Still(**stored.model_dump(), stem=stem, picture=_picture(mask, outlines))


def _picture(mask: Pixels, outlines: list[Outline]) -> Picture:
    height, width = mask.shape
    return Picture(size=(width, height), view=Box(0, 0, width, height), outlines=outlines)
