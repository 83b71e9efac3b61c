"""The stored result of `segment`: an index, a record for each source, and a row for each frame looked at."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from mucosa.cohorts.design import Design
from mucosa.core.files import Stored, digest
from mucosa.core.view import Box
from mucosa.media.view.scene import Scene
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.timeline import Timeline
from mucosa.polyps.tracker import TrackerState
from mucosa.runtime.card import ModelCard

INDEX_FILE = "result/index.json"
RECORDS = "result/records"
Point = tuple[int, int]
"""x and y, in the source's own pixels."""


class Settings(Stored):
    """What one folder never mixes."""

    model_config = ConfigDict(frozen=True)

    model: str = ""
    """A digest of its files. Format 1 stored none."""
    min_confidence: float = 0.0
    overlay: bool = True
    keep_border: bool = False
    labelme: bool = False
    coco: bool = False
    dicom: bool = False
    every_frame: bool = False

    @property
    def digest(self) -> str:
        return digest([self.model_dump_json(exclude_defaults=True).encode()])


class Outline(Stored):
    """A region as the model gave it."""

    id: int
    """Counts from 1 in its frame, most confident first."""
    label: str
    confidence: float
    box: Box
    area: int
    points: list[Point]


class Shown(Stored):
    """A finding's steadied outline in one frame."""

    finding: int
    points: list[Point]
    is_held: bool = False


class FrameRow(Stored):
    """A line of a video's journal. Frames of quiet stretches may have none."""

    frame: int
    time_s: float
    scene: Scene | None
    """None in format 1, which has rows only for frames with a region, and no `points`."""
    size: tuple[int, int] | None = None
    """Width and height, in the first row and where they change."""
    regions: list[Outline] = []
    shown: list[Shown] = []


class Picture(Stored):
    """A still, a finding's best frame or a snapshot."""

    frame: int = 0
    time_s: float | None = None
    size: tuple[int, int]
    view: Box
    thumbnail: str | None = None
    """A small JPEG of `view` with no outline drawn on it. Like every path here, relative to the result."""
    outlines: list[Outline] = []


class Checkpoint(Stored):
    """How far an unfinished video had come."""

    journal_bytes: int = 0
    frame: int = -1
    time_s: float = 0.0
    step_s: float = 1 / 25
    """Of the last frame recorded: its number, its time and how long it lasts."""
    size: tuple[int, int] | None = None
    overlay_parts_s: list[float] = []
    overlay_layout: tuple[int, int, int] | None = None
    tracker: TrackerState | None = None


class _Source(Stored):
    source: str
    stem: str
    content: str = ""
    settings: str = ""
    """Digests of the file and of the `Settings`, by which a rerun knows that it is done."""
    overlay: str | None = None
    problems: list[str] = []
    """Why a part of it was skipped."""

    def files(self) -> Iterator[str]:
        """Every file of the result that can belong to it."""
        yield record_file(self.stem)
        yield from filter(None, [self.overlay])


class Still(_Source):
    kind: Literal["still"] = "still"
    picture: Picture
    mask: str

    @property
    def is_whole(self) -> bool:
        return True

    @property
    def regions(self) -> int:
        return len(self.picture.outlines)

    def files(self) -> Iterator[str]:
        yield from super().files()
        yield from (self.mask, thumbnail_file(self.stem), f"dicom/{self.stem}.dcm")
        yield from annotation_files(self.stem)

    def to_json(self) -> dict[str, Any]:
        return {"source": self.source, "regions": self.regions, "mask": self.mask, "overlay": self.overlay}


class Video(_Source):
    kind: Literal["video"] = "video"
    frames: int = 0
    regions: int = 0
    findings: list[Finding] = []
    pictures: dict[int, Picture] = {}
    """By finding: its best frame, with its own outlines alone."""
    clips: dict[int, str] = {}
    """By finding. Only a shared copy has them."""
    snapshots: list[Picture] = []
    timeline: Timeline = Field(default_factory=Timeline)
    set_aside: dict[str, int] = {}
    """Frames whose regions could raise nothing, by their scene."""
    checkpoint: Checkpoint | None = None

    @property
    def duration_s(self) -> float:
        return self.timeline.end_s

    @property
    def is_whole(self) -> bool:
        return self.checkpoint is None

    def frame_stem(self, frame: int) -> str:
        return f"{self.stem}/frame-{frame:06d}"

    def files(self) -> Iterator[str]:
        yield from super().files()
        yield from (journal_file(self.stem), *self.clips.values())
        for picture in [*self.pictures.values(), *self.snapshots]:
            yield thumbnail_file(self.frame_stem(picture.frame))
        for stem in (self.frame_stem(picture.frame) for picture in self.pictures.values()):
            yield from (*key_frame_files(stem), *annotation_files(stem))

    def to_json(self) -> dict[str, Any]:
        counts = {"frames": self.frames, "duration_s": self.duration_s, "findings": len(self.findings)}
        return self.model_dump(include={"source", "stem", "set_aside", "overlay"}) | counts


Record = Annotated[Still | Video, Field(discriminator="kind")]


class RecordFile(Stored):
    format_version: int = 2
    record: Record


class Index(Stored):
    format_version: int = 2
    card: ModelCard
    settings: Settings
    stems: list[str] = []
    skipped: list[tuple[str, str]] = []
    """The inputs that have no record, and why."""
    design: Design = Field(default_factory=Design)


def record_file(stem: str) -> str:
    return f"{RECORDS}/{stem}.json"


def journal_file(stem: str) -> str:
    return f"result/frames/{stem}.jsonl"


def parts_folder(stem: str) -> str:
    """Holds a video's overlay until it is whole."""
    return f"result/parts/{stem}.parts"


def report_file(stem: str) -> str:
    return f"procedures/{stem}.html"


def thumbnail_file(stem: str) -> str:
    return f"result/thumbnails/{stem}.jpg"


def key_frame_files(stem: str) -> tuple[str, str]:
    return f"findings/images/{stem}.jpg", f"findings/masks/{stem}.png"


def annotation_files(stem: str) -> tuple[str, str, str, str]:
    """LabelMe's picture and shapes; COCO's picture, and the mask from which its one JSON file is made."""
    return f"labelme/{stem}.jpg", f"labelme/{stem}.json", f"coco/images/{stem}.jpg", f"result/coco/{stem}.png"
