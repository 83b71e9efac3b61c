"""A wide-angle camera with a lamp beside its lens, inside the generated colon."""

from typing import NamedTuple

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.phantoms.colon import Polyp, Surface, Wall
from mucosa.phantoms.textures import Floats, noise, vector

_HALF_ANGLE = np.radians(52)
_EXPOSURE = 0.46
_GRAIN_MARGIN = 64

# From the square root of the light, in 8 bits, to the value on the screen.
_UNIT_LIGHT = 200
_ROOT = np.arange(256) / _UNIT_LIGHT
_TONE = np.rint(285 * _ROOT / (1 + 0.6 * _ROOT**6) ** (1 / 6) - 12).clip(0, 255).astype(np.uint8)


class Pose(NamedTuple):
    z: float
    """How far along the tube."""
    right: float
    down: float
    """How far the tip is bent each way, in radians."""
    roll: float


class Endoscope:
    def __init__(self, shape: tuple[int, int], seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._wall = Wall(rng)
        self._polyp = Polyp(rng, self._wall)
        height, width = shape
        y, x = np.mgrid[:height, :width].astype(np.float32)
        x, y = (x - width / 2 + 0.5) / (height / 2), (y - height / 2 + 0.5) / (height / 2)
        off_centre = np.hypot(x, y) + 1e-6
        angle = off_centre * np.float32(_HALF_ANGLE)  # A fisheye lens.
        self._rays = np.dstack(
            [np.sin(angle) * x / off_centre, np.sin(angle) * y / off_centre, np.cos(angle)]
        )
        self._beam = 1 / (1 + 0.55 * off_centre**2) ** 1.5
        self._grain = 1.1 * np.dstack([noise(rng, (height + _GRAIN_MARGIN, width), 1.5) for _ in range(3)])

    def look(self, pose: Pose, number: int) -> tuple[Pixels, Pixels]:
        """The picture, and the mask of the polyp in it. Each `number` has sensor noise of its own."""
        bend = cv2.Rodrigues(vector(-pose.down, pose.right, 0))[0]
        rays = cv2.transform(self._rays, bend @ cv2.Rodrigues(vector(0, 0, pose.roll))[0])
        wall = self._wall.trace(pose.z, rays)
        # Automatic exposure, metered on the wall.
        beam = self._beam * np.float32(_EXPOSURE / np.mean(_brightness(wall, self._beam)[::4, ::4]))
        light = _lit(wall, beam)
        mask = self._add_polyp(light, wall, beam, pose.z, rays)
        grain = self._grain[number * 37 % _GRAIN_MARGIN :][: len(light)]
        return _develop(light, grain), mask

    def _add_polyp(self, light: Floats, wall: Surface, beam: Floats, z: float, rays: Floats) -> Pixels:
        mask = np.zeros(light.shape[:2], np.uint8)
        nearness = self._polyp.nearness(z, rays)
        left, top, width, height = cv2.boundingRect((nearness < 1.6).astype(np.uint8))
        if not width:
            return mask
        box = np.s_[top : top + height, left : left + width]
        polyp, inside = self._polyp.trace(z, np.ascontiguousarray(rays[box]))
        gap = (wall.distance[box] - polyp.distance) / self._polyp.radius
        cover = (inside * 40 + 0.5).clip(0, 1) * (gap * 14 + 0.5).clip(0, 1)
        shadow = ((1.6 - nearness[box]) / 0.6).clip(0, 1) ** 3 * (gap * 1.2 + 0.9).clip(0, 1)
        light[box] *= 1 - shadow[..., None] * vector(0.3, 0.42, 0.42)
        # Its foot takes the colour and slope of the wall that it grows from.
        colour = _mix(wall.colour[box], polyp.colour, (gap * 1.6 + 0.45).clip(0, 1))
        facing = polyp.facing + (wall.facing[box] - polyp.facing) * (0.6 - gap * 1.5).clip(0, 0.6)
        light[box] = _mix(light[box], _lit(polyp._replace(colour=colour, facing=facing), beam[box]), cover)
        mask[box] = cover > 0.5
        return mask


def _mix(under: Floats, over: Floats, cover: Floats) -> Floats:
    return under + (over - under) * cover[..., None]


def _brightness(surface: Surface, beam: Floats) -> np.ndarray:
    # Tissue scatters light beneath its surface, so even a grazing ray is not dark.
    return beam * (0.3 + 0.7 * np.maximum(surface.facing, 0)) / (0.35 + surface.distance * surface.distance)


def _lit(surface: Surface, beam: Floats) -> Floats:
    brightness = _brightness(surface, beam)
    # Light that has bounced off the wall is redder, and it is all that reaches the distance.
    bounced = 0.035 * np.sqrt(brightness)
    light = surface.colour * cv2.merge([brightness + bounced, brightness + 0.25 * bounced, brightness])
    glint = ((surface.facing + 0.03 * surface.ripple - 1.034) * 60).clip(0, 1) * brightness * 3
    return light + cv2.merge([glint] * 3)


def _develop(light: Floats, grain: Floats) -> Pixels:
    """Noise, lens blur, gamma and a soft shoulder in the highlights."""
    root = cv2.addWeighted(cv2.sqrt(light), _UNIT_LIGHT, grain, 1, 0, dtype=cv2.CV_8U)
    return cv2.LUT(cv2.GaussianBlur(root, (3, 3), 0.55), _TONE)
