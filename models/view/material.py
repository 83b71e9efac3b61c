"""The pictures that examples are composed from: training splits only."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from mucosa.core.frame import Frame, Pixels
from mucosa.media.stills import read_image, shrink
from mucosa.media.view.monitor import find_view, lit_area
from mucosa.phantoms.capsule_frame import capsule_frame
from mucosa.phantoms.polyp import PolypPhantom

T = TypeVar("T")
Part = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the view."""

_MIDDLE: Part = (0.13, 0.14, 0.87, 0.86)
_BESIDE_INSETS: Part = (0.38, 0.1, 0.92, 0.84)
_BESIDE_TEXT: Part = (0.5, 0.1, 0.92, 0.8)
# Where a set keeps its pictures, and whether they carry text and insets, which lie on the left.
_SETS = {
    "kvasir-seg": ("images", True),
    "polypgen": ("images", True),
    "polypgen-negatives": ("", True),
    "more-negatives": ("", True),
    "upper-gi-negatives": ("images", True),
    "bkai": ("images", False),
    "cvc-clinicdb": ("images", False),
    "gastric": ("JPEGImages", False),
}
_REPEATS = {"more-negatives": 3, "upper-gi-negatives": 4, "gastric": 2}
"""Dye, NBI, instruments and the stomach's folds are rare elsewhere."""
_CAPSULE_STEPS = {"wcebleedgen": 6, "other-devices": 3}
_SMALL = 320
HELD_OUT_EVERY = 12
"""These rows of each training split are left for choosing thresholds."""


@dataclass(frozen=True)
class Real:
    """One real or phantom frame."""

    frame: Pixels
    """The whole of it, small."""
    box: tuple[slice, slice]
    lit: Pixels
    """1 on tissue, 0 on what is bright and no tissue, and 255 on the rest, at the size of `frame`."""
    tissue: Pixels
    """A part with no border and no inset, small."""
    unlettered: Pixels
    """A part with no text either, at full size."""
    is_clear: bool
    """Known to be: a still that an endoscopist chose. Frames of videos and capsules may be anything."""


def training_files(folder: Path, pictures: str = "") -> list[Path]:
    with (folder / "samples.csv").open(encoding="utf-8") as file:
        names = [row["image"] for row in csv.DictReader(file) if row["split"] == "train"]
    return [folder / pictures / name for index, name in enumerate(names) if index % HELD_OUT_EVERY]


def everyday(data: Path) -> list[Pixels]:
    return [read_image(path) for path in training_files(data / "everyday")]


def inside_the_body(data: Path) -> list[Real]:
    frames = []
    for name, (pictures, is_lettered) in _SETS.items():
        for path in training_files(data / name, pictures):
            frames += [_real(read_image(path), is_lettered, name != "polypgen-negatives")] * _REPEATS.get(
                name, 1
            )
    for name, step in _CAPSULE_STEPS.items():
        paths = sorted((data / "capsule" / name).glob("*.jpg"))[::step]
        frames += [_real(read_image(path), False, False) for path in paths]
    rng = np.random.default_rng(0)
    for seed in range(3):
        phantom = PolypPhantom(fps=3, seed=100 + seed)
        frames += [_real(phantom.render(index).frame.rgb, False, True) for index in range(len(phantom))] * 2
    shares = rng.dirichlet((1, 1.5, 2), 80)
    return frames + [
        _real(capsule_frame(rng, dark, floats, 256)[0], False, False) for dark, floats, _ in shares
    ]


def _real(rgb: Pixels, is_lettered: bool, is_clear: bool) -> Real:
    small = shrink(rgb, _SMALL)
    view, within = find_view(small), rgb[find_view(rgb).box.slices]
    tissue = cv2.resize(lit_area(Frame(small)), small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    far = cv2.dilate(view.mask, np.ones((9, 9), np.uint8)) == 0
    red, green, blue = cv2.split(small)
    is_panel = cv2.subtract(green, red) > 90
    lit = np.where(tissue > 0, 1, np.where(is_panel | (far & (red <= cv2.add(blue, 2))), 0, 255))
    parts = (_BESIDE_INSETS, _BESIDE_TEXT) if is_lettered else (_MIDDLE, _MIDDLE)
    tissue, unlettered = (_part(within, part) for part in parts)
    return Real(small, view.box.slices, lit.astype(np.uint8), shrink(tissue, 224), unlettered, is_clear)


def _part(rgb: Pixels, part: Part) -> Pixels:
    left, top, right, bottom = np.multiply(part, rgb.shape[1::-1] * 2).astype(int)
    return rgb[top:bottom, left:right].copy()


def pick(rng: Generator, choices: Sequence[T]) -> T:
    return choices[rng.integers(len(choices))]
