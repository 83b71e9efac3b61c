"""Reading a mask file of any kind into the few values that its author meant."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, Colour
from mucosa.data.formats.item import MaskValue, Truth, blaming
from mucosa.media.stills import read_pages

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
LARGEST_INDEX = 63
"""Grey values up to this are class indices. Brighter ones are shades, chosen to be seen."""
TOLERANCE = 40
"""How far compression may move a colour, in any channel."""
_MOST_PLATEAUS = 12
_NOT_A_MASK = "not a mask: it has shades, like a photograph or a probability map"


def read_mask_file(path: Path) -> Truth:
    first, *others = read_mask_pages(path)
    if others:
        raise InputError(path, f"has {len(others) + 1} pages; save one mask of class indices")
    return first


def read_mask_pages(path: Path) -> list[Truth]:
    with blaming(path):
        return list(map(_read_page, read_pages(path)))


def _read_page(image: Image.Image) -> Truth:
    is_lossy = image.format in ("JPEG", "MPO")
    if image.mode == "P" and _holds_indices(image):
        return _indexed(image)
    if image.mode[0] in "IF" and not _is_stretched(np.asarray(image)):
        return _wide(np.asarray(image))
    pixels = _grey_or_colour(image, is_lossy)
    colours = Image.fromarray(pixels).getcolors(IGNORE - 1)
    values = sorted(colour for _, colour in colours or ())
    if values and not is_lossy and _are_exact(pixels, values):
        return _nearest(pixels, np.array(values).reshape(len(values), -1), is_exact=True)
    return _denoised(pixels)


def distance(first: Colour, second: Colour) -> int:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def _palette(image: Image.Image) -> dict[int, Colour]:
    """The entries in use."""
    table = (image.getpalette() or []) + [0] * 768
    used = np.flatnonzero(image.histogram()).tolist()
    return {index: (table[3 * index], table[3 * index + 1], table[3 * index + 2]) for index in used}


def _holds_indices(image: Image.Image) -> bool:
    """False where a palette only packs grey, or an optimiser has moved black away from index 0."""
    palette = _palette(image)
    if all(colour == (index,) * 3 for index, colour in palette.items()):
        return False
    if len(palette) > 8 and all(min(colour) == max(colour) > 0 for colour in list(palette.values())[1:]):
        return False
    return palette.pop(0, BLACK) == BLACK or BLACK not in [palette[i] for i in palette if i != IGNORE]


def _indexed(image: Image.Image) -> Truth:
    palette = _palette(image)
    counted = {index: colour for index, colour in palette.items() if index != IGNORE}
    return Truth(np.asarray(image), {index: MaskValue(index, colour) for index, colour in counted.items()})


def _is_stretched(values: NDArray[Any]) -> bool:
    """Whether 16 bits hold shades from black to white, rather than indices."""
    return bool(values.min() >= 0 and values.max() == 65535 and not ((values > 0) & (values < 256)).any())


def _wide(values: NDArray[Any]) -> Truth:
    distinct, mask = np.unique(values, return_inverse=True)
    if len(distinct) >= IGNORE or not np.isfinite(distinct).all() or (distinct % 1).any():
        raise ValueError(_NOT_A_MASK)
    if distinct[0] < -1:
        raise ValueError(f"its value {distinct[0]:g} is no class index, nor -1 for not counted")
    meanings = [_mask_value((IGNORE if v in (-1, 65535) else int(v),), True) for v in distinct.tolist()]
    return Truth(mask.reshape(values.shape).astype(np.uint8), dict(enumerate(meanings)))


def _grey_or_colour(image: Image.Image, is_lossy: bool) -> Pixels:
    if image.mode[0] in "IF":
        return (np.asarray(image) // 256).astype(np.uint8)
    if image.mode in ("1", "L"):
        return np.asarray(image.convert("L"))
    rgb = _opaque(image) if image.has_transparency_data else np.asarray(image.convert("RGB"))
    red, green, blue = cv2.split(rgb)
    tint = max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue))
    return green if tint <= (TOLERANCE // 2 if is_lossy else 0) else rgb


def _opaque(image: Image.Image) -> Pixels:
    """A layer from a paint program: what is transparent is background, and black paint is paint."""
    rgba = np.asarray(image.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if alpha.min() > 0:
        return np.ascontiguousarray(rgb)
    painted = alpha > alpha.max() // 2
    return painted * (rgb if (rgb * painted).any() else np.array(WHITE, np.uint8))


def _are_exact(pixels: Pixels, values: list[Any]) -> bool:
    """Whether each value is meant, or some only smooth an edge or are left from an earlier JPEG."""
    square = np.ones((2, 2), np.uint8)

    def is_solid(value: Any) -> bool:
        return bool(cv2.erode(cv2.inRange(pixels, value, value), square, borderValue=0).any())

    if pixels.ndim == 3:
        return len(values) <= 8 or all(map(is_solid, values))
    shades = [value for value in values if value > LARGEST_INDEX]
    if len(values) <= 2 or not shades:
        return True
    if shades == [IGNORE]:  # A few stray pixels must not turn a white lesion into "not counted".
        return any(is_solid(value) for value in values if 0 < value < IGNORE)
    return bool((np.diff(shades) > 4).all()) and all(map(is_solid, values))


def _denoised(pixels: Pixels) -> Truth:
    """Give each pixel the nearest of the colours that fill whole areas."""
    if 0 < pixels.max() < TOLERANCE:
        raise ValueError("its values are too close together to survive JPEG; save masks as PNG")
    plateaus = _plateaus(pixels)
    if pixels.ndim == 3:
        plateaus = _with_small_patches(pixels, plateaus)
    if len(plateaus) < 2:  # A speck of a lesion has no even area.
        flat = pixels.reshape(pixels.shape[0] * pixels.shape[1], -1)
        brightness = flat.sum(axis=1)
        for extreme in flat[[brightness.argmin(), brightness.argmax()]].astype(int):
            if all(np.abs(extreme - plateau).max() > 127 for plateau in plateaus):
                plateaus.append(extreme)
    snapped = [np.where(p < TOLERANCE, 0, np.where(p > 255 - TOLERANCE, 255, p)) for p in plateaus]
    colours = np.unique(snapped, axis=0)
    sample = np.ascontiguousarray(pixels[::4, ::4])
    even = np.any([_within(sample, plateau, 12) for plateau in plateaus], axis=0)
    if even.mean() < 0.7 or len(colours) > (_MOST_PLATEAUS if pixels.ndim == 3 else 5):
        raise ValueError(_NOT_A_MASK)
    return _nearest(pixels, colours, is_exact=False)


def _plateaus(pixels: Pixels) -> list[NDArray[np.int_]]:
    """The colours of even areas, commonest first."""
    slope = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    even = cv2.inRange(slope, (0,) * 4, (8,) * 4)[::2, ::2]
    if pixels.ndim == 2:
        counts = cv2.calcHist([pixels[::2, ::2]], [0], even, [256], [0, 256]).ravel()
        colours = np.arange(256)[:, None]
    else:
        packed, counts = np.unique(pixels[::2, ::2][even > 0] @ np.array([65536, 256, 1]), return_counts=True)
        colours = packed[:, None] >> np.array([16, 8, 0]) & 255
    plateaus: list[NDArray[np.int_]] = []
    while counts.size and counts.max() >= 4 and len(plateaus) <= _MOST_PLATEAUS:
        plateaus.append(colours[counts.argmax()])
        counts[np.abs(colours - plateaus[-1]).max(axis=1) <= TOLERANCE] = 0
    return plateaus


def _with_small_patches(rgb: Pixels, plateaus: list[NDArray[np.int_]]) -> list[NDArray[np.int_]]:
    """JPEG leaves no even area in a small coloured patch. It is still thicker than a blurred edge."""
    colours = list(plateaus)
    strange = np.ones(rgb.shape[:2], np.uint8)
    for number in range(_MOST_PLATEAUS + 1):
        if number == len(colours):
            depth = cv2.distanceTransform(strange, cv2.DIST_C, 3)
            if depth.max() < 3:
                break
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            patch = rgb[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3]
            colours.append(np.median(patch, axis=(0, 1)).astype(int))
        strange &= ~_within(rgb, colours[number], 2 * TOLERANCE)
    return colours


def _within(pixels: Pixels, colour: NDArray[np.int_], reach: float) -> Pixels:
    return cv2.inRange(pixels, colour - float(reach), colour + float(reach))


def _nearest(pixels: Pixels, colours: NDArray[np.int_], is_exact: bool) -> Truth:
    if pixels.ndim == 2:
        mask = cv2.LUT(pixels, np.abs(np.arange(256) - colours).argmin(axis=0).astype(np.uint8))
    else:
        mask = np.zeros(pixels.shape[:2], np.uint8)
        best = np.full(mask.shape, np.inf, np.float32)
        for index, colour in enumerate(colours.tolist()):
            gaps = cv2.absdiff(pixels, (*colour, 0)).astype(np.float32)
            gap = cv2.transform(gaps * gaps, np.ones((1, 3), np.float32))
            mask[gap < best] = index
            np.minimum(best, gap, out=best)
    return Truth(mask, dict(enumerate(_mask_value(tuple(each), is_exact) for each in colours.tolist())))


def _mask_value(channels: tuple[int, ...], is_exact: bool) -> MaskValue:
    if min(channels) == max(channels):
        return MaskValue(channels[0], (channels[0], channels[0], channels[0]), is_exact)
    return MaskValue(None, (channels[0], channels[1], channels[2]), is_exact)
