"""`contents.json`: what there is to review in a finished examination or upload."""

from typing import Any, Literal

from pydantic import BaseModel

from mucosa.core.view import Box
from mucosa.runtime.card import ModelCard

Decision = Literal["accepted", "rejected"]


class Track(BaseModel):
    """One timeline. Positions on a video are seconds; on the others, they count frames from 0."""

    id: int
    kind: Literal["video", "stills", "study"]
    name: str
    length: float
    frames: int
    video: str | None = None
    """The overlay video, relative to the review's folder."""
    names: list[str] | None = None
    """Each frame's file."""
    places: list[tuple[int, float | None]] = []
    """Each frame's number and time in a study."""
    shares: list[list[float]] | None = None
    """Each class's share along a study."""
    legend: dict[str, str] = {}
    """Those classes, and their colours."""


class Item(BaseModel):
    """One thing to accept or reject: a finding, a region, an image without any, or a capsule frame."""

    id: int
    track: int
    title: str
    detail: str
    label: str | None = None
    start: float
    end: float
    best: float
    source: str
    stem: str
    """Names its picture among the annotations. Items on one picture share it."""
    number: int | None = None
    """In `findings.csv`."""
    confidence: float | None = None
    box: Box | None = None
    image: str | None = None
    mask: str | None = None
    """Relative to the result folder. Without an `image`, the picture is read from the upload."""


class Contents(BaseModel):
    format_version: int = 1
    headline: str
    card: ModelCard
    skipped: list[dict[str, str]]
    tracks: list[Track]
    findings: list[Item]
    min_confidence: float = 0.0
    stills: list[dict[str, Any]] = []

    def to_json(self, decisions: dict[int, Decision]) -> dict[str, Any]:
        return {
            "headline": self.headline,
            "skipped": self.skipped,
            "tracks": [track.model_dump(exclude={"places"}) for track in self.tracks],
            "findings": [
                {**item.model_dump(exclude={"stem", "image", "mask"}), "decision": decisions.get(item.id)}
                for item in self.findings
            ],
        }
