"""Overlay videos: outlines drawn on a frame's own planes, to spare a round trip through RGB, then gated."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import Colour, LabelSet
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import FieldOfView
from mucosa.media.drawing import EDGE, Outline, draw_mask, draw_outline, in_colours, line_width
from mucosa.media.video.writer import VideoWriter
from mucosa.media.video.yuv import BLACK, YuvFrame, planes_of, to_yuv

Picture = Pixels | av.VideoFrame


class OverlayWriter:
    """Draws on one video's frames, in order, and passes them through the gate into `writer`.

    The gate holds back the last few frames: `flush` before the writer closes.
    """

    def __init__(self, writer: VideoWriter, labels: LabelSet, keep_border: bool = False) -> None:
        self._writer, self._labels, self._keep_border = writer, labels, keep_border

    def add(self, result: Segmentation, outlines: Iterable[Outline], time_s: float) -> None:
        if self._labels.task.has_lesions:
            self.add_frame(result.frame, result.view, outlines, time_s)
        else:
            picture = draw_mask(result.frame.rgb, result.mask, self._labels)
            self._pass(picture, result.frame, result.view, time_s)

    def add_frame(self, frame: Frame, view: FieldOfView, outlines: Iterable[Outline], time_s: float) -> None:
        """For a frame that no model has just seen."""
        self._pass(outlined(frame, in_colours(outlines, self._labels)), frame, view, time_s)

    def flush(self) -> None:
        """Write the frames that are held back. More may be added afterwards."""

    def _pass(self, picture: Picture, frame: Frame, view: FieldOfView, time_s: float) -> None:
        self._writer.write(picture if self._keep_border else _blanked(picture, view), time_s)


def outlined(frame: Frame, outlines: Iterable[tuple[NDArray[Any], Colour]]) -> Picture:
    """A copy of the whole frame with the outlines on it."""
    if not isinstance(frame, YuvFrame):
        rgb = frame.rgb.copy()
        for points, colour in outlines:
            draw_outline(rgb, points, colour)
        return rgb
    source = frame.picture
    picture = av.VideoFrame(source.width, source.height, "yuv420p")
    picture.colorspace = matrix = source.colorspace
    planes = planes_of(picture)
    for plane, original in zip(planes, planes_of(source), strict=True):
        plane[:] = original
    for points, colour in outlines:
        _draw_outline(planes, points, to_yuv(colour, matrix), to_yuv(EDGE, matrix))
    return picture


def _blanked(picture: Picture, view: FieldOfView) -> Picture:
    if not isinstance(picture, av.VideoFrame):
        return view.blank_outside(picture)
    for plane, (black, outside) in zip(planes_of(picture), _border(view), strict=True):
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
