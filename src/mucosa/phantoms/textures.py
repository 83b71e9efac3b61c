"""Seeded patterns that wrap around at their edges."""

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def noise(rng: np.random.Generator, shape: tuple[int, int], grain: float | tuple[float, float]) -> Floats:
    """Smooth noise of unit variance, with features about `grain` pixels long (down, across)."""
    down, across = np.broadcast_to(grain, 2)
    # Drawn no finer than its grain needs, then enlarged.
    steps = [max(1, int(length / 4)) for length in (down, across)]
    rows, columns = (-(-side // step) for side, step in zip(shape, steps, strict=True))
    coarse = rng.standard_normal((rows, columns), np.float32)
    sigma_y, sigma_x = down / steps[0] / 2, across / steps[1] / 2
    margin = int(4 * max(sigma_x, sigma_y)) + 2
    coarse = cv2.GaussianBlur(np.pad(coarse, margin, "wrap"), (0, 0), sigma_x, sigmaY=sigma_y)
    scale_y, scale_x = rows / shape[0], columns / shape[1]
    to_coarse = np.array([[scale_x, 0, margin], [0, scale_y, margin]])
    smooth = cv2.warpAffine(coarse, to_coarse, shape[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return (smooth - smooth.mean()) / smooth.std()


def vessels(
    rng: np.random.Generator, shape: tuple[int, int], trees: int, length: float, width: int
) -> Floats:
    """Winding, branching lines, from 0 (none) to 1, that get finer at each fork."""
    canvas = np.zeros(shape, np.uint8)
    starts = rng.uniform(0, shape[::-1], (trees, 2))
    branches = [(start, rng.uniform(0, 2 * np.pi), length, width) for start in starts]
    while branches:
        start, heading, reach, thickness = branches.pop()
        headings = heading + np.cumsum(rng.normal(0, 0.22, 24)) + rng.normal(0, 0.3, 24)
        points = start + np.cumsum(np.stack([np.cos(headings), np.sin(headings)], 1) * reach / 24, 0)
        copies = [np.round(np.add(points, (x, 0)) * 16).astype(np.int32) for x in (-shape[1], 0, shape[1])]
        cv2.polylines(canvas, copies, False, 130 + 125 * thickness // width, thickness, cv2.LINE_AA, 4)
        if thickness > 1:
            for fork in (*rng.integers(5, 20, 2), 23):
                turn = rng.choice([-1, 1]) * rng.uniform(0.3, 1.0)
                branches.append((points[fork], headings[fork] + turn, reach * 0.6, thickness - 1))
    return np.divide(canvas, 255, dtype=np.float32)


def sample(texture: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> Floats:
    return cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def vector(*components: float) -> Floats:
    return np.array(components, np.float32)


def dot(first: Floats, second: Floats) -> Floats:
    """The dot product at each pixel of two H x W x 3 arrays."""
    return cv2.transform(first * second, np.ones((1, 3), np.float32))
