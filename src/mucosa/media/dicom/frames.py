"""Reading DICOM stills, multi-frame files and the recordings inside DICOM, one frame at a time."""

import os
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import cv2
from pydicom import Dataset, dcmread, uid
from pydicom.pixels.utils import get_expected_length

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.media.dicom import header as dicom_header
from mucosa.media.dicom.fragments import ITEM_HEADER_BYTES, Span, find_fragments, joined
from mucosa.media.dicom.pixels import decode_frames

_PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")


def read_dicom(path: Path, source: str, start: int = 0) -> Iterator[Frame]:
    """The frames from number `start` on. A file that is cut off yields what is readable, then raises."""
    with dicom_header.dicom_faults(source), path.open("rb") as file:
        header = dicom_header.read_up_to_pixels(file)
        if "Rows" not in header:
            raise InputError(source, "holds no picture: it is not DICOM, or is cut off")
        dicom_header.displayed_size(header, source)  # Refuses huge pictures before anything is decoded.
        pixels, value_representation = _open_pixel_data(file, header, source)
        if dicom_header.is_stream(header):
            yield from _stream_frames(pixels, source, start)
        else:
            yield from _separate_frames(pixels, header, source, start, value_representation)


def _open_pixel_data(file: BinaryIO, header: Dataset, source: str) -> tuple[BinaryIO, str]:
    """A file that stands at the first byte of the pixels, and their value representation."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file.seek(0)
        return BytesIO(dcmread(file).PixelData), "OB"
    element = file.read(8)
    if element[:4] not in _PIXEL_DATA_TAGS:
        raise InputError(source, "its pixels are missing: it may be cut off")
    if element[4:] not in (b"OB\0\0", b"OW\0\0", b"UN\0\0"):
        return file, "OW"
    file.seek(4, os.SEEK_CUR)
    return file, element[4:6].decode()


def _stream_frames(file: BinaryIO, source: str, start: int) -> Iterator[Frame]:
    """Fragments of a recording are arbitrary slices of one stream, not frames."""
    from mucosa.media.video.reader import read_video

    whole, rest = find_fragments(file)
    return read_video(joined(file, [*whole, rest] if rest else whole), source, start, cut_off=bool(rest))


def _separate_frames(
    file: BinaryIO, header: Dataset, source: str, start: int, value_representation: str
) -> Iterator[Frame]:
    stated = dicom_header.frame_count(header)
    pixels, present = _readable_part(file, header)
    wanted = range(start, min(stated, present))
    size = dicom_header.displayed_size(header, source)
    times = islice(dicom_header.frame_times(header), start, None)
    pictures = decode_frames(pixels, header, source, wanted, value_representation) if wanted else []
    read = min(start, present)
    for index, rgb, time_s in zip(wanted, pictures, times, strict=False):
        if size[0] != header.Columns:
            rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR)
        yield Frame(rgb, source, index, time_s if stated > 1 else None)
        read = index + 1
    if read < stated:
        raise InputError(source, f"cut off: {read} of its {stated} frames could be read")


def _readable_part(file: BinaryIO, header: Dataset) -> tuple[BinaryIO, int]:
    """The pixel data without any unfinished end, and how many frames that can hold at most."""
    start = file.tell()
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in uid.UncompressedTransferSyntaxes:
        length = file.seek(0, os.SEEK_END) - start
        file.seek(start)
        # The expected length is padded to an even number, which the length of one frame is not.
        return file, (length + 1) * dicom_header.frame_count(header) // get_expected_length(header)
    whole, _ = find_fragments(file)
    end = whole[-1].start + whole[-1].length if whole else start + ITEM_HEADER_BYTES
    return joined(file, [Span(start, end - start)]), len(whole)
