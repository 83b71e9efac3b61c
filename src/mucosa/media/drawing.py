"""Drawing results on pictures. Lesions are outlined and never filled, so that their surface stays visible."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from mucosa.core.frame import Pixels, size_within
from mucosa.core.labels import Colour, LabelSet
from mucosa.core.segmentation import Segmentation
from mucosa.media.stills import encode_jpeg
from mucosa.media.view.gate import gate

Outline = tuple[str, NDArray[Any]]
"""A label, and N x 2 points (x, y) around a lesion."""

EDGE: Colour = (16, 16, 16)
_SUBPIXEL_BITS = 4
_TINT = 0.3
_THUMBNAIL_SIDE = 360


def overlay(
    result: Segmentation, keep_border: bool = False, outlines: Iterable[Outline] | None = None
) -> Pixels:
    """The frame with its result drawn on it. `outlines`, such as a tracker's, stand in for its regions."""
    rgb = result.frame.rgb
    picture = rgb if result.labels.task.has_lesions else draw_mask(rgb, result.mask, result.labels)
    picture = picture.copy() if keep_border else gate(result.frame, result.view).blank(picture)
    for points, colour in coloured(result, outlines):
        draw_outline(picture, points, colour)
    if (key := legend(result.labels, result.frame.shape)) is not None:
        in_corner(picture, key)
    return picture


def thumbnail(
    result: Segmentation, outlines: Iterable[Outline] | None = None, *, whole_view: bool = False
) -> bytes:
    """A small JPEG of `result.view.box`. `whole_view` skips the gate: it is for the screen, never a file.

    Outlines are drawn after shrinking, so that they stay bold.
    """
    box = result.view.box
    width, height = size_within(box.width, box.height, _THUMBNAIL_SIDE)
    picture, shape = result.frame.resized(box, (width, height), smooth=width < box.width), (height, width)
    if not result.labels.task.has_lesions:
        picture = draw_mask(picture, result.class_map(shape), result.labels)
    if whole_view:
        picture = cv2.copyTo(picture, result.view.mask_of(box, shape))
    else:
        picture = gate(result.frame, result.view).blank(picture, box)
    for points, colour in coloured(result, outlines):
        draw_outline(picture, (points - (box.x, box.y)) * width / box.width, colour)
    return encode_jpeg(picture, quality=75)


def draw_mask(rgb: Pixels, mask: Pixels, labels: LabelSet, colour: Colour | None = None) -> Pixels:
    """A copy of `rgb` with each class of `mask` outlined, in its own colour or in `colour`.

    Capsule classes are tinted too: they interlock, and a line alone would not say which side is which.
    """
    picture = rgb.copy()
    for index in range(1, len(labels)):
        area = (mask == index).view(np.uint8)
        contours, _ = cv2.findContours(area, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        ink = colour or labels.colour(index)
        if contours and not labels.task.has_lesions:
            cv2.copyTo(_tinted(rgb, ink), area, picture)
            cv2.polylines(picture, contours, True, ink, 1, cv2.LINE_AA)
        else:
            for contour in contours:
                draw_outline(picture, contour[:, 0], ink)
    return picture


@lru_cache(maxsize=4)
def legend(labels: LabelSet, shape: tuple[int, int]) -> Pixels | None:
    """Each kind of lesion's colour and name, for a picture of `shape`, where there are several kinds."""
    if not labels.task.has_lesions or len(labels) <= 2:
        return None
    size = max(10, min(shape) // 36)
    font, step, names = ImageFont.load_default(size), size + size // 3, labels.names[1:]
    width = max(map(font.getlength, names)) + 2 * size
    # Even sides suit video, whose colour has half the resolution.
    image = Image.new("RGB", (2 * math.ceil(width / 2), 2 * math.ceil((step * len(names) + size // 3) / 2)))
    draw = ImageDraw.Draw(image)
    for row, name in enumerate(names):
        top = row * step
        draw.rectangle((size // 3, top + size // 3, size, top + size), labels.colour(row + 1))
        draw.text((3 * size // 2, top), name, "white", font)
    return np.asarray(image)


def in_corner(picture: Pixels, patch: Pixels) -> None:
    """Paste as much of `patch` as fits at the bottom left."""
    patch = patch[: len(picture), : picture.shape[1]]
    picture[-len(patch) :, : patch.shape[1]] = patch


def line_width(picture: Pixels) -> int:
    return max(2, round(min(picture.shape[:2]) / 360))


def draw_outline(
    picture: Pixels, points: NDArray[Any], colour: Colour, edge: Colour = EDGE, width: int | None = None
) -> None:
    """Draw a closed, anti-aliased line in place, with a dark edge that keeps it legible on glints."""
    width = width or line_width(picture)
    # Without this a contour's pixel steps would show, and each step would be a line to draw.
    corners = cv2.approxPolyDP(np.asarray(points, np.float32), 0.8, True)
    line = [np.round(corners * 2**_SUBPIXEL_BITS).astype(np.int32)]
    cv2.polylines(picture, line, True, edge, width + 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.polylines(picture, line, True, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def coloured(result: Segmentation, outlines: Iterable[Outline] | None) -> list[tuple[NDArray[Any], Colour]]:
    if outlines is None:
        outlines = [(region.label, region.outline) for region in result.regions]
    return in_colours(outlines, result.labels)


def in_colours(outlines: Iterable[Outline], labels: LabelSet) -> list[tuple[NDArray[Any], Colour]]:
    return [(points, labels.colour(labels.index(label))) for label, points in outlines]


def _tinted(rgb: Pixels, colour: Colour) -> Pixels:
    table = np.arange(256)[:, None] * (1 - _TINT) + np.array(colour) * _TINT
    return cv2.LUT(rgb, table.round().astype(np.uint8)[None])
