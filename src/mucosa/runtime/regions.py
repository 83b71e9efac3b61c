"""From a network's logits to lesions at the picture's own size."""

import math
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.segmentation import Region, resize_planes
from mucosa.core.view import Box, FieldOfView
from mucosa.runtime.card import Decision

_GRID = 256
"""Outlines are traced at this size and then scaled: far cheaper than thresholding a full-size map."""
_SMALLEST_AREA = 12
"""In grid cells. Anything smaller is a speck: 0.02% of the view."""
_NEARLY, _BELOW_PEAK = 1.0, 3.0
"""In log-odds."""


def find_regions(
    logits: NDArray[np.float32], view: FieldOfView, labels: LabelSet, decision: Decision
) -> list[Region]:
    """Connected areas above the threshold that are confident enough, most confident first."""
    cut = logit(decision.threshold)
    odds = lesion_log_odds(logits)
    if (peak := odds.max()) <= cut or _most_confidence(peak, decision) < decision.min_confidence:
        return []
    grid = (max(_GRID, odds.shape[0]), max(_GRID, odds.shape[1]))
    odds = cv2.resize(odds, grid[::-1], interpolation=cv2.INTER_LINEAR)
    lesion = (odds > cut).view(np.uint8) & view.mask_of(view.box, grid)
    votes = resize_planes(logits[1:], grid) if len(labels) > 2 else None
    regions = []
    for box, inside in _components(lesion):
        confidence = _confidence(odds[box.slices][inside], lesion.size, decision)
        if confidence < decision.min_confidence:
            continue
        # One lesion has one type: the class that its pixels favour on the whole.
        index = 1 if votes is None else 1 + int(votes[:, *box.slices][:, inside].sum(axis=1).argmax())
        regions += _at_full_size(odds, cut, box, inside, view, labels.names[index], confidence)
    return sorted(regions, key=lambda region: -region.confidence)


def is_suspicious(odds: NDArray[np.float32], decision: Decision, nearly: float = _NEARLY) -> bool:
    """Whether a frame holds a region, or comes so near to it that the next one may."""
    cut = logit(decision.threshold)
    if odds.max() <= cut - nearly:
        return False
    area = odds[odds > max(cut - nearly, odds.max() - _BELOW_PEAK)]
    return _confidence(area + nearly, odds.size, decision) >= decision.min_confidence


def lesion_log_odds(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """The log-odds of any class but the first."""
    return reduce(np.logaddexp, logits[1:]) - logits[0]


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _components(lesion: Pixels) -> list[tuple[Box, NDArray[np.bool_]]]:
    around = Box(*cv2.boundingRect(lesion))
    if not around.width:
        return []
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(lesion[around.slices], ltype=cv2.CV_16U)
    boxes = {n: Box(*stats[n, :4].tolist()) for n in range(1, count) if stats[n, 4] >= _SMALLEST_AREA}
    return [
        (Box(around.x + box.x, around.y + box.y, box.width, box.height), numbers[box.slices] == n)
        for n, box in boxes.items()
    ]


def _confidence(odds: NDArray[np.float32], view_cells: int, decision: Decision) -> float:
    return _calibrated(float(odds.max()), odds.size / view_cells, decision)


def _most_confidence(peak: float, decision: Decision) -> float:
    """Of any region with this peak. Most frames hold only hopeless ones, which need no tracing."""
    return 1.0 if min(decision.calibration[:2]) < 0 else _calibrated(peak, 1, decision)


def _calibrated(peak: float, share: float, decision: Decision) -> float:
    peak_weight, size_weight, bias = decision.calibration
    return 0.5 + 0.5 * math.tanh((peak_weight * peak + size_weight * math.log(share) + bias) / 2)


def _at_full_size(
    odds: NDArray[np.float32],
    cut: float,
    box: Box,
    inside: NDArray[np.bool_],
    view: FieldOfView,
    label: str,
    confidence: float,
) -> list[Region]:
    """Scale one component up. Only its own box is touched, and in 8 bits, which is what makes this fast."""
    left, top = max(box.x - 1, 0), max(box.y - 1, 0)
    right, bottom = min(box.x + box.width + 1, odds.shape[1]), min(box.y + box.height + 1, odds.shape[0])
    own = np.zeros((bottom - top, right - left), bool)
    own[box.y - top : box.y - top + box.height, box.x - left : box.x - left + box.width] = inside
    margin = odds[top:bottom, left:right] - cut
    # Grey levels around 127.5 carry the edge's position between grid cells.
    levels = np.clip(127.5 + 48 * np.where(own, margin, -np.abs(margin)), 0, 255).round().astype(np.uint8)
    scale_x, scale_y = view.box.width / odds.shape[1], view.box.height / odds.shape[0]
    x, y = round(left * scale_x), round(top * scale_y)
    size = (max(1, round(right * scale_x) - x), max(1, round(bottom * scale_y) - y))
    _, mask = cv2.threshold(
        cv2.resize(levels, size, interpolation=cv2.INTER_LINEAR), 127, 1, cv2.THRESH_BINARY
    )
    origin = (view.box.x + x, view.box.y + y)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
    if not outlines:
        return []
    tight = Box(*cv2.boundingRect(np.concatenate(outlines)))
    mask = mask[Box(tight.x - origin[0], tight.y - origin[1], tight.width, tight.height).slices]
    outline = max(outlines, key=len)[:, 0]
    return [Region(label, tight, cv2.countNonZero(mask), confidence, outline, mask)]
