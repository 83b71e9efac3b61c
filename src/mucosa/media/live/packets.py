"""Joining a network camera's H.264 or HEVC packets into pictures, as soon as each picture is whole.

FFmpeg's parser knows that a picture has ended only when the next begins, which is a frame too late, and
FFmpeg does not pass on RTP's marker. But senders cut long units into fragments of one size, and encoders cut
pictures into a fixed number of slices. So a picture has ended when its last slice has a shorter fragment.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

_START = b"\0\0\0\1"
_PICTURES_TO_LEARN = 15


class _Syntax(NamedTuple):
    slice_kinds: bytes
    """The first bytes of slices' headers. They also tell key pictures from the others."""
    header_bytes: int
    delimiter: bytes
    """A unit that says that a new picture begins."""


SYNTAX = {
    "h264": _Syntax(bytes(rank << 5 | kind for rank in range(4) for kind in (1, 5)), 1, b"\x09\xf0"),
    "hevc": _Syntax(bytes(range(64)), 2, b"\x46\x01\x50"),
}


def whole_pictures(pieces: Iterable[av.Packet], codec: str) -> Iterator[av.Packet]:
    """One packet a picture, from the unparsed `pieces` of an RTP stream."""
    parser, habits = av.CodecContext.create(codec, "r"), _Habits(SYNTAX[codec])
    pts = None

    def parse(data: bytes) -> Iterator[av.Packet]:
        for picture in parser.parse(data):
            picture.pts, picture.dts, picture.duration = pts, None, 0
            yield picture

    for piece in pieces:
        if data := bytes(piece):
            yield from parse(data)
            habits.note(data)
            pts = piece.pts
            if habits.is_at_end:
                yield from parse(_START + SYNTAX[codec].delimiter)
    yield from parse(b"")


class _Habits:
    """How one sender cuts up its pictures. Once it has varied, its pictures wait for the next to begin."""

    def __init__(self, syntax: _Syntax) -> None:
        self._syntax = syntax
        self._fragment_sizes: set[int] = set()
        self._slice_counts: defaultdict[int, set[int]] = defaultdict(set)
        self._kind = self._slices = self._size = self._pictures = 0
        self._is_in_slice = False

    @property
    def is_at_end(self) -> bool:
        is_short = len(self._fragment_sizes) == 1 and self._size not in self._fragment_sizes
        return (
            is_short
            and self._is_in_slice
            and self._pictures > _PICTURES_TO_LEARN
            and self._slices in self._slice_counts[self._kind]
            and all(len(counts) <= 1 for counts in self._slice_counts.values())
        )

    def note(self, piece: bytes) -> None:
        """A piece is a later fragment of a unit, or else a first fragment or whole units."""
        rest, *units = piece.split(_START)
        if rest and self._pictures:  # The stream may have been joined halfway through a unit.
            self._fragment_sizes.add(self._size)
        header_bytes = self._syntax.header_bytes
        self._size = len(units[0]) - header_bytes if units else len(rest)
        slices = [unit for unit in units if len(unit) > header_bytes and unit[0] in self._syntax.slice_kinds]
        self._is_in_slice = bool(slices) if units else self._is_in_slice
        for unit in slices:
            self._note_slice(unit[0], is_first=unit[header_bytes] >= 0x80)

    def _note_slice(self, kind: int, is_first: bool) -> None:
        if is_first:
            if self._pictures:
                self._slice_counts[self._kind].add(self._slices)
            self._kind, self._slices, self._pictures = kind, 0, self._pictures + 1
        self._slices += 1
