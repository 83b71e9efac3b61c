"""Generated frames for what the real ones hardly show: turbid fluid, loose and white debris, darkness."""

from dataclasses import dataclass

import cv2
import numpy as np
from frames import SIZE, Labelled
from numpy.random import Generator

from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE

CLEAN, DARK, FLOATS = range(3)
FLUIDS = np.array(
    [(100, 92, 38), (112, 88, 38), (135, 100, 40), (140, 125, 45), (80, 68, 30), (125, 100, 60)]
)
SOLIDS = np.array([(165, 145, 65), (135, 120, 60), (190, 160, 95), (200, 185, 145), (205, 200, 185)])
WHITES = np.array([(235, 232, 220), (225, 215, 185), (215, 218, 215)])
_DARK_BELOW = 48
"""The red level under which nothing can be made out."""
_MARGIN = np.ones((9, 9), np.uint8)
"""Classes run on a little into the black corners, so that the rim is not learned as dark."""
_Y, _X = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j].astype(np.float32)
_LAMP = (1.12 - 0.38 * (_X**2 + _Y**2))[..., None]


@dataclass
class Scene:
    rgb: np.ndarray
    mask: Pixels

    def cover(self, colour: np.ndarray, opacity: np.ndarray) -> None:
        self.rgb += (colour - self.rgb) * opacity[..., None]


def compose(base: Labelled, donor: Labelled, rng: Generator) -> Labelled:
    """A fairly clean frame, soiled at random, with its mask. `donor` lends real debris or bubbles."""
    outside = base[1] == IGNORE
    beside = cv2.dilate(np.where(outside, CLEAN, base[1]), _MARGIN)
    scene = Scene(base[0].astype(np.float32), np.where(outside, beside, base[1]))
    # Otherwise each blur would draw the black corners into the view.
    scene.rgb[outside] = (_blur(scene.rgb, 8) / (_blur(np.float32(~outside), 8)[..., None] + 0.01))[outside]
    if rng.random() < 0.45:
        _stain(scene, rng)
    if rng.random() < 0.1:
        _swell(scene, rng)
    if rng.random() < 0.25:
        _shade(scene, rng)
    spread = _slope(rng) + 0.6 * _noise(rng, 4)
    if rng.random() < 0.5:
        _cloud(scene, spread, rng)
    if rng.random() < 0.35:
        _paste(scene, donor, spread, rng)
    if rng.random() < 0.4:
        _scatter(scene, spread, rng)
    if rng.random() < 0.17:
        _drop_lumps(scene, rng)
    if rng.random() < 0.02:
        scene.rgb *= rng.uniform(0, 0.12)
        scene.mask[:] = DARK
    scene.rgb += rng.standard_normal((SIZE, SIZE, 1), np.float32) * rng.uniform(0, 2)
    scene.rgb[outside] = 0
    scene.mask[cv2.erode(outside.view(np.uint8), _MARGIN) > 0] = IGNORE
    return scene.rgb.clip(0, 255).astype(np.uint8), scene.mask


def _stain(scene: Scene, rng: Generator) -> None:
    """Inflamed, pale or bile-tinted mucosa keeps its texture, and stays clean."""
    gain = np.array([(1.08, 0.86, 0.88), (1.05, 0.9, 0.95), (1.0, 1.2, 1.5), (0.98, 1.04, 0.75)], np.float32)
    for index in rng.choice(len(gain), 2, replace=False):
        patch = _ramp(_noise(rng, 5) + 0.25 * _noise(rng, 20) - rng.uniform(0, 1), rng.uniform(0.4, 1.5))
        scene.cover(scene.rgb * gain[index], patch)


def _swell(scene: Scene, rng: Generator) -> None:
    """Swollen villi: a mosaic with pale rims, which looks like foam but is mucosa."""
    seeds = (rng.random((SIZE, SIZE)) > rng.uniform(0.002, 0.008)).astype(np.uint8)
    distance, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    rims = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    rim = _blur(rims.astype(np.float32), 0.9) * rng.uniform(0.2, 0.8) * _ramp(_noise(rng, 16) + 0.5, 2)
    red = np.array([1.15, rng.uniform(0.85, 1), rng.uniform(0.9, 1.2)], np.float32)
    villi = scene.rgb * red * (1.05 - 0.012 * distance)[..., None] + rim[..., None] * np.float32([45, 65, 50])
    scene.cover(villi, _ramp(_top(_slope(rng), rng.uniform(0.3, 0.9)), 0.6))


def _shade(scene: Scene, rng: Generator) -> None:
    """An unlit lumen."""
    depth = _slope(rng) + 0.3 * _noise(rng, 5) + 0.05 * _noise(rng, 40)
    shadow = _ramp(_top(depth, rng.uniform(0.05, 0.5)), rng.uniform(0.1, 1.2))
    gain = rng.uniform(0.08, 0.3) * np.array([1, rng.uniform(1, 1.4), rng.uniform(0.6, 1)], np.float32)
    scene.cover(_blur(scene.rgb, 5) * gain, shadow)
    scene.mask[(shadow > 0.4) & (_blur(scene.rgb[..., 0], 3) < _DARK_BELOW + 10)] = DARK


def _cloud(scene: Scene, spread: np.ndarray, rng: Generator) -> None:
    """Turbid fluid: thickest where the wall is far away, and so dim."""
    brightness = _blur(scene.rgb[..., 0], 2.5)
    depth = spread - (brightness - 130) / 45 * rng.uniform(0.2, 1.2)
    thickness = _ramp(_top(depth, rng.uniform(0.1, 0.8)), rng.uniform(0.5, 2.5))
    light = (_blur(brightness, 12) / 130) ** 0.5 * (1 + 0.07 * _noise(rng, 6))
    light += rng.uniform(0, 0.06) * _fractal(rng, 16)
    scene.cover(_blur(scene.rgb, 4), np.minimum(1, 1.5 * thickness))
    scene.cover(_colour(FLUIDS, rng) * light[..., None] * _LAMP, thickness * rng.uniform(0.55, 1))
    flecks = _ramp(_fractal(rng, 45) - rng.uniform(1.7, 3.2), 1.2) * thickness
    scene.cover(_colour(SOLIDS[:3], rng) * _LAMP, flecks * rng.uniform(0.3, 0.9))
    hidden = thickness > 0.5
    scene.mask[hidden] = np.where(_blur(scene.rgb[..., 0], 3) < _DARK_BELOW, DARK, FLOATS)[hidden]


def _paste(scene: Scene, donor: Labelled, spread: np.ndarray, rng: Generator) -> None:
    """Real debris or bubbles, turned and often bleached."""
    turn = cv2.getRotationMatrix2D((SIZE / 2, SIZE / 2), rng.uniform(0, 360), rng.uniform(0.9, 1.5))
    rgb = cv2.warpAffine(donor[0], turn, (SIZE, SIZE), flags=cv2.INTER_CUBIC).astype(np.float32)
    floats = cv2.warpAffine((donor[1] == FLOATS).astype(np.float32), turn, (SIZE, SIZE))
    if rng.random() < 0.6:
        tint = _colour(SOLIDS, rng)
        rgb += (rgb[..., 1:2] * tint / tint[1] * rng.uniform(0.9, 1.4) - rgb) * rng.uniform(0.4, 1)
    reach = _top(spread + _blur(rgb[..., 1], 1.5) / 40, rng.uniform(0.2, 0.9))
    opacity = _ramp(_blur(floats, 5) - 0.65, 0.6) * _ramp(reach, 0.5)
    scene.cover(rgb, opacity)
    scene.mask[_blur(opacity, 2) > 0.4] = FLOATS


def _scatter(scene: Scene, spread: np.ndarray, rng: Generator) -> None:
    """Flakes, strands and lumps. Mucosa between close flakes cannot be read, so it counts with them."""
    grain = _fractal(rng, int(rng.integers(5, 26)), stretch=rng.choice([1, 1, 1, 2, 4]))
    height = _top(grain + spread * rng.uniform(0.3, 1.6), rng.uniform(0.03, 0.4))
    opacity = _ramp(height, rng.uniform(0.2, 1.4)) * rng.uniform(0.65, 1)
    relief = 0.8 + 0.13 * height.clip(-1, 2) + rng.uniform(0.02, 0.12) * _fractal(rng, 18)
    colour = _colour(SOLIDS if rng.random() < 0.85 else WHITES, rng)
    scene.cover(colour * relief[..., None] * _LAMP, _blur(opacity, rng.uniform(0.4, 1.5)))
    scene.mask[_blur(opacity, 4) > 0.24] = FLOATS


def _drop_lumps(scene: Scene, rng: Generator) -> None:
    """Smooth, bright pieces close to the lens. The capsule's exposure control dims all else."""
    shape = _fractal(rng, int(rng.integers(3, 9)), stretch=rng.choice([1, 1, 2, 3]))
    height = _top(_blur(shape, rng.uniform(1, 7)) + 0.5 * _slope(rng), rng.uniform(0.03, 0.3))
    opacity = _blur((height > 0).astype(np.float32), rng.uniform(0.7, 3))
    colour = _colour(SOLIDS, rng) if rng.random() < 0.6 else _colour(WHITES, rng)
    relief = 0.82 + 0.2 * _blur(opacity, 8) + rng.uniform(0, 0.06) * _fractal(rng, 12)
    scene.rgb *= rng.uniform(0.6, 1)
    scene.mask[(scene.mask == CLEAN) & (_blur(scene.rgb[..., 0], 3) < _DARK_BELOW - 8)] = DARK
    scene.cover(colour * relief[..., None], opacity)
    scene.mask[opacity > 0.3] = FLOATS


def _colour(palette: np.ndarray, rng: Generator) -> np.ndarray:
    first, second = rng.choice(palette, 2)
    return ((first + (second - first) * rng.uniform(0, 0.5)) * rng.uniform(0.85, 1.15)).astype(np.float32)


def _noise(rng: Generator, cells: int) -> np.ndarray:
    return cv2.resize(
        rng.standard_normal((cells, cells), np.float32), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC
    )


def _fractal(rng: Generator, cells: int, stretch: float = 1) -> np.ndarray:
    """Noise at several scales, drawn out in one direction, and warped so that no grid shows."""
    field = sum(_noise(rng, cells * 2**octave) * 0.55**octave for octave in range(3))
    angle = rng.uniform(0, np.pi)
    along, across = _X * np.cos(angle) + _Y * np.sin(angle), _Y * np.cos(angle) - _X * np.sin(angle)
    x, y = ((axis + 1 + 0.06 * _noise(rng, 6)) * SIZE / 2 for axis in (along / stretch, across))
    return cv2.remap(
        field, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )


def _slope(rng: Generator) -> np.ndarray:
    """A field that falls away from a random point."""
    x, y = rng.uniform(-0.9, 0.9, 2).tolist()
    return -2.2 * np.hypot(_X - x, _Y - y)


def _top(field: np.ndarray, share: float) -> np.ndarray:
    """`field`, shifted so that `share` of it is positive."""
    return field - float(np.quantile(field[16:-16:4, 16:-16:4], 1 - share))


def _ramp(field: np.ndarray, width: float) -> np.ndarray:
    return (field / width + 0.5).clip(0, 1)


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), sigma)
