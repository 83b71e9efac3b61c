"""Reading DICOM stills, multi-frame files and the recordings inside DICOM, one frame at a time."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import cv2
from pydicom import Dataset, uid
from pydicom.pixels.utils import get_expected_length

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.media.dicom import header as dicom_header
from mucosa.media.dicom.fragments import ITEM_HEADER_BYTES, Span, find_fragments, joined
from mucosa.media.dicom.pixels import decode_frames


def read_dicom(path: Path, source: str, start: int = 0) -> Iterator[Frame]:
    """The frames from number `start` on. A file that is cut off yields what is readable, then raises."""
    with dicom_header.dicom_faults(source), path.open("rb") as file:
        header = dicom_header.read_up_to_pixels(file)
        if "Rows" not in header:
            raise InputError(source, "holds no picture: it is not DICOM, or is cut off")
        dicom_header.displayed_size(header, source)  # Refuses huge pictures before anything is decoded.
        read = _stream_frames if dicom_header.is_stream(header) else _separate_frames
        yield from read(file, header, source, start)


def _stream_frames(file: BinaryIO, _: Dataset, source: str, start: int) -> Iterator[Frame]:
    """Fragments of a recording are arbitrary slices of one stream, not frames."""
    from mucosa.media.video.reader import read_video

    whole, rest = find_fragments(file)
    return read_video(joined(file, [*whole, rest] if rest else whole), source, start, cut_off=bool(rest))


def _separate_frames(file: BinaryIO, header: Dataset, source: str, start: int) -> Iterator[Frame]:
    stated = dicom_header.frame_count(header)
    file, present = _readable_part(file, header)
    wanted = range(start, min(stated, present))
    size = dicom_header.displayed_size(header, source)
    times = islice(dicom_header.frame_times(header), start, None)
    read = min(start, present)
    for index, rgb, time_s in zip(wanted, decode_frames(file, header, source, wanted), times, strict=False):
        if size[0] != header.Columns:
            rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR)
        yield Frame(rgb, source, index, time_s if stated > 1 else None)
        read = index + 1
    if read < stated:
        raise InputError(source, f"cut off: {read} of its {stated} frames could be read")


def _readable_part(file: BinaryIO, header: Dataset) -> tuple[BinaryIO, int]:
    """The file without any unfinished end, still at its pixels, and how many frames that can hold at most."""
    start, stated = file.tell(), dicom_header.frame_count(header)
    syntax = header.file_meta.TransferSyntaxUID
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        return file, stated
    if syntax in uid.UncompressedTransferSyntaxes:
        # The expected length is padded to an even number, which the length of one frame is not.
        return file, (file.seek(0, os.SEEK_END) - start + 1) * stated // get_expected_length(header)
    whole, _ = find_fragments(file)
    file = joined(file, [Span(0, sum(whole[-1]) if whole else start + ITEM_HEADER_BYTES)])
    file.seek(start)
    return file, len(whole)
