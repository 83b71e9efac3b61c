"""Finding the text that is burned into a picture."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame
from mucosa.core.view import Box
from mucosa.media.view.networks import TEXT_CELL, read_text

_LEAST_SIDE, _MOST_SIDE = 320, 540
"""A frame's shorter side as the network sees it. It knows letters of 7 to 48 pixels there."""
_LARGE_LETTERS = 1 / 3
"""The scale of a second look."""
_CONTEXT = 16
# In log-odds. A line reaches from its surest cell as far as there is a hint of it.
_SURE, _SURE_IF_LARGE, _HINT = 0.5, 3.0, -2.0
_MARGIN = (1.5, 0.4)
"""In cells, along and across a line."""
_LONGEST_SIDE = 2048


def find_text(frame: Frame, area: Box) -> list[Box]:
    """Boxes around the lines of text in and beside `area`."""
    side = min(frame.shape)
    scale = min(np.clip(side, _LEAST_SIDE, _MOST_SIDE) / side, _LONGEST_SIDE / max(frame.shape))
    area = area.grown(math.ceil(_CONTEXT / scale), frame.shape)
    rgb = frame.resized(area, _in_steps(area.width * scale, area.height * scale), smooth=scale < 0.45)
    odds = read_text(rgb)
    cells = _lines(odds, odds > _SURE)
    size = _in_steps(rgb.shape[1] * _LARGE_LETTERS, len(rgb) * _LARGE_LETTERS)
    coarse = read_text(cv2.resize(cv2.blur(rgb, (3, 3)), size))
    # The second look's cells are large, so it counts only for what the first one missed.
    found = np.zeros_like(odds)
    for box in cells:
        found[box.grown(1, odds.shape).slices] = 1
    is_missed = cv2.resize(found, coarse.shape[::-1], interpolation=cv2.INTER_AREA) < 0.5
    large = _lines(coarse, is_missed & (coarse > _SURE_IF_LARGE))
    return [
        *(_in_frame(box, odds.shape, area) for box in cells),
        *(_in_frame(box, coarse.shape, area) for box in large),
    ]


def _in_steps(width: float, height: float) -> tuple[int, int]:
    step = 2 * TEXT_CELL
    return max(step, int(width // step) * step), max(step, int(height // step) * step)


def _lines(odds: NDArray[np.float32], is_sure: NDArray[np.bool_]) -> list[Box]:
    _, numbers, stats, _ = cv2.connectedComponentsWithStats((odds > _HINT).view(np.uint8))
    return [Box(*box) for box in stats[np.unique(numbers[is_sure]), :4].tolist()]


def _in_frame(cells: Box, grid: tuple[int, ...], area: Box) -> Box:
    corner, size, cell = np.array(cells[:2]), np.array(cells[2:]), np.divide(area[2:], grid[::-1])
    left, top = np.floor((corner - _MARGIN).clip(0) * cell).astype(int).tolist()
    right, bottom = np.ceil((corner + size + _MARGIN) * cell).clip(0, area[2:]).astype(int).tolist()
    return Box(area.x + left, area.y + top, right - left, bottom - top)
