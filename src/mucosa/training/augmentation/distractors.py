"""What fills real examinations and hardly any dataset: instruments, water jets, wall contact and smears."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mucosa.training.augmentation.geometry import Example

Plane = NDArray[np.float32]

_SHEATHS = np.array(
    [(225, 220, 210), (150, 150, 150), (70, 70, 75), (60, 110, 200), (70, 150, 110), (215, 190, 80)],
    np.float32,
)
_OPAQUE = 0.7
"""From this opacity on, nothing behind can be made out."""


def with_distractor(example: Example, rng: Generator) -> Example:
    """An instrument or a jet of water over the picture. A lesion beside it still counts."""
    picture, target = example
    colour, opacity = (_instrument if rng.random() < 0.5 else _water_jet)(len(picture), rng)
    covered = picture + (colour - picture) * opacity[..., None]
    hidden = opacity > _OPAQUE
    target = target * ~hidden
    target[0][hidden] = 255
    return covered.clip(0, 255).astype(np.uint8), target


def unreadable(example: Example, rng: Generator) -> Example:
    """A lesion-free picture as it looks against the wall, or in a jerk of the scope."""
    picture, target = example
    spoiled = (_against_wall if rng.random() < 0.55 else _smeared)(picture.astype(np.float32), rng)
    spoiled += rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(0, 2)
    return spoiled.clip(0, 255).astype(np.uint8), target


def _against_wall(picture: Plane, rng: Generator) -> Plane:
    """Too close to focus, reddened by light that has passed through tissue, and brightest by the lamps."""
    size = len(picture)
    side = round(size * rng.uniform(0.15, 0.7))
    x, y = rng.integers(size - side, size=2)
    near = cv2.resize(picture[y : y + side, x : x + side], (48, 48), interpolation=cv2.INTER_AREA)
    near = cv2.resize(
        cv2.GaussianBlur(near, (0, 0), rng.uniform(0.6, 3)), (size, size), None, 0, 0, cv2.INTER_CUBIC
    )
    red = rng.uniform(0, 1)
    near *= np.array([1 + 0.25 * red, 1 - 0.45 * red, 1 - rng.uniform(0.3, 0.7) * red], np.float32)
    along, across = _axes(size, rng.uniform(0.15, 0.85, 2), rng.uniform(0, np.pi))
    distance = np.hypot(along / rng.uniform(0.2, 0.6), across / rng.uniform(0.2, 0.6))
    glow = np.clip((1 - distance) / rng.uniform(0.15, 1.2) + 0.5, 0, 1)[..., None]
    return near * (rng.uniform(0.4, 1) + rng.uniform(0.1, 0.8) * glow) + rng.uniform(0, 50) * glow


def _smeared(picture: Plane, rng: Generator) -> Plane:
    x, y = rng.integers(-12, 13, 2).tolist()
    streak = cv2.line(np.zeros((25, 25), np.float32), (12 - x, 12 - y), (12 + x, 12 + y), 1.0)
    return cv2.GaussianBlur(cv2.filter2D(picture, -1, streak / streak.sum()), (0, 0), rng.uniform(0.5, 4))


def _instrument(size: int, rng: Generator) -> tuple[Plane, Plane]:
    """A shaded sheath that narrows as it reaches in, often with a metal tip."""
    along, across = _from_the_edge(size, rng)
    length, radius = rng.uniform(0.25, 0.65), rng.uniform(0.04, 0.13)
    width = radius * np.clip(1 - rng.uniform(0.2, 0.6) * along / length, 0.2, 2)
    height = np.hypot(across, np.maximum(along - length, 0) * rng.uniform(0.6, 3)) / width
    shade = 0.35 + 0.7 * np.sqrt(np.clip(1 - height**2, 0, 1))
    is_metal = along > length * rng.uniform(0.6, 1.3)
    shade *= 1 + is_metal * rng.uniform(0, 0.4) * np.sin(along * rng.uniform(60, 200))
    sheath = rng.choice(_SHEATHS) * rng.uniform(0.8, 1.1)
    colour = np.where(is_metal[..., None], _SHEATHS[1], sheath) * shade[..., None]
    colour *= np.array([1, rng.uniform(0.8, 1), rng.uniform(0.75, 1)])  # It mirrors the mucosa.
    colour += (rng.uniform(0, 150) * np.exp(-(((across / width - rng.uniform(-0.5, 0.5)) * 7) ** 2)))[
        ..., None
    ]
    opacity = cv2.GaussianBlur((height < 1).astype(np.float32), (0, 0), rng.uniform(0.6, 2.5))
    return colour.astype(np.float32), opacity


def _water_jet(size: int, rng: Generator) -> tuple[Plane, Plane]:
    """A streaked, half-clear column, and the foam where it lands."""
    along, across = _from_the_edge(size, rng)
    length, radius = rng.uniform(0.35, 0.8), rng.uniform(0.025, 0.1)
    width = radius * np.clip(1 - rng.uniform(-0.3, 0.6) * along / length, 0.2, 2)
    noise = rng.random((64, 64), np.float32)
    streaks = cv2.remap(noise, along * 5, (across / width * 3 + 32).astype(np.float32), cv2.INTER_CUBIC)
    column = np.clip(3 * (1 - np.abs(across) / width), 0, 1) * np.clip(12 * (length - along), 0, 1)
    splash = np.clip(2 - 2 * np.hypot(along - length, across) / rng.uniform(0.05, 0.22), 0, 1)
    foam = cv2.resize(noise[: rng.integers(24, 64), :48], (size, size), interpolation=cv2.INTER_CUBIC)
    opacity = np.maximum(column * (0.35 + 0.6 * streaks), splash * foam**2) * rng.uniform(0.5, 1.1)
    colour = np.array([1, rng.uniform(0.88, 1), rng.uniform(0.82, 1.05)], np.float32) * rng.uniform(190, 255)
    return colour, cv2.GaussianBlur(opacity.clip(0, 1).astype(np.float32), (0, 0), rng.uniform(0.5, 2))


def _from_the_edge(size: int, rng: Generator) -> tuple[Plane, Plane]:
    """Axes that start at the picture's rim and point roughly to its middle."""
    bearing = rng.uniform(0, 2 * np.pi)
    origin = 0.5 - 0.62 * np.array([np.cos(bearing), np.sin(bearing)])
    return _axes(size, origin, bearing + rng.uniform(-0.4, 0.4))


def _axes(size: int, origin: NDArray[np.float64], angle: float) -> tuple[Plane, Plane]:
    """Each pixel's distance along and across a line, in picture widths."""
    steps = np.linspace(0, 1, size, dtype=np.float32)
    x, y = steps[None] - float(origin[0]), steps[:, None] - float(origin[1])
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return x * cos + y * sin, y * cos - x * sin
