"""Which true lesions a prediction finds, and which of its regions mark nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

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


class Detection(NamedTuple):
    """A connected region of a predicted mask."""

    confidence: float
    area: float
    label: int


class Lesion(NamedTuple):
    label: int
    size: float
    """Its share of the picture."""
    detection: Detection | None
    """The most confident region that marks it; without confidences, the largest."""

    @property
    def found(self) -> bool:
        return self.detection is not None


@dataclass(frozen=True, slots=True)
class LesionMatch:
    lesions: tuple[Lesion, ...]
    false_regions: tuple[Detection, ...]
    """Those that mark no lesion. A second region on a lesion is neither true nor false."""

    @property
    def found(self) -> int:
        return sum(lesion.found for lesion in self.lesions)

    @property
    def false(self) -> int:
        return len(self.false_regions)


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

    def highest(self, values: NDArray[Any]) -> Floats:
        highest = np.zeros(self.count)
        np.maximum.at(highest, self.at(self.mask), values[self.mask])
        return highest

    def commonest(self, classes: Pixels, labels: Sequence[int]) -> list[int]:
        """Which of `labels` each piece holds most of."""
        if len(labels) == 1:
            return [labels[0]] * self.count
        return np.take(labels, np.argmax([self.sums(self.mask & (classes == n)) for n in labels], 0)).tolist()

    def centres(self) -> Floats:
        """The centres of mass (x, y), measured from the mask's top-left edge."""
        y, x = np.nonzero(self.mask)
        return np.column_stack([self.sums(self.mask, axis) / self.areas for axis in (x, y)]) + 0.5


class _Hits(NamedTuple):
    """The class and area of each true lesion, and the (region, lesion) pairs that match."""

    labels: list[int]
    areas: Floats
    regions: NDArray[np.intp]
    lesions: NDArray[np.intp]


def match_lesions(
    truth: Pixels,
    predicted: Pixels,
    boxes: Sequence[tuple[int, Box]] = (),
    *,
    by_class: bool = True,
    confidences: Floats | None = None,
) -> LesionMatch:
    """Match connected regions with lesions: `boxes` if given, else the areas of `truth`.

    `by_class`, a region only marks a lesion of its own class. `confidences` holds one for each pixel.
    """
    pixels = truth.size
    # Most of a picture is background in both masks, and need not be looked at again.
    x, y, width, height = cv2.boundingRect(np.bitwise_or(truth, predicted).astype(np.uint8, copy=False))
    crop = Box(x, y, width or 1, height or 1).slices
    truth, predicted = truth[crop], predicted[crop]
    present = histogram([truth], IGNORE) + histogram([predicted], IGNORE)
    classes = sorted({*np.flatnonzero(present).tolist(), *(label for label, _ in boxes)} - {0})
    lesions: list[Lesion] = []
    false_regions: list[Detection] = []
    for labels in [classes] if classes and not by_class else [[label] for label in classes]:
        regions, excused = _Pieces(_any_of(predicted, labels)), truth == IGNORE
        if boxes:
            own = [(label, box) for label, box in boxes if label in labels]
            hits = _centres_in_boxes(regions.centres() + np.array([x, y]), own)
        else:
            hits = _regions_on_outlines(regions, truth, labels, SPECK * pixels)
            excused |= _any_of(truth, labels)  # A region on a speck finds nothing, but is not wrong.
        sure = np.ones(regions.count) if confidences is None else regions.highest(confidences[crop])
        found = list(
            map(Detection, sure.tolist(), regions.areas.tolist(), regions.commonest(predicted, labels))
        )
        lesions += _lesions(hits, found, pixels)
        is_false = 2 * regions.sums(regions.mask & excused) <= regions.areas
        is_false[hits.regions] = False
        false_regions += [found[region] for region in np.flatnonzero(is_false)]
    return LesionMatch(tuple(lesions), tuple(false_regions))


def _any_of(mask: Pixels, labels: Sequence[int]) -> NDArray[np.bool_]:
    return np.logical_or.reduce([mask == label for label in labels])


def _lesions(hits: _Hits, detections: list[Detection], pixels: int) -> Iterator[Lesion]:
    pairs = zip(hits.lesions.tolist(), (detections[region] for region in hits.regions), strict=True)
    best = dict(sorted(pairs))
    for number, (label, area) in enumerate(zip(hits.labels, hits.areas.tolist(), strict=True)):
        yield Lesion(label, area / pixels, best.get(number))


def _centres_in_boxes(centres: Floats, boxes: list[tuple[int, Box]]) -> _Hits:
    """A region marks the box that holds its centre; of several, the one whose middle is nearest."""
    corners, sizes = np.split(np.array([box for _, box in boxes], float).reshape(-1, 4), 2, axis=1)
    offsets = np.abs(centres[:, None] - (corners + sizes / 2))
    inside = (offsets <= sizes / 2).all(axis=-1)
    marking = np.flatnonzero(inside.any(axis=1))
    distances = np.where(inside, np.linalg.norm(offsets, axis=-1), np.inf)[marking]
    nearest = distances.argmin(axis=1) if len(marking) else marking
    # A lesion fills about as much of its box as an ellipse does.
    return _Hits([label for label, _ in boxes], sizes.prod(axis=1) * np.pi / 4, marking, nearest)


def _regions_on_outlines(regions: _Pieces, truth: Pixels, labels: Sequence[int], speck_area: float) -> _Hits:
    lesions = _Pieces(_any_of(truth, labels))
    is_lesion = lesions.areas >= min(speck_area, lesions.areas.max(initial=0))
    both = regions.mask & lesions.mask
    pairs, overlaps = np.unique(regions.at(both) * lesions.count + lesions.at(both), return_counts=True)
    region, lesion = np.divmod(pairs, lesions.count)
    marks = is_lesion[lesion] & (overlaps >= MIN_SHARE_ON_LESION * regions.areas[region])
    renumbered = np.cumsum(is_lesion) - 1
    classes = list(compress(lesions.commonest(truth, labels), is_lesion))
    return _Hits(classes, lesions.areas[is_lesion], region[marks], renumbered[lesion[marks]])
