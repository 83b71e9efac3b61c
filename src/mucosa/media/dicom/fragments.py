"""Compressed DICOM pixels come in fragments. This reads them in place, however large they are."""

import io
import os
import struct
from bisect import bisect_right
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

ITEM_HEADER_BYTES = 8
_ITEM, _END = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"


class Span(NamedTuple):
    start: int
    length: int


def find_fragments(file: BinaryIO) -> tuple[list[Span], Span | None]:
    """The whole fragments after the offset table, and what is left of the next if the file is cut off.

    `file` stands at the start of the pixel data. Of a file cut in half, pydicom alone gives no frame.
    """
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    items: list[Span] = []
    while True:
        file.seek(position)
        tag, length = struct.unpack("<4sI", file.read(ITEM_HEADER_BYTES).ljust(ITEM_HEADER_BYTES, b"\0"))
        position += ITEM_HEADER_BYTES
        if tag == _END:
            return items[1:], None
        if tag != _ITEM or position > size:
            return items[1:], Span(size, 0)
        if position + length > size:
            return items[1:], Span(position, size - position)
        items.append(Span(position, length))
        position += length


def joined(file: BinaryIO, spans: list[Span]) -> BinaryIO:
    """`spans` of `file`, end to end, as a file of their own."""
    return io.BufferedReader(_Joined(file, spans))


class _Joined(io.RawIOBase):
    def __init__(self, file: BinaryIO, spans: list[Span]) -> None:
        self._file, self._spans = file, spans
        self._starts = list(accumulate((span.length for span in spans), initial=0))
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        base = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._starts[-1]}[whence]
        self._position = max(0, base + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index >= len(self._spans):
            return 0
        span, offset = self._spans[index], self._position - self._starts[index]
        self._file.seek(span.start + offset)
        data = self._file.read(min(len(buffer), span.length - offset))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
