"""Which true lesions a prediction finds, and which of its regions mark nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.counting import Floats, histogram
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE
from mucosa.core.view import Box

MIN_SHARE_ON_LESION = 0.25
"""A region marks an outlined lesion when at least this much of the region lies on it."""
SPECK = 1e-4
"""Beside a larger lesion, a piece of a true mask under this share of the picture is a slip of the pen."""


class Lesion(NamedTuple):
    label: int
    size: float
    """Its share of the picture."""
    found: bool


@dataclass(frozen=True)
class LesionMatch:
    lesions: tuple[Lesion, ...]
    false_regions: dict[int, int]
    """By class, how many regions mark no lesion. A second region on a lesion is neither true nor false."""

    @property
    def found(self) -> int:
        return sum(lesion.found for lesion in self.lesions)

    @property
    def false(self) -> int:
        return sum(self.false_regions.values())


class _Pieces:
    """The connected areas of a mask, numbered from 0."""

    def __init__(self, mask: NDArray[np.bool_]) -> None:
        self.mask = mask
        count, self._ids = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
        self.count = count - 1
        self.areas = self.sums(mask)

    def at(self, where: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The piece of each pixel in `where`, which must lie within the mask."""
        return self._ids[where].astype(np.intp) - 1

    def sums(self, where: NDArray[np.bool_], weights: NDArray[np.intp] | None = None) -> Floats:
        return np.bincount(self.at(where), weights, self.count).astype(float)

    def centres(self) -> Floats:
        """The centres of mass (x, y), measured from the mask's top-left edge."""
        y, x = np.nonzero(self.mask)
        return np.column_stack([self.sums(self.mask, axis) / self.areas for axis in (x, y)]) + 0.5


class _Hits(NamedTuple):
    """The area of each true lesion, and the (region, lesion) pairs that match."""

    areas: Floats
    regions: NDArray[np.intp]
    lesions: NDArray[np.intp]


def match_lesions(truth: Pixels, predicted: Pixels, boxes: Sequence[tuple[int, Box]] = ()) -> LesionMatch:
    """Match connected regions with lesions of their class: `boxes` if given, else the areas of `truth`."""
    pixels = truth.size
    # Most of a picture is background in both masks, and need not be looked at again.
    x, y, width, height = cv2.boundingRect(np.bitwise_or(truth, predicted).astype(np.uint8, copy=False))
    truth, predicted = (mask[Box(x, y, width or 1, height or 1).slices] for mask in (truth, predicted))
    present = histogram([truth], IGNORE) + histogram([predicted], IGNORE)
    lesions: list[Lesion] = []
    false_regions = {}
    for label in sorted({*np.flatnonzero(present).tolist(), *(label for label, _ in boxes)} - {0}):
        regions, excused = _Pieces(predicted == label), truth == IGNORE
        if boxes:
            own = [box for index, box in boxes if index == label]
            hits = _centres_in_boxes(regions.centres() + np.array([x, y]), own)
        else:
            hits = _regions_on_outlines(regions, _Pieces(truth == label), SPECK * pixels)
            excused |= truth == label  # A region on a speck finds nothing, but is not wrong.
        found = np.isin(np.arange(len(hits.areas)), hits.lesions)
        lesions += map(Lesion, [label] * len(found), (hits.areas / pixels).tolist(), found.tolist())
        is_false = 2 * regions.sums(regions.mask & excused) <= regions.areas
        is_false[hits.regions] = False
        false_regions[label] = int(is_false.sum())
    return LesionMatch(tuple(lesions), false_regions)


def _centres_in_boxes(centres: Floats, boxes: list[Box]) -> _Hits:
    """A region marks the box that holds its centre; of several, the one whose middle is nearest."""
    corners, sizes = np.split(np.array(boxes, float).reshape(-1, 4), 2, axis=1)
    offsets = np.abs(centres[:, None] - (corners + sizes / 2))
    inside = (offsets <= sizes / 2).all(axis=-1)
    marking = np.flatnonzero(inside.any(axis=1))
    distances = np.where(inside, np.linalg.norm(offsets, axis=-1), np.inf)[marking]
    nearest = distances.argmin(axis=1) if len(marking) else marking
    # A lesion fills about as much of its box as an ellipse does.
    return _Hits(sizes.prod(axis=1) * np.pi / 4, marking, nearest)


def _regions_on_outlines(regions: _Pieces, lesions: _Pieces, speck_area: float) -> _Hits:
    is_lesion = lesions.areas >= min(speck_area, lesions.areas.max(initial=0))
    both = regions.mask & lesions.mask
    pairs, overlaps = np.unique(regions.at(both) * lesions.count + lesions.at(both), return_counts=True)
    region, lesion = np.divmod(pairs, lesions.count)
    marks = is_lesion[lesion] & (overlaps >= MIN_SHARE_ON_LESION * regions.areas[region])
    renumbered = np.cumsum(is_lesion) - 1
    return _Hits(lesions.areas[is_lesion], region[marks], renumbered[lesion[marks]])
