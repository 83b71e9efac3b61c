"""Flat-coloured capsule frames that the colour model reads exactly."""

import numpy as np
from PIL import Image
from tiny_models import FLOATS, TISSUE

SHAPES = {
    "clipped": lambda x, y: np.hypot(x, y) < 0.545,
    "disc": lambda x, y: np.hypot(x, y) < 0.5,
    "octagon": lambda x, y: np.abs(x) + np.abs(y) < 0.82,
    "square": lambda x, y: np.abs(x) < 1,
}


def view_mask(shape="clipped", size=160):
    y, x = (np.indices((size, size)) + 0.5) / size - 0.5
    return SHAPES[shape](x, y)


def frame(dark=0.0, floats=0.0, shape="clipped", size=160):
    """Pure black from the top edge down, and floats from the bottom up, by share of the view."""
    view = view_mask(shape, size)
    colours = np.tile(np.uint8(TISSUE), (view.sum(), 1))
    colours[: round(dark * len(colours))] = 0
    colours[len(colours) - round(floats * len(colours)) :] = FLOATS
    rgb = np.zeros((size, size, 3), np.uint8)
    rgb[view] = colours
    return rgb


def as_export(rgb):
    """With PillCam's border, and white text in it."""
    margin = len(rgb) // 16
    raw = np.pad(rgb, ((margin, margin), (margin, margin), (0, 0)))
    for rows in (slice(2, margin - 2), slice(2 - margin, -2)):
        raw[rows, 2 : len(raw) // 3 : 3] = 255
    return raw


def write_study(folder, frames):
    folder.mkdir(parents=True)
    for number, rgb in enumerate(frames, 1):
        Image.fromarray(rgb).save(folder / f"{number}.png", compress_level=1)
    return folder
