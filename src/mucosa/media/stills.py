"""Reading and writing single pictures."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS, Pixels, size_within
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.media.depth import to_8_bits

# A picture that cannot be read, such as HEIC, must be named rather than passed over.
IMAGE_SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm",
    ".avif", ".jp2", ".heic", ".heif", ".jxl",
})  # fmt: skip
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} million pixels"
MAX_PAGES = 64
TRAINING_QUALITY = 95
"""Of JPEG pictures that may be imported and trained on."""
_TO_CONVERT = {
    "HEIC": re.compile(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL),
    "JPEG XL": re.compile(rb"\xff\x0a|....JXL ", re.DOTALL),
}
_GREY, _PREVIEW = 1, 1
"""In a TIFF's tags: its photometric interpretation, and a bit of its subfile type."""

# CVC-ClinicDB's TIFFs hold three colours under a tag that says grey. Pillow's table of layouts lacks that.
for _order, _extra_samples in product((TiffImagePlugin.II, TiffImagePlugin.MM), ((), (0, 0))):
    TiffImagePlugin.OPEN_INFO.setdefault((_order, _GREY, (1,), 1, (8, 8, 8), _extra_samples), ("RGB", "RGB"))


@contextmanager
def open_image(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    """Open `path`, or `data` embedded in it. Decoding faults within the block name the file."""
    try:
        with Image.open(path if data is None else BytesIO(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(path, TOO_LARGE)
            yield image
    except UnidentifiedImageError as error:
        raise InputError(path, _why_unknown(path) if data is None else "not a readable image") from error
    except Image.DecompressionBombError as error:
        raise InputError(path, TOO_LARGE) from error
    except (OSError, SyntaxError, ValueError, RuntimeError, EOFError, TypeError) as error:
        raise InputError(path, getattr(error, "strerror", None) or f"damaged or cut off ({error})") from error


def _why_unknown(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(12)
    for name, start in _TO_CONVERT.items():
        if start.match(head):
            return f"{name} pictures cannot be read; convert it to JPEG or PNG"
    return "not a readable image" if head else "the file is empty"


def read_image(path: Path, data: bytes | None = None) -> Pixels:
    with open_image(path, data) as image:
        if not _is_deep_colour(image):
            return to_rgb(image)
        values = _deep_colour(image, data or path.read_bytes())
        is_grey_with_alpha = values.shape[2] == 2
        return to_rgb(
            _in_place_of(image, to_8_bits(values[..., 0] if is_grey_with_alpha else values[..., :3]))
        )


def read_pages(path: Path) -> Iterator[Image.Image]:
    """Each page of a mask, but for a TIFF's previews: upright, and in its own mode."""
    with open_image(path) as image:
        count = image.n_frames if isinstance(image, TiffImagePlugin.TiffImageFile) else 1
        if count > MAX_PAGES:
            raise InputError(path, f"has more than the limit of {MAX_PAGES} pages")
        for number in range(count):
            image.seek(number)
            if number and image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW:
                continue
            if image.width * image.height > MAX_PIXELS:
                raise InputError(path, TOO_LARGE)
            page: Image.Image = image
            if _is_deep_colour(image):
                values = _deep_colour(image, path.read_bytes())
                # In a mask, a low value is a class and not a shade of black.
                page = _in_place_of(image, np.where(values < 256, values, values >> 8).astype(np.uint8))
            page = ImageOps.exif_transpose(page)
            page.format = image.format
            yield page


def to_rgb(image: Image.Image) -> Pixels:
    """The picture as displayed: turned by its EXIF flag, in 8-bit RGB."""
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _is_deep_colour(image: Image.Image) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return 16 in image.tag_v2[TiffImagePlugin.BITSPERSAMPLE]
    return isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile)


def _deep_colour(image: Image.Image, data: bytes) -> NDArray[np.uint16]:
    """Pillow keeps only the upper 8 of 16 bits, which leaves next to nothing of 10-bit data."""
    from imagecodecs import png_decode, tiff_decode

    values = png_decode(data) if image.format == "PNG" else tiff_decode(data, index=image.tell())
    is_planar = getattr(image, "tag_v2", {}).get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    return np.moveaxis(values, 0, -1) if is_planar else values


def _in_place_of(image: Image.Image, pixels: Pixels) -> Image.Image:
    shallow = Image.fromarray(pixels)
    shallow.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return shallow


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
