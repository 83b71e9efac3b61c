"""Overlay videos: gated and drawn on a frame's own planes, to spare a round trip through RGB."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import Colour, LabelSet
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import Box, FieldOfView
from mucosa.media.drawing import (
    EDGE,
    Outline,
    draw_mask,
    draw_outline,
    in_colours,
    in_corner,
    legend,
    line_width,
)
from mucosa.media.video.writer import VideoWriter
from mucosa.media.video.yuv import BLACK, YuvFrame, planes_of, to_planes, to_yuv
from mucosa.media.view.video_gate import VideoGate

Lines = list[tuple[NDArray[Any], Colour]]


class OverlayWriter:
    """Passes one video's frames, in order, through the gate, draws on them and hands them to `writer`.

    The gate holds back about a second of frames: `flush` before the writer closes.
    """

    def __init__(self, writer: VideoWriter, labels: LabelSet, keep_border: bool = False) -> None:
        self._writer, self._labels, self._keep_border = writer, labels, keep_border
        self._gate = VideoGate()
        self._stencil: _Stencil | None = None

    def add(self, result: Segmentation, outlines: Iterable[Outline], time_s: float) -> None:
        if self._labels.task.has_lesions:
            self.add_frame(result.frame, result.view, outlines, time_s)
        else:
            tinted = Frame(draw_mask(result.frame.rgb, result.mask, self._labels))
            self._pass(result.frame, result.view, time_s, tinted, [])

    def add_frame(self, frame: Frame, view: FieldOfView, outlines: Iterable[Outline], time_s: float) -> None:
        """For a frame that no model has just seen."""
        self._pass(frame, view, time_s, frame, in_colours(outlines, self._labels))

    def flush(self) -> None:
        """Write the frames that are held back. More may be added afterwards."""
        self._gate.flush()

    def _pass(self, frame: Frame, view: FieldOfView, time_s: float, shown: Frame, lines: Lines) -> None:
        key = legend(self._labels, frame.shape)

        def write(kept: Pixels) -> None:
            if self._stencil is None or self._stencil.kept is not kept:
                self._stencil = _Stencil(kept)
            self._writer.write(_drawn(shown, lines, key, self._stencil), time_s)

        if self._keep_border:
            self._writer.write(_drawn(shown, lines, key, None), time_s)
        else:
            self._gate.add(frame, view, time_s, write)


class _Stencil:
    """What the gate keeps of a run of frames, made ready for their planes."""

    def __init__(self, kept: Pixels) -> None:
        self.kept = kept

    @cached_property
    def _planes(self) -> list[tuple[Pixels, Box]]:
        halved = np.ascontiguousarray(self.kept[::2, ::2])
        return [(mask, Box(*cv2.boundingRect(mask))) for mask in (self.kept, halved, halved)]

    def copy(self, originals: list[Pixels], planes: list[Pixels]) -> None:
        for original, plane, black, (mask, box) in zip(originals, planes, BLACK, self._planes, strict=True):
            plane[:] = black
            if box.width:
                cv2.copyTo(original[box.slices], mask[box.slices], plane[box.slices])


def _drawn(
    frame: Frame, lines: Lines, key: Pixels | None, stencil: _Stencil | None
) -> Pixels | av.VideoFrame:
    """A copy of the frame, or of what the stencil lets through, with the outlines and their key on it."""
    if not isinstance(frame, YuvFrame):
        rgb = cv2.copyTo(frame.rgb, stencil.kept) if stencil else frame.rgb.copy()
        for points, colour in lines:
            draw_outline(rgb, points, colour)
        if key is not None:
            in_corner(rgb, key)
        return rgb
    source = frame.picture
    picture = av.VideoFrame(source.width, source.height, "yuv420p")
    picture.colorspace = matrix = source.colorspace
    planes = planes_of(picture)
    if stencil:
        stencil.copy(planes_of(source), planes)
    else:
        for plane, original in zip(planes, planes_of(source), strict=True):
            plane[:] = original
    for points, colour in lines:
        _draw_outline(planes, points, to_yuv(colour, matrix), to_yuv(EDGE, matrix))
    if key is not None:
        for plane, patch in zip(planes, to_planes(key, matrix), strict=True):
            in_corner(plane, patch)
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
