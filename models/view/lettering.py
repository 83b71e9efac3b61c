"""Lines of made-up text, in the scripts that monitors show."""

import string
from pathlib import Path

import cv2
import numpy as np
from effects import any_colour, filled, near
from material import pick
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from mucosa.core.frame import Pixels
from mucosa.core.view import Box

_EM = 32
# benchmarks/privacy.py uses none of these families.
_LATIN = (
    "DejaVuSans*.ttf", "DejaVuSerif.ttf", "LiberationSans*.ttf", "LiberationMono*.ttf",
    "LiberationSerif-*.ttf", "FreeMono*.ttf", "FreeSans*.ttf", "NotoSans-*.ttf", "OCRB.otf",
    "VL-Gothic-Regular.ttf", "unifont.otf", "terminus-normal.otb", "terminus-bold.otb",
)  # fmt: skip
_SCRIPTS = (
    ("wqy-microhei.ttc", 0x4E00, 0x7FFF), ("unifont.otf", 0x4E00, 0x7FFF),
    ("VL-Gothic-Regular.ttf", 0x3041, 0x3093), ("wqy-microhei.ttc", 0xAC00, 0xD7A3),
    ("DejaVuSans*.ttf", 0x410, 0x44F), ("FreeSans*.ttf", 0x3B1, 0x3C9),
    ("NotoSansArabic-*.ttf", 0x627, 0x63A), ("NotoSansHebrew-*.ttf", 0x5D0, 0x5EA),
    ("NotoSansThai-*.ttf", 0xE01, 0xE2E), ("NotoSansDevanagari-*.ttf", 0x915, 0x939),
)  # fmt: skip
_PATTERNS = (
    "Aaaaaa, Aaaa", "AAAAAA AAAA", "00/00/0000", "00:00:00", "0000-00-00", "AA: 0000000", "Aa. Aaaaa",
    "AA. AAAAA", "A 00", "Aaa", "AAA", "Aa:A0", "00.00.00", "Aaaa Aaaaaaa 00/00/00 A", "aaaaa aaa",
    "AAA-A000", "00", "Aaaa:",
)  # fmt: skip
_CHARACTERS = {"A": string.ascii_uppercase, "a": string.ascii_lowercase + "aeiouaeilnrst", "0": string.digits}
_COLOURS = ((255, 255, 0), (0, 255, 0), (0, 255, 255), (0, 0, 0), (30, 30, 30), (255, 160, 0), (70, 110, 255))
_LEAST_CONTRAST = 45


def lines(fonts: Path, count: int, rng: Generator) -> list[Pixels]:
    """Each line's coverage, drawn at an em of 32 pixels."""
    patterns = {*_LATIN, *(script[0] for script in _SCRIPTS)}
    files = {pattern: sorted(fonts.rglob(pattern)) for pattern in patterns}
    if missing := [pattern for pattern, found in files.items() if not found]:
        raise SystemExit(f"{fonts} lacks the fonts {', '.join(sorted(missing))}.")
    drawn = []
    for _ in range(count):
        chance = rng.random()
        text = "".join(pick(rng, _CHARACTERS.get(kind, kind)) for kind in pick(rng, _PATTERNS))
        if chance < 0.1:
            drawn.append(_stroked(rng, text))
            continue
        family = pick(rng, _LATIN + _LATIN[-3:])
        if chance < 0.3:
            family, first, last = pick(rng, _SCRIPTS)
            text = "".join(map(chr, rng.integers(first, last + 1, rng.integers(2, 9))))
        elif chance < 0.32:
            family, text = "unifont.otf", "■■■/■■■"
        drawn.append(_typeset(rng, text, pick(rng, files[family])))
    return [_trimmed(line) for line in drawn if line.any()]


def _typeset(rng: Generator, text: str, path: Path) -> Pixels:
    is_bitmap = path.name.startswith(("terminus", "unifont"))
    em = _EM // 2 if is_bitmap else _EM
    font = ImageFont.truetype(path, em)
    image = Image.new("L", (em * (len(text) + 2), 2 * em))
    spaced = " ".join(text) if rng.random() < 0.04 and len(text) < 9 else text
    ImageDraw.Draw(image).text((em // 2, em // 4), spaced, 255, font)
    line = cv2.resize(np.asarray(image), None, fx=_EM / em, fy=_EM / em, interpolation=cv2.INTER_NEAREST)
    return cv2.dilate(line, np.ones((2, 2), np.uint8)) if rng.random() < 0.2 else line


def _stroked(rng: Generator, text: str) -> Pixels:
    line = np.zeros((2 * _EM, _EM * (len(text) + 1)), np.uint8)
    return cv2.putText(
        line, text, (4, 42), pick(rng, (0, 2, 3)), 1, 255, int(rng.integers(1, 4)), cv2.LINE_AA
    )


def _trimmed(line: Pixels) -> Pixels:
    return np.pad(line[Box(*cv2.boundingRect(line)).slices], 2)


def text_colour(rng: Generator, ground: tuple[float, ...]) -> tuple[int, ...]:
    """One that can be read on `ground`."""
    while True:
        chance = rng.random()
        colour = near(rng, (int(rng.integers(170, 290)),) * 3, 4) if chance < 0.6 else any_colour(rng)
        colour = near(rng, pick(rng, _COLOURS)) if chance > 0.72 else colour
        if np.abs(np.subtract(colour, ground[:3])).mean() >= _LEAST_CONTRAST:
            return colour


def write(
    rng: Generator, rgb: Pixels, stock: list[Pixels], x: int, y: int, em: float, rows: int
) -> list[Box]:
    """Write a block of lines in place, and return what shows of each."""
    boxes, colour = [], None
    stretch, step = rng.uniform(0.7, 1.3), em * rng.uniform(1.1, 1.9)
    style, opacity = rng.random(), 1 if rng.random() < 0.8 else rng.uniform(0.55, 1)
    for row in range(rows):
        line = pick(rng, stock)
        size = max(2, round(line.shape[1] * stretch * em / _EM)), max(4, round(len(line) * em / _EM))
        top = y + round(row * step)
        left, upper = max(x, 0), max(top, 0)
        box = Box(left, upper, min(x + size[0], rgb.shape[1]) - left, min(top + size[1], len(rgb)) - upper)
        if box.width < min(em, size[0]) or box.height < 0.7 * size[1]:
            continue
        line = cv2.resize(cv2.resize(line, (2 * size[0], 2 * size[1])), size)
        line = line[upper - top :, left - x :][: box.height, : box.width]
        area = rgb[box.slices]
        if style > 0.9:
            area[:] = cv2.addWeighted(area, 0.3, filled(area.shape[1::-1], any_colour(rng)), 0.7, 0)
        if colour is None or style > 0.9:
            colour = text_colour(rng, cv2.mean(area))
        if style < 0.3 and sum(colour) > 300:
            edge = cv2.dilate(line, None) if style < 0.15 else np.roll(line, (1, 1), (0, 1))
            _paint(area, edge, (0, 0, 0), opacity)
        _paint(area, line, colour, opacity)
        boxes.append(box)
    return boxes


def _paint(area: Pixels, coverage: Pixels, colour: tuple[int, ...], opacity: float) -> None:
    weight = coverage * np.float32(opacity / 255)
    area[:] = cv2.blendLinear(filled(area.shape[1::-1], colour), area, weight, 1 - weight)
