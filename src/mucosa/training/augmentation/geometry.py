"""Augmentations that move pixels, and so change the target too."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mucosa.core.frame import Pixels
from mucosa.core.view import Box
from mucosa.training.recipe import Augmentation

Example = tuple[Pixels, Pixels]
"""An H x W x 3 picture and its C x H x W target."""

_NARROWEST_STRIP = 0.33
_UNLIT = 24
_LARGEST_COVERED = 0.2
"""As a share of the picture: past it, too little tissue is left to cover a lesion with."""


def warp(example: Example, size: int, settings: Augmentation, rng: Generator) -> Example:
    """A window of `size` pixels, flipped, turned, zoomed and shifted at random. Padding is not counted."""
    picture, target = example
    height, width = picture.shape[:2]
    low, high = np.log(settings.zoom)
    angle = rng.uniform(-settings.rotation, settings.rotation)
    turn = cv2.getRotationMatrix2D((0, 0), angle, np.exp(rng.uniform(low, high)))[:, :2]
    if settings.flips:
        turn = turn * rng.choice([-1, 1], 2)
    if low < high:
        turn = turn * np.exp(rng.uniform(-0.1, 0.1, 2))
    centre = (np.array([width, height]) - 1) / 2 + rng.uniform(-1, 1, 2) * settings.shift * (width, height)
    if settings.follow_lesions and (box := lesion_box(target)).width:
        offset = turn @ ((box.x + box.width / 2, box.y + box.height / 2) - centre)
        reach = rng.uniform(0.2, 0.48) * size
        centre += np.linalg.solve(turn, offset - offset.clip(-reach, reach))
    matrix = np.column_stack([turn, (size - 1) / 2 - turn @ centre])
    # Mirrored padding wastes no pixels; black padding looks like the edge of a real view.
    border = cv2.BORDER_REFLECT_101 if settings.shift and rng.random() < 0.6 else cv2.BORDER_CONSTANT

    def moved(pixels: Pixels) -> Pixels:
        return cv2.warpAffine(pixels, matrix, (size, size), flags=cv2.INTER_LINEAR, borderMode=border)

    return moved(picture), np.stack([moved(plane) for plane in target])


def lesion_box(target: Pixels) -> Box:
    return Box(*cv2.boundingRect((target[1:].max(axis=0) > 127).view(np.uint8)))


def lesion_free_part(example: Example, rng: Generator) -> Example | None:
    """A strip beside the lesions, mirrored out to full size so that its scale gives nothing away."""
    picture, target = example
    size = len(picture)
    x, y, width, height = lesion_box(target)
    gap = size // 20
    right, bottom = x + width + gap, y + height + gap
    strips = [
        Box(0, 0, x - gap, size),
        Box(0, 0, size, y - gap),
        Box(right, 0, size - right, size),
        Box(0, bottom, size, size - bottom),
    ]
    wide = [strip for strip in strips if min(strip.width, strip.height) >= _NARROWEST_STRIP * size]
    if not wide:
        return None
    strip = wide[rng.integers(len(wide))]
    margins = (strip.y, size - strip.y - strip.height, strip.x, size - strip.x - strip.width)

    def mirrored(pixels: Pixels) -> Pixels:
        return cv2.copyMakeBorder(pixels[strip.slices], *margins, cv2.BORDER_REFLECT_101)

    return mirrored(picture), np.stack([mirrored(plane) for plane in target])


def without_lesions(example: Example, rng: Generator) -> Example | None:
    """The whole picture with its lesions covered, so that a network need not pick the likeliest spot."""
    lesions = example[1][1:].max(axis=0) > 32
    return _cover(example, lesions, rng) if lesions.mean() < _LARGEST_COVERED else None


def with_decoy(example: Example, rng: Generator) -> Example:
    """Cover a spot of healthy tissue, or the seam would tell a network that there is no lesion."""
    size = len(example[0])
    shape = (rng.uniform(0.15, 0.85, 2) * size).tolist(), (rng.uniform(0.05, 0.3, 2) * size).tolist(), 0
    spot = cv2.ellipse(np.zeros((size, size), np.uint8), shape, 1, -1).view(bool)
    touches_lesion = example[1][1:, _grown(spot) > 0].any()
    return (not touches_lesion and _cover(example, spot, rng)) or example


def _cover(example: Example, spot: NDArray[np.bool_], rng: Generator) -> Example | None:
    """Blend other tissue of the same picture over `spot`, lit as its surroundings are."""
    picture, target = example
    opacity = _grown(spot)
    hole, lit = opacity > 0, picture[..., 0] > _UNLIT
    healthy = (target[0] > 250) & lit
    healthy[0] = healthy[:, 0] = False  # A patch must not wrap around the picture's edge.
    for _ in range(16):
        move = tuple(rng.integers(len(picture), size=2))
        if np.roll(healthy, move, (0, 1))[hole & lit].all():
            break
    else:
        return None
    patch = np.roll(picture, move, (0, 1)).astype(np.float32)
    around = ((opacity < 1) & lit & np.roll(lit, move, (0, 1))).astype(np.float32)[..., None]
    patch *= (_broad_blur(picture * around) + 1e-3) / (_broad_blur(patch * around) + 1e-3)
    covered = picture + (opacity * lit)[..., None] * (patch.clip(0, 255) - picture)
    return covered.astype(np.uint8), target * ~hole


def _grown(spot: NDArray[np.bool_]) -> NDArray[np.float32]:
    """1 on the spot and its rim, fading to 0 beyond."""
    distance = cv2.distanceTransform((~spot).view(np.uint8), cv2.DIST_L2, 3)
    return np.clip(1.6 - distance / (0.03 * len(spot)), 0, 1)


def _broad_blur(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    small = cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (25, 25), 2), pixels.shape[1::-1])


def paste_lesion(host: Example, donor: Example, rng: Generator) -> Example:
    """Blend the donor's lesion into lit tissue anywhere in the view, small and in the host's colours."""
    picture, target = host[0].copy(), host[1].copy()
    box = lesion_box(donor[1])
    margin = max(box.width, box.height) // 5 + 2
    cut = Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    if min(cut.x, cut.y) < 0 or max(cut.x + cut.width, cut.y + cut.height) > len(donor[0]):
        return host
    scale = min(1.0, rng.uniform(0.1, 0.33) * len(picture) / max(cut.width, cut.height))
    size = (max(4, round(cut.width * scale)), max(4, round(cut.height * scale)))
    spot = Box(int(rng.integers(len(picture) - size[0])), int(rng.integers(len(picture) - size[1])), *size)
    under = picture[spot.slices].astype(np.float32)
    if np.percentile(under[..., 0], 10) < 50 or target[0][spot.slices].min() < 128:
        return host
    patch = cv2.resize(donor[0][cut.slices], size, interpolation=cv2.INTER_AREA).astype(np.float32)
    planes = np.stack(
        [cv2.resize(plane[cut.slices], size, interpolation=cv2.INTER_AREA) for plane in donor[1]]
    )
    lesion = planes[1:].max(axis=0) > 127
    if lesion.all() or not lesion.any():
        return host
    patch *= (under.mean(axis=(0, 1)) + 1) / (patch[~lesion].mean(axis=0) + 1)
    distance = cv2.distanceTransform((~lesion).view(np.uint8), cv2.DIST_L2, 3)
    opacity = np.clip(1.2 - 1.2 * distance / max(1.0, margin * scale), 0, 1)[..., None]
    picture[spot.slices] = np.clip(under + opacity * (patch - under), 0, 255)
    target[:, *spot.slices] = planes
    return picture, target
