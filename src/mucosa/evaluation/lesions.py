"""Which true lesions a prediction finds, and which of its regions mark nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE
from mucosa.core.view import Box
from mucosa.evaluation.confusion import Floats, histogram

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


class _Pieces(NamedTuple):
    """The connected areas of a mask. In `ids` they count from 1."""

    ids: NDArray[np.int32]
    areas: NDArray[np.int32]
    centres: Floats


class _Hits(NamedTuple):
    """The area of each true lesion, and the (region, lesion) pairs that match."""

    areas: Floats
    regions: NDArray[np.intp]
    lesions: NDArray[np.intp]


def match_lesions(truth: Pixels, predicted: Pixels, boxes: Sequence[tuple[int, Box]] = ()) -> LesionMatch:
    """Match connected regions with lesions of their class: `boxes` if given, else the areas of `truth`."""
    present = histogram([truth], IGNORE) + histogram([predicted], IGNORE)
    ignored = truth == IGNORE
    lesions: list[Lesion] = []
    false_regions = {}
    for label in sorted({*np.flatnonzero(present).tolist(), *(label for label, _ in boxes)} - {0}):
        regions = _pieces(predicted == label)
        if boxes:
            hits = _centres_in_boxes(regions, [box for index, box in boxes if index == label])
        else:
            hits = _regions_on_outlines(regions, _pieces(truth == label))
        found = np.isin(np.arange(len(hits.areas)), hits.lesions)
        lesions += map(Lesion, [label] * len(found), (hits.areas / truth.size).tolist(), found.tolist())
        is_false = 2 * _areas_within(regions, ignored) <= regions.areas
        is_false[hits.regions] = False
        false_regions[label] = int(is_false.sum())
    return LesionMatch(tuple(lesions), false_regions)


def _pieces(mask: NDArray[np.bool_]) -> _Pieces:
    _, ids, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
    return _Pieces(ids, stats[1:, cv2.CC_STAT_AREA], centres[1:] + 0.5)


def _areas_within(pieces: _Pieces, where: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.bincount(pieces.ids[where], minlength=len(pieces.areas) + 1)[1:]


def _centres_in_boxes(regions: _Pieces, boxes: list[Box]) -> _Hits:
    """A region marks the box that holds its centre of mass; of several, the one whose middle is nearest."""
    corners, sizes = np.split(np.array(boxes, float).reshape(-1, 4), 2, axis=1)
    offsets = np.abs(regions.centres[:, None] - (corners + sizes / 2))
    inside = (offsets <= sizes / 2).all(axis=-1)
    marking = np.flatnonzero(inside.any(axis=1))
    distances = np.where(inside, np.linalg.norm(offsets, axis=-1), np.inf)[marking]
    nearest = distances.argmin(axis=1) if len(marking) else marking
    # A lesion fills about as much of its box as an ellipse does.
    return _Hits(sizes.prod(axis=1) * np.pi / 4, marking, nearest)


def _regions_on_outlines(regions: _Pieces, lesions: _Pieces) -> _Hits:
    is_lesion = lesions.areas >= min(SPECK * lesions.ids.size, lesions.areas.max(initial=0))
    both = (regions.ids > 0) & (lesions.ids > 0)
    count = max(len(lesions.areas), 1)
    codes = (regions.ids[both] - 1).astype(np.intp) * count + (lesions.ids[both] - 1)
    pairs, overlaps = np.unique(codes, return_counts=True)
    region, lesion = np.divmod(pairs, count)
    marks = is_lesion[lesion] & (overlaps >= MIN_SHARE_ON_LESION * regions.areas[region])
    renumbered = np.cumsum(is_lesion) - 1
    return _Hits(lesions.areas[is_lesion].astype(float), region[marks], renumbered[lesion[marks]])
