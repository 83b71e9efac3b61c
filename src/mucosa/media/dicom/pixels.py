"""Decoding DICOM frames one at a time, to RGB."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, iter_pixels

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.media.depth import to_8_bits
from mucosa.media.dicom.header import frame_count
from mucosa.media.stills import open_image

_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)


def decode_frames(file: BinaryIO, header: Dataset, source: str, wanted: range) -> Iterator[Pixels]:
    """The `wanted` frames, which run to the last one that `file` holds. It stands at its pixels."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        for data in islice(generate_frames(file, number_of_frames=wanted.stop), wanted.start, None):
            yield _decoded(data, header, source)
        return
    file.seek(0)
    for values in iter_pixels(
        dcmread(file) if syntax.is_deflated else file,
        # Without `indices`, compressed frames are read in one pass; with them, each is searched for.
        indices=wanted if wanted.start else None,
        raw=True,
        number_of_frames=wanted.stop,
        transfer_syntax_uid=syntax,
    ):
        yield _to_rgb(values, header, source)


def _decoded(data: bytes, header: Dataset, source: str) -> Pixels:
    """pydicom's plug-ins for lossless JPEG, JPEG-LS and deep colour are under the GPL, or lack wheels."""
    import imagecodecs

    syntax = header.file_meta.TransferSyntaxUID
    if syntax in _LOSSY_JPEG and header.BitsStored == 8:
        return _lossy_jpeg(data, header, source)
    room = bytearray(2 * header.Rows * header.Columns * header.SamplesPerPixel)  # A larger picture fails.
    if syntax in uid.JPEGTransferSyntaxes:
        as_stored = "RGB" if header.SamplesPerPixel == 3 else None
        values = imagecodecs.jpeg8_decode(data, colorspace=as_stored, outcolorspace=as_stored, out=room)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(data, out=room)
    elif syntax in uid.JPEG2000TransferSyntaxes:
        with open_image(Path(source), data):  # Refuses a huge picture.
            values = imagecodecs.jpeg2k_decode(data)
    else:
        raise InputError(source, f"its compression is not supported ({syntax.name})")
    return _to_rgb(values, header, source)


def _lossy_jpeg(data: bytes, header: Dataset, source: str) -> Pixels:
    """libjpeg converts YBR itself. pydicom takes five times as long, and converts Adobe's JPEGs twice."""
    with open_image(Path(source), data) as image:
        if image.mode != "RGB":
            return _to_rgb(np.asarray(image), header, source)
        layers = getattr(image, "layer", [])
        is_named_rgb = [layer[0] for layer in layers] == list(b"RGB")
        is_marked = is_named_rgb or "jfif" in image.info or "adobe_transform" in image.info
        is_subsampled = len({layer[1:3] for layer in layers}) > 1  # Which is never done to RGB.
        if header.PhotometricInterpretation != "RGB" or is_marked or is_subsampled:
            return np.asarray(image)
        image.draft("YCbCr", image.size)  # The channels as they are stored.
        channels = np.asarray(image)
    has_chroma_table = len({layer[3] for layer in layers}) > 1
    is_ycbcr = has_chroma_table and _has_detail_in_first_only(channels)
    return _from_colour_space(channels, "YBR_FULL", source) if is_ycbcr else channels


def _has_detail_in_first_only(channels: Pixels) -> bool:
    """Of 200 real frames, this was true of 199 as YCbCr, and of none as RGB."""
    first, *others = np.abs(np.diff(channels[::4, ::4].astype(np.int16), axis=1)).sum(axis=(0, 1))
    return bool(np.mean(others) < first / 2)


def _to_rgb(values: np.ndarray, header: Dataset, source: str) -> Pixels:
    colour_space = header.PhotometricInterpretation
    if colour_space == "PALETTE COLOR":
        table = apply_color_lut(np.arange(2**header.BitsStored, dtype=f"u{values.itemsize}"), header)[:, :3]
        return (table >> 8 if table.max() > 255 else table).astype(np.uint8)[values]
    if header.PixelRepresentation and values.dtype.kind == "u":
        values = values ^ 2 ** (header.BitsStored - 1)  # Signed, though the codec did not know it.
    if header.BitsStored == 16 and not header.PixelRepresentation and frame_count(header) == 1:
        values = to_8_bits(values)
    elif values.dtype != np.uint8 or header.BitsStored != 8:
        lowest = -(2 ** (header.BitsStored - 1)) if values.dtype.kind == "i" else 0
        values = np.rint((values.astype(float) - lowest) * (255 / (2**header.BitsStored - 1))).clip(0, 255)
    rgb = np.ascontiguousarray(values, np.uint8)
    rgb = cv2.cvtColor(rgb, cv2.COLOR_GRAY2RGB) if rgb.ndim == 2 else rgb
    return _from_colour_space(rgb, colour_space, source)


def _from_colour_space(channels: Pixels, colour_space: str, source: str) -> Pixels:
    if colour_space in ("RGB", "MONOCHROME2", "YBR_ICT", "YBR_RCT"):  # JPEG 2000 undoes its own transform.
        return channels
    if colour_space == "MONOCHROME1":
        return ~channels
    if colour_space in ("YBR_FULL", "YBR_FULL_422"):
        return cv2.cvtColor(channels.take([0, 2, 1], axis=2), cv2.COLOR_YCrCb2RGB)
    raise InputError(source, "its colour space is not supported")
