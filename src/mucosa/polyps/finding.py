"""One lesion, followed over a stretch of video."""

from dataclasses import dataclass, field
from typing import Any

from mucosa.core.view import Box

FINDING_COLUMNS = (
    "source", "finding", "label", "start_s", "end_s", "start_frame", "end_frame", "raised_s",
    "best_frame", "confidence", "best_s", "frames", "x", "y", "width", "height", "image", "mask",
)  # fmt: skip


@dataclass(eq=False, slots=True)
class Finding:
    """The tracker extends a finding in place for as long as its lesion is seen."""

    source: str
    number: int
    """Counts from 1 in each video."""
    label: str
    start_s: float
    start_frame: int
    raised_s: float
    """When the tracker became sure enough to show it."""
    end_s: float = 0.0
    end_frame: int = 0
    frames: int = 0
    """How many frames it was seen in."""
    best_frame: int = 0
    best_s: float = 0.0
    box: Box = Box(0, 0, 0, 0)  # noqa: RUF009
    """Where it is in its best frame."""
    confidence: float = 0.0
    """The highest that its regions kept up for about half a second."""
    merit: float = -1.0
    """How well the best frame shows it."""
    image: str = ""
    mask: str = ""
    """The best frame and its mask, relative to the output folder, once they are written."""
    spans: list[tuple[float, float]] = field(default_factory=list)
    """The start and end of each stretch in which it was in view."""

    def __post_init__(self) -> None:
        self.spans = self.spans or [(self.start_s, max(self.start_s, self.end_s))]

    def to_json(self) -> dict[str, Any]:
        """A row of `findings.csv`."""
        values = {"finding": self.number, **self.box._asdict()}
        row = {name: values[name] if name in values else getattr(self, name) for name in FINDING_COLUMNS}
        return {name: round(value, 4) if isinstance(value, float) else value for name, value in row.items()}
