"""From patches of tissue on a grid to the outlines of the views that they belong to."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.view import Box, FieldOfView
from mucosa.media.view.tissue import BRIGHT, SMALLEST_VIEW

Patch = NDArray[np.int32]
"""A contour, as OpenCV gives it."""

_SECOND_VIEW = 0.3
"""The least area of another view, as a share of the first's. A smaller one is a picture in the picture."""
# Widths over heights. Views run from a disc's 1.0 to 1.33.
_NARROW, _USUAL, _WIDE = 1.1, 1.25, 1.36
_TWO_ABREAST, _TWO_STACKED = 1.7, 0.68
_LEAST_EDGE = 0.12
"""How much of a side is bright just inside the view's own edge. A disc has twice this."""
_QUADRANTS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)], np.float32)[:, None]


def group_patches(tissue: Pixels) -> list[list[Patch]]:
    """The patches of each view, the largest view first."""
    patches = _patches(tissue)
    if patches and (gap := _waist(tissue, Box(*cv2.boundingRect(patches[0])))):
        tissue = tissue.copy()
        tissue[gap] = 0
        patches = _patches(tissue)
    groups: list[list[Patch]] = []
    for patch in patches:
        if home := next((group for group in groups if _lies_within(patch, group[0])), None):
            home.append(patch)
        elif not groups or _is_another_view(patch, groups[0][0]):
            groups.append([patch])
        elif cv2.contourArea(patch) >= _SECOND_VIEW * cv2.contourArea(groups[0][0]) and len(groups) == 1:
            groups[0] += [patch] * _is_one_view(patch, groups[0][0])
    return groups


def views_in(tissue: Pixels, shape: tuple[int, int]) -> FieldOfView | None:
    """The view, or those side by side, with what lies in shadow restored."""
    hulls = [cv2.convexHull(np.concatenate(group)) for group in group_patches(tissue)]
    hulls = [hull for hull in hulls if cv2.contourArea(hull) >= SMALLEST_VIEW * tissue.size]
    if not hulls:
        return None
    boxes = [Box(*cv2.boundingRect(hull)) for hull in hulls]
    if len(hulls) == 1:
        return symmetric_view(hulls[0], _with_dark_side(boxes[0], tissue), tissue.shape, shape)
    in_order = sorted(zip(boxes, hulls, strict=True), key=lambda pair: pair[0].x + pair[0].y)
    return FieldOfView.spanning([symmetric_view(hull, box, tissue.shape, shape) for box, hull in in_order])


def symmetric_view(hull: Patch, box: Box, grid: tuple[int, ...], shape: tuple[int, int]) -> FieldOfView:
    """The smallest convex outline around `hull` that is symmetric in `box`: that restores dark corners."""
    half = np.array([box.width / 2, box.height / 2], np.float32)
    centre = half + np.array([box.x, box.y], np.float32)
    reach = np.abs(hull[:, 0].astype(np.float32) + 0.5 - centre) + 0.5
    if box != cv2.boundingRect(hull):
        reach = np.concatenate([reach, half * np.array([(1, 0.6), (0.6, 1)], np.float32)])
    outline = cv2.convexHull((centre + reach * _QUADRANTS).reshape(-1, 2))[:, 0].astype(np.float64)
    return FieldOfView(shape, (outline * shape[::-1] / grid[::-1]).astype(np.float32))


def _patches(tissue: Pixels) -> list[Patch]:
    patches, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted(patches, key=cv2.contourArea, reverse=True)


def _lies_within(patch: Patch, other: Patch) -> bool:
    """As where only a dark lumen parts the two."""
    (left, top, across, down), (x, y, width, height) = cv2.boundingRect(patch), cv2.boundingRect(other)
    return x <= left + across / 2 <= x + width and y <= top + down / 2 <= y + height


def _proportion(*patches: Patch) -> float:
    _, _, width, height = cv2.boundingRect(np.concatenate(patches))
    return width / height


def _is_one_view(patch: Patch, first: Patch) -> bool:
    """Two slices with a band of shadow between them."""
    return 0.9 <= _proportion(patch, first) <= _WIDE and not 1 <= _proportion(first) <= _WIDE


def _is_another_view(patch: Patch, first: Patch) -> bool:
    is_large = cv2.contourArea(patch) >= _SECOND_VIEW * cv2.contourArea(first)
    return is_large and 0.5 <= _proportion(patch) <= 2 and not _is_one_view(patch, first)


def _waist(tissue: Pixels, box: Box) -> tuple[slice, slice] | None:
    """The line where two views touch: their corners leave a notch at either end of it."""
    is_abreast = box.width >= _TWO_ABREAST * box.height
    if not is_abreast and box.width > _TWO_STACKED * box.height:
        return None
    lit = tissue[box.slices] > 0 if is_abreast else tissue[box.slices].T > 0
    depths, third = np.array([lit.argmax(axis=0), lit[::-1].argmax(axis=0)]), lit.shape[1] // 3
    middles = depths[:, [lit.shape[1] // 4, 3 * lit.shape[1] // 4]]
    notch = (depths - middles.max(axis=1, keepdims=True)).min(axis=0)
    at = third + int(notch[third : 2 * third + 1].argmax())
    if notch[at] < max(2, 0.05 * len(lit)):
        return None
    rows, columns = box.slices
    return (
        (rows, np.s_[box.x + at : box.x + at + 1])
        if is_abreast
        else (np.s_[box.y + at : box.y + at + 1], columns)
    )


def _with_dark_side(box: Box, tissue: Pixels) -> Box:
    """A view that is too narrow or too flat goes on where its light fades out without an edge."""
    x, y, width, height = box
    if width < _NARROW * height:
        x, width = _lengthened(x, width, tissue[y : y + height], height, round(_USUAL * height))
    elif width > _WIDE * height:
        y, height = _lengthened(y, height, tissue[:, x : x + width].T, round(width / _WIDE), width)
    return Box(x, y, width, height)


def _lengthened(start: int, length: int, rows: Pixels, least: int, most: int) -> tuple[int, int]:
    """Along `rows`. Most views are centred, so one edge tells where the other lies."""
    end, room = start + length, rows.shape[1]
    fades_before, fades_after = (
        has_room and np.count_nonzero(rows[:, line] == BRIGHT) < _LEAST_EDGE * len(rows)
        for has_room, line in ((start > 0, min(start + 1, end - 1)), (end < room, max(end - 2, start)))
    )
    if fades_before and fades_after:
        start, end = start - (most - length) // 2, end + (most - length) // 2
    elif fades_before:
        start = min(start, room - end) if least <= 2 * end - room <= 1.1 * most else end - most
    elif fades_after:
        end = max(end, room - start) if least <= room - 2 * start <= 1.1 * most else start + most
    return max(start, 0), min(end, room) - max(start, 0)
