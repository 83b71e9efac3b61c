"""`review/<stem>.json`: a reviewer's verdicts, outlines, notes and marks on one source of a result."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, StringConstraints, model_validator

from mucosa.core.files import Stored, read_stored, write_json
from mucosa.core.output import REVIEW
from mucosa.polyps.results.schema import Picture

Verdict = Literal["accepted", "wrong_outline", "duplicate", "not_polyp", "rejected"]
"""`wrong_outline` is a polyp, and counts as one. `rejected` gives no reason."""
Site = Literal[
    "ileum", "caecum", "ascending", "hepatic flexure", "transverse", "splenic flexure", "descending",
    "sigmoid", "rectum", "oesophagus", "stomach", "duodenum",
]  # fmt: skip
Histology = Literal[
    "adenoma", "tubular adenoma", "tubulovillous adenoma", "villous adenoma", "sessile serrated lesion",
    "traditional serrated adenoma", "hyperplastic", "inflammatory", "carcinoma", "normal mucosa", "other",
    "not retrieved",
]  # fmt: skip
ADENOMAS: tuple[Histology, ...] = get_args(Histology)[:4]
"""The conventional adenomas, which alone count towards an adenoma detection rate."""

Moment = NonNegativeInt
"""Names a picture: a video's frame by its time in milliseconds, and a still by 0."""
Seconds = Annotated[float, Field(ge=0)]
Boston = Annotated[int, Field(ge=0, le=3)]
Coordinate = Annotated[float, Field(ge=-1, le=2**16)]
Polygon = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=5000)]
"""Corners (x, y) in the source's own pixels, through the centres of the outermost ones."""
Polygons = Annotated[list[Polygon], Field(min_length=1, max_length=100)]


def moment_of(time_s: float | None) -> int:
    # The result keeps times to four places, and a time must give the same moment before and after that.
    return round(round(time_s or 0.0, 4) * 1000 + 0.01)


class _Said(Stored):
    model_config = ConfigDict(allow_inf_nan=False)


class FindingEdit(_Said):
    verdict: Verdict | None = None
    merged_into: PositiveInt | None = None
    """The same polyp as that finding, which takes over this one's sightings and speaks for both."""
    moment: Moment | None = None
    """The picture of a finding that the reviewer added or split off."""
    split_from: PositiveInt | None = None
    """It takes over that finding's sightings from `moment` on, away from that one's own picture."""
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)] | None = None
    size_mm: Annotated[float, Field(gt=0, le=300)] | None = None
    site: Site | None = None
    histology: Histology | None = None
    note: Annotated[str, Field(max_length=2000)] = ""
    outlines: dict[Moment, Polygons] = Field(default_factory=dict)
    """As the reviewer drew or mended them."""


class MarkEdits(_Said):
    caecum_s: Seconds | None = None
    withdrawal_end_s: Seconds | None = None
    caecum_not_reached: bool = False
    boston_right: Boston | None = None
    boston_transverse: Boston | None = None
    boston_left: Boston | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.caecum_s is not None and self.caecum_not_reached:
            raise ValueError("the caecum cannot be both marked and not reached")
        if self.withdrawal_end_s is not None and self.withdrawal_end_s <= (self.caecum_s or 0):
            raise ValueError("the withdrawal must end after the caecum is reached")
        return self


class Edits(_Said):
    """All that was said about one video or still."""

    findings: dict[PositiveInt, FindingEdit] = Field(default_factory=dict)
    """By a video finding's number, or a still's region's. Higher numbers were added."""
    holds_polyp: dict[Moment, bool] = Field(default_factory=dict)
    """A person's word on a whole picture. Nothing but False here makes a negative."""
    nothing_found: Literal["confirmed", "disputed"] | None = None
    """For a video in which the model found nothing. A still says the same through `holds_polyp`."""
    marks: MarkEdits = Field(default_factory=MarkEdits)

    @model_validator(mode="after")
    def _without_blanks(self) -> Self:
        self.findings = {number: edit for number, edit in self.findings.items() if edit != FindingEdit()}
        return self


class EditsFile(Stored):
    format_version: int = 2
    edits: Edits = Field(default_factory=Edits)
    pictures: dict[Moment, Picture] = Field(default_factory=dict)
    """For reports: the frames of a video on which findings were added or split off."""


def edits_file(stem: str) -> str:
    return f"{REVIEW}/{stem}.json"


def pictures_folder(stem: str) -> str:
    """Holds the thumbnails of `EditsFile.pictures`."""
    return f"{REVIEW}/{stem}.pictures"


def read_edits(folder: Path, stem: str) -> EditsFile:
    path = folder / edits_file(stem)
    return read_stored(EditsFile, path) if path.exists() else EditsFile()


def write_edits(folder: Path, stem: str, said: EditsFile) -> None:
    """A source about which nothing is said has no file."""
    if said.edits == Edits():
        (folder / edits_file(stem)).unlink(missing_ok=True)
    else:
        fields = said.model_dump(mode="json", exclude_defaults=True)
        write_json(folder / edits_file(stem), {"format_version": said.format_version, **fields})
