"""A length of colon with one polyp, and what a camera on its axis sees. Lengths are in radii of the tube."""

from typing import NamedTuple

import cv2
import numpy as np

from mucosa.phantoms.textures import Floats, dot, noise, sample, vector, vessels

POLYP_Z = 3.0
POLYP_ANGLE = 0.9
_LENGTH = 12.0
_GRID = (1024, 768)  # Along the tube, and around it.
_SKIN = (1536, 1024)
_SKIN_PER_RADIUS = 170
_SIGHT_LINES = 560
_WIDEST_SIGHT = 2.0
_COARSER = 2
_TURN = 2 * np.pi

_MUCOSA = vector(0.85, 0.37, 0.228)
_ADENOMA = vector(0.60, 0.155, 0.115)
_BLOOD = vector(0.22, 0.95, 0.85)  # How strongly it absorbs red, green and blue.


class Surface(NamedTuple):
    """What each ray meets."""

    distance: Floats
    facing: Floats
    """The cosine between the ray and the surface's normal."""
    colour: Floats
    ripple: Floats
    """Fine unevenness, which breaks up the glints."""


class Wall:
    """A tube whose radius varies along and around it, with crescent folds and vessels."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._z = np.linspace(0, _LENGTH, _GRID[0], endpoint=False, dtype=np.float32)[:, None]
        self._angle = np.linspace(0, _TURN, _GRID[1], endpoint=False, dtype=np.float32)[None]
        self._radius = self._carve(rng).astype(np.float32)
        self._shape = np.dstack([self._normals(), self._radius])
        self._profiles = np.ascontiguousarray(self._radius[::2, ::_COARSER].T)
        self._skin = _wall_skin(rng)

    def point(self, z: float, angle: float, lift: float) -> Floats:
        """The position `lift` above the wall."""
        radius = self._radius[round(z / _LENGTH * _GRID[0]), round(angle / _TURN * _GRID[1])] - lift
        return vector(radius * np.cos(angle), radius * np.sin(angle), z)

    def trace(self, camera_z: float, rays: Floats) -> Surface:
        x, y, forward = cv2.split(rays)
        sideways, angle = cv2.cartToPolar(x, y)
        turns = angle * np.float32(1 / _TURN)
        off_axis = cv2.phase(forward, sideways) * np.float32(_SIGHT_LINES / _WIDEST_SIGHT)
        hits = self._first_hits(camera_z)
        rows = sample(hits, off_axis.clip(0, _SIGHT_LINES - 1), turns * len(hits))
        shape = sample(self._shape, turns * _GRID[1], rows)
        z, radius = rows * np.float32(_LENGTH / _GRID[0]), shape[..., 3]
        # Climbing a fold counts as distance too, or its steep face would stretch the pattern.
        skin = sample(self._skin, turns * _SKIN[1], (z - 0.7 * radius) * _SKIN_PER_RADIUS)
        facing = dot(cv2.cvtColor(shape, cv2.COLOR_RGBA2RGB), rays)
        distance = cv2.magnitude(z - np.float32(camera_z), radius)
        return Surface(distance, facing, cv2.cvtColor(skin, cv2.COLOR_RGBA2RGB), skin[..., 3])

    def _first_hits(self, camera_z: float) -> Floats:
        """For each angle around the axis and each angle off it, the row where that sight line meets the wall.

        Going down the tube, a point is seen only if it lies nearer the axis than all before it.
        """
        ahead = np.tile(self._z[::2, 0] - np.float32(camera_z), (len(self._profiles), 1))
        horizon = np.minimum.accumulate(cv2.phase(ahead, self._profiles), axis=1)[:, ::-1]
        rows = np.arange(0.0, _GRID[0], 2)[::-1].copy()
        sight_lines = np.arange(_SIGHT_LINES) * (_WIDEST_SIGHT / _SIGHT_LINES)
        return np.array([np.interp(sight_lines, line, rows) for line in horizon], np.float32)

    def _carve(self, rng: np.random.Generator) -> np.ndarray:
        z, angle = self._z, self._angle
        bend = 0.3 * np.sin(0.55 * (z - POLYP_Z)) * np.cos(angle - POLYP_ANGLE - 2)
        radius = 1.1 + bend + 0.07 * np.cos(3 * angle + 0.3 * z) + 0.01 * noise(rng, _GRID, (60, 110))
        for place in (-2.3, -1.25, 0.65, 1.3, 2.0, 2.7, 3.5, 4.4, 5.4, 6.6):
            for side in range(3):
                middle = _TURN * side / 3 + 0.35 * place + rng.normal(0, 0.25)
                crescent = np.exp(1.5 * (np.cos(angle - middle) - 1))
                crest = POLYP_Z + place + rng.normal(0, 0.12) + 0.1 * np.sin(angle - rng.uniform(0, _TURN))
                across = (z - crest.astype(np.float32)) / np.float32(rng.uniform(0.05, 0.07))
                radius -= (rng.uniform(0.2, 0.3) * crescent).astype(np.float32) / (1 + across * across)
        return np.maximum(radius + 0.0012 * noise(rng, _GRID, (5, 70)), 0.2)

    def _normals(self) -> np.ndarray:
        """Unit vectors that point out through the wall."""
        radius, cos, sin = self._radius, np.cos(self._angle), np.sin(self._angle)
        along = np.gradient(radius, _LENGTH / _GRID[0], axis=0)
        around = (np.roll(radius, -1, 1) - np.roll(radius, 1, 1)) * (_GRID[1] / _TURN / 2) / radius
        normals = np.dstack([cos + around * sin, sin - around * cos, -along])
        return normals / np.sqrt(dot(normals, normals))[..., None]


def _wall_skin(rng: np.random.Generator) -> Floats:
    """Colour and ripple."""
    deep = cv2.GaussianBlur(vessels(rng, _SKIN, 30, 380, 3), (0, 0), 2.2)
    fine = cv2.GaussianBlur(vessels(rng, _SKIN, 170, 170, 2), (0, 0), 0.8)
    patches = (0.6 + 0.1 * noise(rng, _SKIN, 60)).clip(0.1, 1.3)
    blood = (
        patches * (0.36 * deep + 0.3 * fine) + 0.025 * noise(rng, _SKIN, 70) + 0.012 * noise(rng, _SKIN, 7)
    )
    colour = _MUCOSA * np.exp(-blood[..., None] * _BLOOD)
    colour[..., 2] *= 1 + 0.06 * noise(rng, _SKIN, 150)  # A film of bile yellows some parts.
    return np.dstack([colour, noise(rng, _SKIN, (2, 3)) * 0.7 + noise(rng, _SKIN, 26) * 0.7])


class Polyp:
    """A lobed ball, partly sunk into the wall, redder than it and pitted."""

    radius = 0.3
    _MAP = (384, 384)

    def __init__(self, rng: np.random.Generator, wall: Wall) -> None:
        self.centre = wall.point(POLYP_Z, POLYP_ANGLE, lift=0.3 * self.radius)
        lobes = _lobes(rng, self._MAP[0])
        self._relief = 0.88 + 0.055 * noise(rng, self._MAP, 130) + 0.19 * lobes
        pits = np.tanh(1.5 * noise(rng, self._MAP, 4))
        blood = 0.13 * pits + 0.1 * noise(rng, self._MAP, 30) + 0.4 * (0.6 - lobes)
        colour = _ADENOMA * np.exp(-blood[..., None] * _BLOOD) * (0.72 + 0.42 * lobes[..., None])
        self._skin = np.dstack([colour, noise(rng, self._MAP, 7) + 2 * lobes - 0.7])

    def nearness(self, camera_z: float, rays: Floats) -> Floats:
        """How closely each ray passes its centre, in its own radii."""
        centre = self.centre - vector(0, 0, camera_z)
        closest = np.maximum(cv2.transform(rays, centre[None]), 0)
        return np.sqrt(np.maximum(centre @ centre - closest * closest, 0)) / self.radius

    def trace(self, camera_z: float, rays: Floats) -> tuple[Surface, Floats]:
        """Its surface, and how far inside its outline each ray passes (negative: a miss)."""
        centre = self.centre - vector(0, 0, camera_z)
        closest = cv2.transform(rays, centre[None])
        miss = self.nearness(camera_z, rays)
        size = np.ones_like(miss)
        for _ in range(2):  # Where the ray lands decides the relief there, which moves where it lands.
            facing = np.sqrt(np.maximum(1 - (miss / size) ** 2, 0))
            distance = closest - facing * size * self.radius
            x, y, z = cv2.split((rays * distance[..., None] - centre) / self.radius)
            # A stereographic map, centred on the side that the camera sees.
            scale = self._MAP[0] / 3 / np.maximum(np.sqrt(x * x + y * y + z * z) - z, 0.3)
            size = sample(self._relief, x * scale, y * scale)
        skin = sample(self._skin, x * scale, y * scale)
        return Surface(distance, facing, skin[..., :3], skin[..., 3]), size - miss


def _lobes(rng: np.random.Generator, side: int) -> Floats:
    """Domes of height 1 with creases between them, on a jittered grid that wraps around."""
    cells = 4
    centres = (np.mgrid[:cells, :cells].reshape(2, -1).T + rng.uniform(0.1, 0.9, (cells**2, 2))) / cells
    down, across = (((np.arange(side) / side - centres[:, [axis]] + 0.5) % 1 - 0.5) ** 2 for axis in (0, 1))
    nearest = (down[:, :, None] + across[:, None]).min(axis=0) * cells**2
    return np.exp(-2.2 * nearest).astype(np.float32)
