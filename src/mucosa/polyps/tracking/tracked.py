"""What the tracker says about one frame."""

from dataclasses import dataclass

from mucosa.core.frame import Pixels
from mucosa.core.segmentation import Segmentation
from mucosa.media.drawing import Outline, overlay, thumbnail
from mucosa.media.view.scene import Scene
from mucosa.polyps.finding import Finding
from mucosa.polyps.tracking.track import Points


@dataclass(frozen=True, eq=False)
class Sighting:
    """A finding's outline in one frame."""

    finding: Finding
    outline: Points
    """N x 2 steadied points (x, y), in the picture's own pixels."""
    confidence: float
    is_held: bool
    """The model gave it no region in this frame: the outline is a faint one, or the last one moved."""


@dataclass(frozen=True, eq=False)
class Tracked:
    """What to show for one frame."""

    result: Segmentation
    time_s: float
    sightings: list[Sighting]
    raised: list[Finding]
    """New findings: the moment for a sound."""
    improved: list[Finding]
    """Findings whose best frame so far is this one."""
    closed: list[Finding]
    """Findings that have been gone for some seconds. One that is known again by its look opens anew."""
    scene: Scene
    """Only a `clear` frame can start a finding."""

    @property
    def outlines(self) -> list[Outline]:
        return [(sighting.finding.label, sighting.outline) for sighting in self.sightings]

    def overlay(self, keep_border: bool = False) -> Pixels:
        return overlay(self.result, keep_border, self.outlines)

    def thumbnail(self, finding: Finding) -> bytes:
        """A small JPEG of the view, with this finding alone outlined."""
        own = [(finding.label, seen.outline) for seen in self.sightings if seen.finding is finding]
        return thumbnail(self.result, own)
