"""Reading and writing single pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS, Pixels, size_within
from mucosa.core.labels import IGNORE, LabelSet

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm"}
)
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} million pixels"
TRAINING_QUALITY = 95
"""Of JPEG pictures that may be imported and trained on."""


@contextmanager
def open_image(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    """Open `path`, or `data` embedded in it. Decoding faults within the block name the file."""
    try:
        with Image.open(path if data is None else BytesIO(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(path, TOO_LARGE)
            yield image
    except UnidentifiedImageError as error:
        is_empty = data is None and path.stat().st_size == 0
        raise InputError(path, "the file is empty" if is_empty else "not a readable image") from error
    except Image.DecompressionBombError as error:
        raise InputError(path, TOO_LARGE) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(path, getattr(error, "strerror", None) or f"damaged or cut off ({error})") from error


def read_image(path: Path, data: bytes | None = None) -> Pixels:
    with open_image(path, data) as image:
        return to_rgb(image)


def to_rgb(image: Image.Image) -> Pixels:
    """The picture as displayed: turned by its EXIF flag, in 8-bit RGB."""
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def encode_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def shrink(rgb: Pixels, longest_side: int) -> Pixels:
    """Scale a picture down, never up, keeping its proportions."""
    height, width = rgb.shape[:2]
    size = size_within(width, height, longest_side)
    return rgb if size == (width, height) else cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def write_mask(path: Path, mask: Pixels, labels: LabelSet) -> None:
    """Write class indices as an 8-bit palette PNG."""
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(labels)] = [labels.colour(index) for index in range(len(labels))]
    palette[IGNORE] = 128
    image = Image.fromarray(mask)
    image.putpalette(palette.tobytes())
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, format="PNG", compress_level=1)


def read_mask(path: Path) -> Pixels:
    """Read the class indices of a mask that `write_mask` wrote."""
    with open_image(path) as image:
        if image.mode not in ("P", "L"):
            raise InputError(path, f"not a mask of class indices (its mode is {image.mode})")
        return np.asarray(image)
