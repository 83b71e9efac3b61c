"""Telling from a container's own structure that its end is missing.

FFmpeg reports a cut-off file as one that ends, and stated frame counts and durations are often wrong.
Containers give the length of each part before the part, and a part that overruns the file is proof.
"""

import os
import struct
from collections.abc import Callable
from typing import BinaryIO

_HEADER_BYTES = 24
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"mfra", b"sidx", b"free", b"skip", b"wide", b"uuid")
_ASF_OBJECTS = (b"\x30\x26\xb2\x75", b"\x36\x26\xb2\x75")  # The header and the data.
_MPEG_PACK = b"\0\0\1\xba"
_TS_PACKET_BYTES = 188

PartLength = Callable[[bytes], int | None]
"""From the first bytes of a part, the distance to the next one; None where they are not understood."""


def is_cut_off(file: BinaryIO) -> bool:
    """Whether an MP4, MOV, Matroska, WebM, AVI, WMV or MPEG file stops in the middle of something."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(_HEADER_BYTES)
    if head[4:8] in _MP4_BOXES:
        return _overruns(file, size, _mp4_box)
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return _overruns(file, size, _matroska_element)
    if head.startswith(b"RIFF"):
        return _overruns(file, size, _riff_chunk)
    if head[:4] in _ASF_OBJECTS:
        return _overruns(file, size, _asf_object)
    if head.startswith(_MPEG_PACK):
        tail_start = file.seek(max(0, size - 2**17))
        last_pack = file.read().rfind(_MPEG_PACK)
        return last_pack >= 0 and _overruns(file, size, _mpeg_packet, tail_start + last_pack)
    return _ends_inside_ts_packet(file, size)


def _overruns(file: BinaryIO, size: int, part_length: PartLength, position: int = 0) -> bool:
    while position < size:
        file.seek(position)
        length = part_length(file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0"))
        if not length:
            return False  # Padding or a maker's own trailer.
        position += length
    return position > size


def _mp4_box(header: bytes) -> int | None:
    length, kind, long_length = struct.unpack_from(">I4sQ", header)
    if kind not in _MP4_BOXES:
        return None
    return int(long_length if length == 1 else length)


def _matroska_element(header: bytes) -> int | None:
    """An id and a length, each as wide as its leading zeros say. Live recorders leave lengths unknown."""
    id_width = 9 - header[0].bit_length()
    width = 9 - header[id_width].bit_length()
    is_known_id = id_width == 4 or header[0] in b"\xa0\xa3\xa7\xab\xbf\xe7\xec"
    if not is_known_id or width > 8:
        return None
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(header[id_width : id_width + width]) & unknown
    return id_width + width + (0 if length == unknown else length)


def _riff_chunk(header: bytes) -> int | None:
    kind, length = struct.unpack_from("<4sI", header)
    if kind != b"RIFF":
        return None
    # The length is filled in when the recording ends; left at 0, it never did.
    return 8 + (length or 2**32)


def _asf_object(header: bytes) -> int | None:
    return int.from_bytes(header[16:24], "little") if header[:4] in _ASF_OBJECTS else None


def _mpeg_packet(header: bytes) -> int | None:
    if header.startswith(_MPEG_PACK):
        is_mpeg2 = header[4] >> 6 == 1
        return 14 + header[13] % 8 if is_mpeg2 else 12
    has_length = header.startswith(_MPEG_PACK[:3]) and header[3] > _MPEG_PACK[3]
    return 6 + int.from_bytes(header[4:6]) if has_length else None


def _ends_inside_ts_packet(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - 2048))
    tail = file.read()
    # Plain, Blu-ray (a time code before each packet) and broadcast (parity bytes after it).
    for stride, trailer in ((188, 0), (192, 0), (204, 16)):
        for start in range(stride):
            marks = tail[start::stride]
            if len(marks) >= 8 and set(marks) == {0x47}:
                return (len(tail) - start - _TS_PACKET_BYTES - trailer) % stride != 0
    return False
