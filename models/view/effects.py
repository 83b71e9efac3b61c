"""What light, optics and recorders do to a picture."""

import cv2
import numpy as np
from material import pick
from numpy.random import Generator

from mucosa.core.frame import Pixels, Size

WARM = ((200, 110, 90), (215, 150, 120), (170, 85, 60), (225, 170, 150), (190, 130, 70))
_NBI_AND_DYES = (
    (90, 120, 105),
    (125, 110, 85),
    (70, 115, 130),
    (60, 110, 170),
    (130, 90, 150),
    (150, 25, 20),
)
_BORDERS = (
    (238, 232, 213),
    (255, 255, 255),
    (110, 70, 45),
    (0, 0, 190),
    (128, 128, 128),
    (25, 35, 80),
    *WARM,
)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def near(rng: Generator, colour: tuple[int, ...], spread: float = 15) -> tuple[int, ...]:
    return tuple(rng.normal(colour, spread).clip(0, 255).astype(int).tolist())


def any_colour(rng: Generator) -> tuple[int, ...]:
    return tuple(rng.integers(0, 256, 3).tolist())


def border_colour(rng: Generator) -> tuple[int, ...]:
    chance = rng.random()
    if chance < 0.5:
        return near(rng, (pick(rng, (0, 0, 0, 8, 16, 24, 34)),) * 3, 1)
    return near(rng, pick(rng, _BORDERS), 12) if chance < 0.85 else any_colour(rng)


def filled(size: Size, colour: tuple[int, ...]) -> Pixels:
    return cv2.rectangle(np.empty((size[1], size[0], 3), np.uint8), (0, 0), size, colour, cv2.FILLED)


def smooth_noise(rng: Generator, size: Size, cells: int, low: int, high: int) -> Pixels:
    plane = rng.integers(low, high + 1, (cells, cells), np.uint8)
    return cv2.cvtColor(cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2RGB)


def some_of(rng: Generator, rgb: Pixels, size: Size, least: float, most: float = 1) -> Pixels:
    """A part with `least` to `most` of each side, mirrored and turned at random."""
    share = rng.uniform(least, most)
    height, width = (max(2, int(side * share * rng.uniform(0.85, 1))) for side in rgb.shape[:2])
    y, x = rng.integers(len(rgb) - height + 1), rng.integers(rgb.shape[1] - width + 1)
    return cv2.resize(turned(rng, rgb[y : y + height, x : x + width]), size)


def turned(rng: Generator, rgb: Pixels) -> Pixels:
    rgb = cv2.flip(rgb, int(rng.integers(-1, 2))) if rng.random() < 0.6 else rgb
    return cv2.transpose(rgb) if rng.random() < 0.3 else rgb


def tinted(rng: Generator, rgb: Pixels, colour: tuple[int, ...], most_grey: float = 0.7) -> Pixels:
    """With about this mean colour, after losing some of its own."""
    grey = rng.uniform(0, most_grey)
    mixing = (1 - grey) * np.eye(3) + grey * np.array([0.2, 0.5, 0.3])
    gain = np.array(near(rng, colour, 12)) / (mixing @ cv2.mean(rgb)[:3] + 4)
    return cv2.transform(rgb, gain.clip(0, 3)[:, None] * mixing)


def recoloured(rng: Generator, rgb: Pixels) -> Pixels:
    """Another processor's colours and, now and then, NBI, a dye or blood."""
    if rng.random() < 0.16:
        return tinted(rng, rgb, pick(rng, _NBI_AND_DYES))
    grey = rng.uniform(-0.4, 0.35) if rng.random() < 0.98 else 1
    gain = rng.normal(1, 0.06, 3) * log_uniform(rng, 0.7, 1.35)
    return cv2.transform(rgb, gain[:, None] * ((1 - grey) * np.eye(3) + grey / 3))


def blurred(rng: Generator, rgb: Pixels, sigma: float) -> Pixels:
    """Out of focus, or smeared by movement."""
    if rng.random() < 0.6:
        side = 2 * round(1.2 * sigma) + 1
        return cv2.blur(cv2.blur(rgb, (side, side)), (side, side))
    height, width = rgb.shape[:2]
    shift = rng.normal(size=2)
    shift *= 0.6 * sigma / np.hypot(*shift)
    for x, y in (shift, -2 * shift, 4 * shift):
        moved = cv2.warpAffine(rgb, np.array([[1, 0, x], [0, 1, y]]), (width, height), borderMode=1)
        rgb = cv2.addWeighted(rgb, 0.5, moved, 0.5, 0)
    return cv2.blur(rgb, (3, 3))


def shaded(rng: Generator, rgb: Pixels, darkest: float) -> Pixels:
    """Falling into shadow towards one side."""
    angle = rng.uniform(0, 2 * np.pi)
    y, x = np.mgrid[-1:1:12j, -1:1:12j]
    depth = (x * np.cos(angle) + y * np.sin(angle) - rng.uniform(-0.5, 0.4)) * rng.uniform(1, 4)
    light = (255 * (1 - (depth + rng.normal(0, 0.1, x.shape)).clip(0, 1) * (1 - darkest))).astype(np.uint8)
    light = cv2.cvtColor(cv2.resize(light, rgb.shape[1::-1]), cv2.COLOR_GRAY2RGB)
    return cv2.multiply(rgb, light, scale=1 / 255)


def add_glints(rng: Generator, rgb: Pixels, most: int) -> None:
    """Specks and streaks, in rows and clusters as on a wet fold, some with the colour fringes of movement."""
    centre = rng.uniform(0, rgb.shape[1::-1])
    spread = rng.uniform(4, 45, 2)
    size, angle, has_fringes = log_uniform(rng, 0.7, 3.5), rng.uniform(0, 180), rng.random() < 0.25
    count = rng.integers(1, most)
    places = (8 * rng.normal(centre, spread, (count, 2))).astype(int).tolist()
    axes = (8 * size * rng.uniform(0.3, (2.5, 1), (count, 2))).astype(int).tolist()
    for (x, y), axis, turn in zip(places, axes, rng.normal(angle, 20, count), strict=True):
        if has_fringes:
            cv2.ellipse(rgb, (x + 10, y + 4), axis, turn, 0, 360, any_colour(rng), -1, cv2.LINE_AA, 3)
        cv2.ellipse(rgb, (x, y), axis, turn, 0, 360, (250, 245, 240), -1, cv2.LINE_AA, 3)


def plain_tissue(rng: Generator, size: Size) -> Pixels:
    """Flat or grainy colour with discs and bands, as drawn test pictures have."""
    rgb = filled(size, near(rng, (190, 90, 80), pick(rng, (0, 0, 12))))
    if rng.random() < 0.5:
        grain = smooth_noise(rng, size, int(rng.integers(12, 70)), 0, int(rng.integers(10, 40)))
        rgb = cv2.addWeighted(rgb, 1, grain, 1, -cv2.mean(grain)[0])
    for _ in range(rng.integers(4)):
        colour = pick(rng, ((240, 180, 150), (240, 180, 150), (180, 170, 40), (150, 20, 110), (0, 0, 0)))
        x, y = rng.integers(0, size).tolist()
        reach = int(min(size) * rng.uniform(0.04, 0.3))
        if rng.random() < 0.6:
            cv2.circle(rgb, (x, y), reach, near(rng, colour, 6), cv2.FILLED)
        else:
            corner = pick(rng, ((x + reach, y + reach), (0, 0), size))
            cv2.rectangle(rgb, (x if rng.random() < 0.4 else size[0] - corner[0], y), corner, colour, -1)
    return rgb


def recorded(rng: Generator, rgb: Pixels) -> Pixels:
    """Softened, sharpened, noisy or compressed."""
    if rng.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.4, 1.0))
    if rng.random() < 0.25:
        amount = rng.uniform(0.3, 1.5)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.blur(rgb, (3, 3)), -amount, 0)
    if rng.random() < 0.2:
        noise = np.frombuffer(rng.bytes(rgb.size), np.uint8).reshape(rgb.shape)
        strength = rng.uniform(0.01, 0.1)
        rgb = cv2.addWeighted(rgb, 1, noise, strength, -128 * strength)
    if rng.random() < 0.5:
        jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))])[1]
        rgb = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    return rgb
