"""The picture of `drawing.overlay`, drawn on a video frame's own planes to spare a round trip through RGB."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.labels import Colour
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import FieldOfView
from mucosa.media.drawing import EDGE, Outline, coloured, draw_outline, line_width, overlay
from mucosa.media.video.yuv import BLACK, YuvFrame, planes_of, to_yuv


def video_overlay(
    result: Segmentation, keep_border: bool, outlines: Iterable[Outline]
) -> Pixels | av.VideoFrame:
    """A picture for `VideoWriter`."""
    if not isinstance(result.frame, YuvFrame) or not result.labels.task.has_lesions:
        return overlay(result, keep_border, outlines)
    source = result.frame.picture
    picture = av.VideoFrame(source.width, source.height, "yuv420p")
    picture.colorspace = matrix = source.colorspace
    planes = planes_of(picture)
    for plane, original in zip(planes, planes_of(source), strict=True):
        plane[:] = original
    for points, colour in coloured(result, outlines):
        _draw_outline(planes, points, to_yuv(colour, matrix), to_yuv(EDGE, matrix))
    if not keep_border:
        for plane, (black, outside) in zip(planes, _border(result.view), strict=True):
            cv2.copyTo(black, outside, plane)
    return picture


def _draw_outline(planes: list[Pixels], points: NDArray[Any], colour: Colour, edge: Colour) -> None:
    """The colour planes around the line are doubled and halved again, as its own grid is too coarse."""
    luma, *chroma = planes
    width = line_width(luma)
    low, high = np.array([points.min(axis=0) - 2 * width - 2, points.max(axis=0) + 2 * width + 2])
    left, top = (low.clip(0) // 2).astype(int).tolist()
    right, bottom = (high.clip(0) // 2 + 1).astype(int).tolist()
    areas = [luma[2 * top : 2 * bottom, 2 * left : 2 * right], *(c[top:bottom, left:right] for c in chroma)]
    if not areas[0].size:
        return
    size = areas[0].shape[::-1]
    patch = cv2.merge([cv2.resize(area, size, interpolation=cv2.INTER_NEAREST) for area in areas])
    draw_outline(patch, points - (2 * left, 2 * top), colour, edge, width)
    for area, drawn in zip(areas, cv2.split(patch), strict=True):
        area[:] = cv2.resize(drawn, area.shape[::-1], interpolation=cv2.INTER_AREA)


@lru_cache(maxsize=1)
def _border(view: FieldOfView) -> list[tuple[Pixels, Pixels]]:
    """For each plane, a black one and the mask of what lies outside `view`."""
    outside = 1 - view.mask
    halved = np.ascontiguousarray(outside[::2, ::2])
    masks = (outside, halved, halved)
    return [(np.full_like(mask, level), mask) for level, mask in zip(BLACK, masks, strict=True)]
