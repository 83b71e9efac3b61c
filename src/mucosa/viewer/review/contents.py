"""What the page lists: a result's timelines, and the things on them that are to be decided."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mucosa.core.errors import MucosaError
from mucosa.core.labels import Colour
from mucosa.core.view import Box

Decision = Literal["accepted", "rejected"]


class Conflict(MucosaError):
    """A request that makes no sense just now."""


class Place(NamedTuple):
    """What one set of edits is about: a whole video (at position 0), a still, or a frame of a study."""

    track: int
    position: int


@dataclass
class Track:
    """One timeline. Positions on a video are seconds; on the others, they count frames from 0."""

    id: int
    kind: Literal["video", "stills", "study"]
    name: str
    length: float
    frames: int
    video: str | None = None
    report: str | None = None
    """The overlay video and the track's own report, as paths for `files/`."""
    is_detailed: bool = False
    """Whether the fields below are filled in. They are large, so the page asks for one track's at a time."""
    names: list[str] | None = None
    """Each frame's file."""
    scenes: list[str] = field(default_factory=list)
    """What a video shows, at even steps."""
    shares: list[list[float]] | None = None
    legend: dict[str, str] = field(default_factory=dict)
    """Each class's share along a study, and those classes with their colours."""


@dataclass
class Row:
    track: int
    position: int
    kind: Literal["finding", "nothing", "snapshot", "frame"]
    source: str
    title: str
    best: float
    spans: list[tuple[float, float]]
    detail: str = ""
    number: int | None = None
    moment: int = 0
    is_finding: bool = True
    """False for what comes beside the findings: snapshots, and a video's "Nothing found"."""
    origin: Literal["model", "split", "reviewer"] = "model"
    predicted: int | None = None
    label: str | None = None
    confidence: float | None = None
    box: Box | None = None
    verdict: str | None = None
    merged_into: int | None = None
    decision: Decision | None = None
    """The verdict in short: whether it counts."""
    tag: str = ""
    """And in words."""
    id: int = -1
    start: float = field(init=False)
    end: float = field(init=False)

    def __post_init__(self) -> None:
        self.start, self.end = self.spans[0][0], max(end for _, end in self.spans)

    @property
    def place(self) -> Place:
        return Place(self.track, self.position)


def css(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def some(number: int, thing: str, things: str = "") -> str:
    return f"{number:,} {thing if number == 1 else things or thing + 's'}"
