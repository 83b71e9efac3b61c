"""What a DICOM file says about its pictures. No other field is read, so none can reach an output."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, chain, repeat
from math import isfinite
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, dcmread, uid

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike
from mucosa.core.frame import MAX_PIXELS
from mucosa.media.stills import TOO_LARGE
from mucosa.media.video.clock import Clock

_SYNTAX_OF_ENCODING = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
_UNTIMED_FRAME_MS = 1000.0


@contextmanager
def dicom_faults(source: PathLike) -> Iterator[None]:
    """pydicom parses lazily, and a damaged file can raise nearly any exception at nearly any access."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # The message itself stays out: it may quote a patient's field.
        reason = getattr(error, "strerror", None) or "not a readable DICOM file: it is damaged or cut off"
        raise InputError(source, reason) from error


def read_header(path: Path) -> Dataset:
    with dicom_faults(path), path.open("rb") as file:
        return read_up_to_pixels(file)


def read_up_to_pixels(file: BinaryIO) -> Dataset:
    """Leaves `file` at the first byte of the pixels."""
    header = dcmread(file, stop_before_pixels=True, force=True)
    is_explicit = file.read(8)[4:] in (b"OB\0\0", b"OW\0\0", b"UN\0\0")
    file.seek(4 * is_explicit, os.SEEK_CUR)
    # Old archives state no encoding, or the wrong one.
    if (header.file_meta.get("TransferSyntaxUID") or None) in (None, *_SYNTAX_OF_ENCODING.values()):
        is_little_endian = bool(header.original_encoding[1])
        header.file_meta.TransferSyntaxUID = _SYNTAX_OF_ENCODING[
            is_little_endian and not is_explicit, is_little_endian
        ]
    return header


def holds_pictures(header: Dataset) -> bool:
    """False for a DICOMDIR, a report, a segmentation and the like; true where in doubt."""
    sop_class = uid.UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")
    if sop_class.is_private:
        return "Rows" in header or not sop_class.is_valid
    return "Image" in sop_class.name or not sop_class.keyword


def is_stream(header: Dataset) -> bool:
    """Whether the pixels are one MPEG-2, H.264 or HEVC recording."""
    return header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes


def is_video(header: Dataset) -> bool:
    return is_stream(header) or frame_count(header) > 1


def frame_count(header: Dataset) -> int:
    return max(1, int(header.get("NumberOfFrames") or 1))


def displayed_size(header: Dataset, source: PathLike) -> tuple[int, int]:
    """Width and height with square pixels."""
    ratio = _positive_numbers(header, "PixelAspectRatio")
    stretch = ratio[1] / ratio[0] if len(ratio) == 2 else 1
    width = max(1, round(header.Columns * (stretch if 1 / 8 <= stretch <= 8 else 1)))
    if max(width, header.Columns) * header.Rows > MAX_PIXELS:
        raise InputError(source, TOO_LARGE)
    return width, header.Rows


def frame_times(header: Dataset) -> Iterator[float]:
    """Seconds, without end. Frames that have no timing at all count as one a second."""
    rates = _positive_numbers(header, "CineRate") + _positive_numbers(header, "RecommendedDisplayFrameRate")
    usual = [*_positive_numbers(header, "FrameTime"), *(1000 / rate for rate in rates), _UNTIMED_FRAME_MS][0]
    # The vector holds the time since the frame before, so its first value is 0.
    steps = chain(_numbers(header, "FrameTimeVector")[1:], repeat(usual))
    clock = Clock()
    return (clock.tick(elapsed / 1000, usual / 1000) for elapsed in accumulate(steps, initial=0.0))


def _numbers(header: Dataset, keyword: str) -> list[float]:
    if keyword not in header or header[keyword].is_empty:
        return []
    element = header[keyword]
    return list(filter(isfinite, map(float, element.value if element.VM > 1 else [element.value])))


def _positive_numbers(header: Dataset, keyword: str) -> list[float]:
    return [number for number in _numbers(header, keyword) if number > 0]
