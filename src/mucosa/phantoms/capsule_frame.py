"""One generated capsule frame, with its true mask: villous mucosa, a dark lumen, debris and bubbles."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE, IGNORE

Plane = NDArray[np.float32]
Area = NDArray[np.bool_]

_VIEW_RADIUS = 0.545  # Of the frame's side: the circle is clipped by all four edges, as a PillCam's is.
# Pictures are painted as 3 x H x W planes, on which NumPy is several times faster.
_MUCOSA = np.array([[196, 122, 62], [198, 118, 84], [178, 104, 60]], np.float32)[..., None, None]
_LUMEN = np.array([13, 9, 4], np.float32)[:, None, None]
_BILE = np.array([92, 80, 24], np.float32)[:, None, None]
_CRUMBS = np.array([188, 170, 92], np.float32)[:, None, None]


def capsule_frame(
    rng: np.random.Generator, dark: float, floats: float, size: int = 320
) -> tuple[Pixels, Pixels]:
    """A frame in which about these shares of the view are dark and covered, and its exact mask."""
    y, x = (np.indices((size, size), np.float32) + 0.5) / size - 0.5
    view = np.hypot(x, y) < _VIEW_RADIUS
    centre = rng.uniform(-0.3, 0.3, 2).astype(np.float32)
    nearness = np.hypot(x - centre[0], y - centre[1]) + 0.035 * _noise(rng, size, 5)
    lumen = _lowest(nearness, view, dark)
    drift = nearness + 0.22 * _noise(rng, size, 4) + 0.03 * _noise(rng, size, 22)
    covered = _lowest(drift, view & ~lumen, floats / max(1 - dark, 1e-6))

    picture = _blend(_mucosa(rng, nearness), _LUMEN, lumen, size / 45)
    picture = _blend(picture, _debris(rng, size), covered, size / 130)
    rgb = cv2.merge([cv2.convertScaleAbs(plane) for plane in picture * (1 - 1.1 * (x * x + y * y))])
    if rng.random() < 0.6:
        _add_bubbles(rng, rgb, covered)
    rgb = cv2.GaussianBlur(rgb, (0, 0), size / 520)
    rgb = cv2.copyTo(rgb, view.view(np.uint8))

    mask = np.where(view, np.uint8(0), np.uint8(IGNORE))
    mask[lumen], mask[covered] = CAPSULE.index("dark"), CAPSULE.index("floats")
    return rgb, mask


def _noise(rng: np.random.Generator, size: int, cells: int) -> Plane:
    """Smooth noise with about `cells` bumps across."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def _lowest(field: Plane, within: Area, share: float) -> Area:
    if share <= 0 or not within.any():
        return np.zeros_like(within)
    return within & (field <= np.quantile(field[within], min(share, 1)))


def _blend(under: Plane, over: Plane, area: Area, softness: float) -> Plane:
    side = 2 * round(softness * 1.5) + 1
    weight = cv2.blur(cv2.blur(area.astype(np.float32), (side, side)), (side, side))
    return under + (over - under) * weight


def _mucosa(rng: np.random.Generator, nearness: Plane) -> Plane:
    size = len(nearness)
    villi = _noise(rng, size, int(rng.integers(95, 135)))
    # Circular folds: each brightens towards its crest, and the villi fray its edge.
    fold = (nearness * rng.uniform(3, 6) + 0.16 * _noise(rng, size, 4) + 0.018 * villi) % 1
    relief = 0.74 + 0.26 * np.sqrt(np.minimum(1 - fold, 12 * fold))
    light = relief * (0.86 + 0.32 * np.minimum(nearness, 0.6)) * (1 + 0.04 * _noise(rng, size, 9))
    picture = (light + 0.035 * villi) * _MUCOSA[rng.integers(len(_MUCOSA))]
    picture[1:] *= 1 + 0.035 * _noise(rng, size, 14)
    return picture


def _debris(rng: np.random.Generator, size: int) -> Plane:
    lumps = _noise(rng, size, 12) + 0.7 * _noise(rng, size, 34) + 0.35 * _noise(rng, size, 90)
    crumbs = np.clip(lumps * 0.7 - 0.1, 0, 1)
    fluid = (1 + 0.13 * _noise(rng, size, 7)) * _BILE
    return fluid + (_CRUMBS - fluid) * crumbs


def _add_bubbles(rng: np.random.Generator, rgb: Pixels, covered: Area) -> None:
    """Pack the covered area with foam, largest bubbles first."""
    size = len(rgb)
    room = cv2.distanceTransform(covered.astype(np.uint8), cv2.DIST_L2, 3)
    rows, columns = np.nonzero(room > size / 100)
    placed = np.empty((0, 3))
    for order, pick in enumerate(rng.permutation(len(rows))[: len(rows) * 2000 // size**2]):
        x, y = int(columns[pick]), int(rows[pick])
        gap = (np.hypot(placed[:, 0] - x, placed[:, 1] - y) - placed[:, 2]).min(initial=room[y, x])
        radius = int(min(gap, size * (0.028 + 0.3 / (order + 4))))
        if radius >= size / 110:
            placed = np.vstack([placed, (x, y, radius)])
            _draw_bubble(rgb, x, y, radius, rng.uniform(0.8, 1.1))


def _draw_bubble(rgb: Pixels, x: int, y: int, radius: int, brightness: float) -> None:
    rings = ((1.0, (176, 164, 112)), (0.86, (70, 52, 20)), (0.72, (122, 84, 38)), (0.5, (104, 66, 30)))
    for share, colour in rings:
        shade = [brightness * level for level in colour]
        cv2.circle(rgb, (x * 16, y * 16), round(radius * share * 16), shade, -1, cv2.LINE_AA, shift=4)
    glint = round(radius * 0.55)
    for angle in (20, 110, 200, 290):  # The capsule's four lights.
        cv2.ellipse(rgb, (x, y), (glint, glint), angle, 0, 22, (236, 230, 200), 1 + radius // 18, cv2.LINE_AA)
