"""Filling polygons, in the two conventions that annotation formats use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from mucosa.core.frame import Pixels
from mucosa.data.formats.item import Shape

_MOST_CROSSINGS = 2_000_000


def fill_through_pixels(points: NDArray[Any], shape: Shape) -> Pixels:
    """LabelMe's way: whole numbers name pixels, and the outline belongs to the shape."""
    image = Image.new("L", shape[::-1])
    ImageDraw.Draw(image).polygon(points.ravel().tolist(), fill=1, outline=1)
    return np.asarray(image)


def fill_between_pixels(points: NDArray[Any], shape: Shape) -> Pixels:
    """COCO's and YOLO's way: whole numbers lie between pixels, and a pixel is inside if its centre is."""
    start, end = points, np.roll(points, -1, axis=0)
    first, last = row_spans(points, shape[0])
    counts = last - first
    edge = np.repeat(np.arange(len(points)), counts)
    rows = np.arange(len(edge)) - (np.cumsum(counts) - last)[edge]
    along = (rows + 0.5 - start[edge, 1]) / (end[edge, 1] - start[edge, 1])
    columns = np.ceil(start[edge, 0] + along * (end[edge, 0] - start[edge, 0]) - 0.5).clip(0, shape[1])
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, columns.astype(int)), 1)
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1)


def row_spans(points: NDArray[Any], height: int) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
    """The rows that each edge crosses. Raises `ValueError` for a scribble that would take long to fill."""
    rows = np.ceil(points[:, 1] - 0.5).clip(0, height).astype(int)
    first, last = np.minimum(rows, np.roll(rows, -1)), np.maximum(rows, np.roll(rows, -1))
    if (last - first).sum() > _MOST_CROSSINGS:
        raise ValueError(f"an outline is longer than the limit of {_MOST_CROSSINGS:,} pixels")
    return first, last
