"""Which cells of a coarse grid over a monitor frame show lit tissue, by rules that take no time to run."""

from itertools import combinations

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels, size_within
from mucosa.core.view import Box

DIM, BRIGHT = 1, 2
SMALLEST_VIEW = 0.04

_GRID = 128
"""Cells along the longer side. Strokes of text are a cell or two wide at this scale."""
_ABOVE_BORDER = 7
_WELL_ABOVE_BORDER = 25
_BRIGHTEST_BLACK = 40
_LEAST_CHROMA = 5
_SAME_COLOUR, _SIMILAR_COLOUR = 5, 14
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_WIDER_THAN_TEXT = np.ones((5, 5), np.uint8)
_WIDER_THAN_WORDS = np.ones((11, 11), np.uint8)


def tissue_of(frame: Frame, or_any_light: bool = True) -> Pixels:
    """DIM or BRIGHT on tissue and 0 elsewhere. With `or_any_light`, what is lit stands in for no tissue."""
    height, width = frame.shape
    grid = frame.resized(Box(0, 0, width, height), size_within(width, height, _GRID))
    red, green, blue = cv2.split(_with_black_border(grid))
    brightness, darkest = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    light = cv2.subtract(brightness, _border_level(brightness))
    # Compression smears a bright edge into the border, so beside one it takes more light to count.
    smear = cv2.dilate(light, _WIDER_THAN_TEXT) // 4
    lit = (light > cv2.max(smear, _ABOVE_BORDER)).view(np.uint8)
    tissue = lit & _coloured_or_broad(brightness, darkest) & ~_graphics(red, brightness, darkest, lit)
    if or_any_light and cv2.countNonZero(tissue) < SMALLEST_VIEW * tissue.size:
        tissue = lit
    tissue = cv2.morphologyEx(tissue, cv2.MORPH_OPEN, _WIDER_THAN_TEXT)
    # Light that fades into shadow is a fraction of that nearby. At the view's own edge it is not.
    nearby = cv2.dilate(cv2.blur(light, (5, 5)), _WIDER_THAN_WORDS) // 2
    return tissue + (tissue & (light > cv2.max(nearby, _WELL_ABOVE_BORDER)))


def _with_black_border(grid: Pixels) -> Pixels:
    """A border of another colour, such as cream or brown, is painted black."""
    corners = [grid[row, column].tolist() for row in (0, -1) for column in (0, -1)]
    for colour, other in combinations([corner for corner in corners if max(corner) > _BRIGHTEST_BLACK], 2):
        if max(abs(a - b) for a, b in zip(colour, other, strict=True)) <= _SAME_COLOUR:
            border = cv2.morphologyEx(_near(grid, colour, _SAME_COLOUR), cv2.MORPH_OPEN, _NEIGHBOURS)
            if _surrounds_a_view(border, grid, is_reddish=colour[0] > colour[1] + 25):
                # Between letters, and against the view, the border is in scraps and compression tints it.
                scraps = _near(grid, colour, _SIMILAR_COLOUR) & cv2.dilate(border, _WIDER_THAN_WORDS)
                return cv2.copyTo(grid, ~(border | scraps))
    return grid


def _near(grid: Pixels, colour: list[int], tolerance: int) -> Pixels:
    return cv2.inRange(grid, *(tuple(level + sign * tolerance for level in colour) for sign in (-1, 1)))


def _surrounds_a_view(border: Pixels, grid: Pixels, is_reddish: bool) -> bool:
    """Overexposure and smooth tissue are even too, but do not run along half of the picture's edge."""
    edge = np.concatenate([border[0], border[-1], border[:, 0], border[:, -1]])
    if cv2.countNonZero(edge) < 0.4 * len(edge):
        return False
    inner = cv2.erode(~border, _WIDER_THAN_TEXT)
    if cv2.countNonZero(inner) < 0.12 * inner.size:
        return False
    # Smooth tissue shades into what it surrounds, and a drawn lesion is as even as its ground.
    steps = cv2.morphologyEx(cv2.cvtColor(grid, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, _NEIGHBOURS)
    is_flat = cv2.mean(steps, cv2.erode(border, _WIDER_THAN_TEXT))[0] < 1.5
    return is_flat and (not is_reddish or cv2.mean((steps > 3).view(np.uint8), inner)[0] > 0.3)


def _corners(plane: Pixels) -> list[int]:
    return sorted(plane.item(row, column) for row in (0, -1) for column in (0, -1))


def _border_level(brightness: Pixels) -> int:
    """How bright the border's "black" is. A bright corner holds text, an inset or tissue instead."""
    dark = [level for level in _corners(brightness) if level <= _BRIGHTEST_BLACK]
    return dark[len(dark) // 2] if dark else 0


def _coloured_or_broad(brightness: Pixels, darkest: Pixels) -> Pixels:
    """Leaves out a noisy border and blurred white text that touches the view: both are grey and thin."""
    chroma = brightness - darkest
    noise = _border_level(chroma * (brightness <= _BRIGHTEST_BLACK))
    coloured = (chroma > noise + _LEAST_CHROMA) & (chroma > brightness // 12)
    bright = (brightness > _BRIGHTEST_BLACK).view(np.uint8)
    return coloured.view(np.uint8) | cv2.morphologyEx(bright, cv2.MORPH_OPEN, _WIDER_THAN_WORDS)


def _graphics(red: Pixels, brightness: Pixels, darkest: Pixels, lit: Pixels) -> Pixels:
    """Panels and banners, with what is written on them: perfectly even colours that tissue does not have."""
    short_of_red = brightness - red
    unlike_tissue = ((red - darkest <= 4) | (short_of_red > 40)).view(np.uint8)
    if _corners(darkest)[1] < 235:
        unlike_tissue &= darkest < 235  # Unless the margins are white, white is overexposed tissue.
    panels = cv2.erode(unlike_tissue & lit, _NEIGHBOURS)
    if not cv2.countNonZero(panels):
        return panels
    # Compression mottles a vivid blue or green, which may therefore be less even.
    even = cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, _NEIGHBOURS) <= cv2.max(short_of_red // 16, 2)
    panels = cv2.morphologyEx(unlike_tissue & lit & even, cv2.MORPH_OPEN, _NEIGHBOURS)
    return cv2.dilate(panels, _WIDER_THAN_WORDS) & unlike_tissue
