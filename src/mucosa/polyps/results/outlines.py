"""From a frame's regions and sightings to the polygons that are stored."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.segmentation import Segmentation
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.schema import Outline, Point
from mucosa.polyps.tracking.tracked import Tracked

_TOLERANCE_PIXELS = 0.8


def corners(points: NDArray[Any]) -> list[Point]:
    """A closed line without the steps of its pixels."""
    simpler = cv2.approxPolyDP(np.asarray(points, np.float32), _TOLERANCE_PIXELS, True)
    return list(map(tuple, simpler[:, 0].round().astype(int).tolist()))


def outlines_of(result: Segmentation) -> list[Outline]:
    return [
        Outline(
            id=number,
            label=region.label,
            confidence=round(region.confidence, 4),
            box=region.box,
            area=region.area,
            points=corners(region.outline),
        )
        for number, region in enumerate(result.regions, 1)
    ]


def own_outlines(tracked: Tracked, finding: Finding) -> list[Outline]:
    """The regions that `finding`'s steadied outlines follow in this frame."""
    candidates = [outline for outline in outlines_of(tracked.result) if outline.label == finding.label]
    own = set()
    for seen in tracked.sightings:
        if seen.finding is finding and not seen.is_held and candidates:
            box = cv2.boundingRect(seen.outline)
            own.add(min(candidates, key=lambda outline: np.abs(np.subtract(outline.box, box)).sum()).id)
    return [outline for outline in candidates if outline.id in own]
