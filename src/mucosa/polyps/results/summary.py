"""What was found in a set of stills and videos: the content of `summary.json` and of the report."""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Generic, TypeVar

from mucosa.core.errors import InputError
from mucosa.polyps.finding import Finding
from mucosa.runtime.card import ModelCard

MAX_PICTURES = 96
Item = TypeVar("Item")


class Gallery(Generic[Item]):
    """Thumbnails of the most confident items. Their number is fixed, whatever the size of the job."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Item, bytes]] = []
        self._arrivals = count()

    def offer(self, item: Item, confidence: float, make_jpeg: Callable[[], bytes]) -> None:
        if len(self._heap) == MAX_PICTURES:
            if confidence <= self._heap[0][0]:
                return
            heapq.heappop(self._heap)
        heapq.heappush(self._heap, (confidence, -next(self._arrivals), item, make_jpeg()))

    def pictures(self) -> dict[Item, bytes]:
        """The items that were kept, most confident first."""
        return {item: jpeg for _, _, item, jpeg in sorted(self._heap, reverse=True)}


@dataclass(frozen=True, slots=True)
class StillSummary:
    source: str
    regions: int
    confidence: float
    """Of its most confident region; 0 if it has none."""
    mask: str
    overlay: str | None
    """Paths relative to the output folder."""

    def to_json(self) -> dict[str, Any]:
        return {"source": self.source, "regions": self.regions, "mask": self.mask, "overlay": self.overlay}


@dataclass
class VideoSummary:
    source: str
    stem: str
    overlay: str | None = None
    frames: int = 0
    duration_s: float = 0.0
    findings: list[Finding] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)
    """Frames whose regions could raise nothing, by cause: `dark`, `blurred` or `outside`."""

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "stem": self.stem,
            "frames": self.frames,
            "duration_s": round(self.duration_s, 4),
            "findings": len(self.findings),
            "set_aside": dict(self.set_aside),
            "overlay": self.overlay,
        }


@dataclass
class Summary:
    folder: Path
    card: ModelCard = field(repr=False)
    min_confidence: float
    regions: int = 0
    stills: list[StillSummary] = field(default_factory=list, repr=False)
    videos: list[VideoSummary] = field(default_factory=list, repr=False)
    skipped: list[InputError] = field(default_factory=list)
    still_gallery: Gallery[StillSummary] = field(default_factory=Gallery, repr=False)
    finding_gallery: Gallery[Finding] = field(default_factory=Gallery, repr=False)

    @property
    def frames(self) -> int:
        return len(self.stills) + sum(video.frames for video in self.videos)

    @property
    def findings(self) -> list[Finding]:
        return [finding for video in self.videos for finding in video.findings]

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": 1,
            "model": self.card.name,
            "labels": self.card.labels,
            "min_confidence": self.min_confidence,
            "frames": self.frames,
            "regions": self.regions,
            "findings": len(self.findings),
            "skipped": [problem.to_json() for problem in self.skipped],
            "videos": [video.to_json() for video in self.videos],
            "stills": [still.to_json() for still in self.stills],
        }
