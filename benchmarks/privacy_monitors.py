"""Monitor frames with made-up names, in layouts and fonts that the gate's networks did not learn from.

The fonts are Debian's fonts-urw-base35 and fonts-droid-fallback.
"""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from mucosa.core.frame import Pixels
from mucosa.core.view import Box

Colour = tuple[int, ...]

_LATIN = ("URWGothic-*.otf", "URWBookman-*.otf", "P052-*.otf", "C059-*.otf", "NimbusSansNarrow-*.otf")
_LINES = (
    "MUSTERMANN, ERIKA", "Doe, Jane", "DOB 14.03.1951", "ID 00482913", "2026/11/05 09:41:27", "Dr. Okafor",
    "Łukasz Wiśniewski", "F 67Y", "van der Berg, P.", "Иванова Мария", "Li Na", "12-AUG-1948",
)  # fmt: skip
_EAST_ASIAN = ("山田 太郎", "王小明", "やまだ はなこ", "陳美玲")
_INKS = (
    (255, 255, 255),
    (255, 255, 255),
    (215, 215, 215),
    (255, 240, 60),
    (90, 255, 120),
    (120, 230, 255),
    (10, 10, 10),
)
BORDERS = (
    (0, 0, 0),
    (18, 18, 20),
    (240, 230, 205),
    (120, 75, 45),
    (200, 120, 105),
    (20, 40, 120),
    (250, 250, 250),
)


@dataclass(frozen=True)
class Layout:
    size: tuple[int, int]
    view: Box
    corner: float
    """How much of each side the view's corners cut off. At 0.5 and over, it is round."""
    margin_text: tuple[int, int]


LAYOUTS = (
    Layout((1920, 1080), Box(660, 30, 1220, 1020), 0.16, (40, 120)),
    Layout((1280, 720), Box(40, 20, 800, 680), 0.5, (880, 60)),
    Layout((720, 576), Box(190, 50, 510, 470), 0.12, (8, 60)),
    Layout((1024, 768), Box(150, 130, 724, 620), 0.0, (160, 14)),
    Layout((640, 480), Box(10, 10, 450, 400), 0.22, (200, 416)),
)


@dataclass
class Monitor:
    layout: Layout
    rgb: Pixels
    inside: Pixels
    """1 on the view, at the size of its box."""
    lines: list[tuple[Box, Pixels, float]] = field(default_factory=list)
    """Each line's place, its ink, and the ink of one of its letters."""

    @classmethod
    def showing(cls, layout: Layout, content: Pixels, border: Colour) -> "Monitor":
        rgb = np.array(Image.new("RGB", layout.size, border))
        inside = _shape(layout)
        cv2.copyTo(cv2.resize(content, layout.view[2:]), inside, rgb[layout.view.slices])
        return cls(layout, rgb, inside)

    def write(self, rng: Generator, x: int, y: int, rows: int) -> None:
        """Letters of 1.7% to 5% of the frame's height and at least 10 pixels, in an ink that can be read."""
        em = max(10, round(len(self.rgb) * rng.uniform(0.017, 0.05)))
        pattern, has_shadow = str(rng.choice(_LATIN)), rng.random() < 0.3
        for row in range(rows):
            is_latin = rng.random() < 0.85
            text = str(rng.choice(_LINES if is_latin else _EAST_ASIAN))
            font = ImageFont.truetype(
                rng.choice(_fonts(pattern if is_latin else "DroidSansFallback*.ttf")), em
            )
            image = Image.new("L", (int(font.getlength(text)) + 4, int(1.4 * em)))
            ImageDraw.Draw(image).text((1, 0), text, 255, font)
            whole, top = np.asarray(image), y + int(1.4 * em) * row
            area = self.rgb[top : top + image.height, x : x + image.width]
            if len(area) < image.height:
                return
            ink, ground = whole[:, : area.shape[1]], area.mean(axis=(0, 1))
            colour = next(each for each in rng.permutation(_INKS) if np.abs(each - ground).mean() >= 50)
            for cover, paint in [(np.roll(ink, (1, 1), (0, 1)), 0)] * has_shadow + [(ink, colour)]:
                area[:] = area + (paint - area.astype(np.float32)) * (cover[..., None] / 255)
            letter = np.count_nonzero(whole > 100) / len(text.replace(" ", ""))
            self.lines.append((Box(x, top, *ink.shape[::-1]), (ink > 100).view(np.uint8), letter))

    def write_over_view(self, rng: Generator) -> None:
        x, y, width, height = self.layout.view
        across, down = rng.uniform((0, 0.03), (0.65, 0.8))
        self.write(rng, int(x + across * width), int(y + down * height), int(rng.integers(1, 4)))

    def add_inset(self, rng: Generator, picture: Pixels) -> Box:
        """In a corner of the view."""
        view = np.array(self.layout.view)
        size = (view[2:] * rng.uniform(0.2, 0.33)).astype(int)
        box = Box(*(view[:2] + (view[2:] - size) * rng.integers(2, size=2)).tolist(), *size.tolist())
        self.rgb[box.slices] = cv2.resize(picture, box[2:])
        return box

    def leaks(self, kept: Pixels) -> bool:
        """Whether as much as one letter of any line is left."""
        return any(np.count_nonzero(ink & kept[box.slices]) >= letter for box, ink, letter in self.lines)

    def share_kept(self, kept: Pixels) -> float:
        return np.count_nonzero(kept[self.layout.view.slices] & self.inside) / np.count_nonzero(self.inside)


@cache
def _fonts(pattern: str) -> list[str]:
    if found := sorted(map(str, Path("/usr/share/fonts").rglob(pattern))):
        return found
    raise SystemExit(f"No font {pattern}: install fonts-urw-base35 and fonts-droid-fallback.")


@cache
def _shape(layout: Layout) -> Pixels:
    y, x = np.abs(np.mgrid[-1 : 1 : layout.view.height * 1j, -1 : 1 : layout.view.width * 1j])
    inside = np.hypot(x, 0.9 * y) <= 1 if layout.corner >= 0.5 else x + y <= 2 - 2 * layout.corner
    return inside.view(np.uint8)
