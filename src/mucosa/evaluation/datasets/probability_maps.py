"""Saved predictions whose grey levels are probabilities."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from mucosa.core.errors import InputError
from mucosa.data.formats.mask_files import LARGEST_INDEX, TOLERANCE
from mucosa.media.stills import open_image


def read_probabilities(path: Path) -> NDArray[np.float32]:
    """Black is 0 and white is 1, in 8 or 16 bits. Floating-point values stand for themselves."""
    values, white = _grey(path)
    if not 0 <= values.min() <= values.max() <= white:
        raise InputError(
            path, f"its values run from {values.min():g} to {values.max():g}; save probabilities"
        )
    return np.divide(values, white, dtype=np.float32)


def has_shades(path: Path, classes: int) -> bool:
    """Whether a file is grey, and holds more than class indices, black and white."""
    try:
        levels = np.unique(_grey(path)[0])
    except InputError:
        return False
    is_plain = np.isin(levels, [*range(LARGEST_INDEX + 1), 255, 65535])
    return len(levels) > classes + 1 or not is_plain.all()


def _grey(path: Path) -> tuple[NDArray[np.number], int]:
    """The values, and that of white."""
    with open_image(path) as file:
        image = ImageOps.exif_transpose(file)
        if image.mode[0] in "IFL" and image.mode not in ("LA", "LAB"):
            return np.asarray(image), {"I": 65535, "F": 1, "L": 255}[image.mode[0]]
        rgb = np.asarray(image.convert("RGB"))
    if np.ptp(rgb, axis=-1).max() > TOLERANCE:
        raise InputError(path, "is in colour, so it is no probability map; save it in grey")
    return rgb[..., 1], 255
