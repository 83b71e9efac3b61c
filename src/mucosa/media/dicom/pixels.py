"""Decoding DICOM frames one at a time, to RGB."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, iter_pixels

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS, Pixels
from mucosa.media.stills import open_image

_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)


def decode_frames(file: BinaryIO, header: Dataset, source: str, wanted: range) -> Iterator[Pixels]:
    """The `wanted` frames, which run to the last one that `file` holds. It stands at its pixels."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        decode = _codec(header, source)
        for data in islice(generate_frames(file, number_of_frames=wanted.stop), wanted.start, None):
            yield decode(data, header, source)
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


def _codec(header: Dataset, source: str) -> Callable[[bytes, Dataset, str], Pixels]:
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in uid.JPEGTransferSyntaxes:
        return _lossy_jpeg if syntax in _LOSSY_JPEG and header.BitsStored == 8 else _other_jpeg
    if syntax in uid.JPEGLSTransferSyntaxes:
        return _jpeg_ls
    if syntax in uid.JPEG2000TransferSyntaxes:
        return _jpeg_2000
    raise InputError(source, f"its compression is not supported ({syntax.name})")


def _lossy_jpeg(data: bytes, header: Dataset, source: str) -> Pixels:
    """libjpeg converts YBR itself. Through pydicom, a JPEG with an Adobe marker is converted twice."""
    with open_image(Path(source), data) as image:
        if image.mode != "RGB":
            return _to_rgb(np.asarray(image), header, source)
        if header.PhotometricInterpretation == "RGB" and not {"jfif", "adobe_transform"} & set(image.info):
            is_named_rgb = [layer[0] for layer in getattr(image, "layer", [])] == list(b"RGB")
            if not is_named_rgb:
                image.draft("YCbCr", image.size)  # Only the header knows that there is nothing to convert.
        return np.asarray(image)


def _other_jpeg(data: bytes, header: Dataset, source: str) -> Pixels:
    """Lossless JPEG is common in archives. FFmpeg reads it; pydicom would need a GPL plug-in."""
    import av

    codec = av.CodecContext.create("mjpeg", "r")
    codec.options = {"max_pixels": str(MAX_PIXELS)}
    [picture] = codec.decode(av.Packet(data))
    rgb = np.ascontiguousarray(picture.to_ndarray(format="rgb24"), np.uint8)
    # FFmpeg takes three full-size lossless components for RGB, whatever they are.
    is_unconverted = picture.format.is_rgb or header.PhotometricInterpretation == "MONOCHROME1"
    return _from_colour_space(rgb, header.PhotometricInterpretation, source) if is_unconverted else rgb


def _jpeg_ls(data: bytes, header: Dataset, source: str) -> Pixels:
    """pydicom's plug-ins for it are under the GPL, or have no wheel for Python 3.14."""
    from imagecodecs import jpegls_decode

    return _to_rgb(jpegls_decode(data), header, source)


def _jpeg_2000(data: bytes, header: Dataset, source: str) -> Pixels:
    """Through pydicom, deep colour would need a plug-in, and a wrongly stated sign fails."""
    from imagecodecs import jpeg2k_decode

    with open_image(Path(source), data):  # Refuses a huge picture.
        return _to_rgb(jpeg2k_decode(data), header, source)


def _to_rgb(values: np.ndarray, header: Dataset, source: str) -> Pixels:
    colour_space = header.PhotometricInterpretation
    if colour_space == "PALETTE COLOR":
        table = apply_color_lut(np.arange(2**header.BitsStored, dtype=f"u{values.itemsize}"), header)[:, :3]
        return (table >> 8 if table.max() > 255 else table).astype(np.uint8)[values]
    if header.PixelRepresentation and values.dtype.kind == "u":
        values = values ^ 2 ** (header.BitsStored - 1)  # Signed, though the codec did not know it.
    if values.dtype != np.uint8 or header.BitsStored != 8:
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
