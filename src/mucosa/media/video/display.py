"""From a decoded frame to what a player shows: progressive, upright and with square pixels."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

import av
import av.filter
import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels, Size
from mucosa.media.video.yuv import BT601, BT709, YuvFrame, is_plain, to_rgb

_BT601_FOR_PAL = 5
_KNOWN_MATRICES = frozenset({BT709, BT601, 4, 7, 9})


class Decoded(NamedTuple):
    picture: av.VideoFrame
    timestamp: float | None
    """Seconds by the file's own clock, which may be wrong."""
    time_s: float
    size: Size
    """Once the pixels are square, before any rotation."""


def deinterlace(frames: Iterable[Decoded], live: bool) -> Iterator[Decoded]:
    """One progressive frame for each frame. Live video keeps one field, which needs no later frame."""
    for (interlaced, *_), run in groupby(frames, key=_layout):
        if not interlaced:
            yield from run
        elif live:
            yield from _filtered(run, "field", "type=top")
        else:
            yield from _filtered(run, "bwdif", "mode=send_frame")


def _layout(frame: Decoded) -> tuple[bool, int, int, str]:
    picture = frame.picture
    return picture.interlaced_frame, picture.width, picture.height, picture.format.name


def _filtered(frames: Iterable[Decoded], name: str, settings: str) -> Iterator[Decoded]:
    graph = av.filter.Graph()
    waiting: deque[Decoded] = deque()
    for index, frame in enumerate(frames):
        picture = frame.picture
        if index == 0:
            source = graph.add_buffer(
                width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1)
            )
            graph.link_nodes(source, graph.add(name, settings), graph.add("buffersink")).configure()
        picture.pts = index
        waiting.append(frame)
        graph.vpush(picture)
        yield from _ready(graph, waiting)
    graph.vpush(None)
    yield from _ready(graph, waiting)


def _ready(graph: av.filter.Graph, waiting: deque[Decoded]) -> Iterator[Decoded]:
    while waiting:
        try:
            picture = graph.vpull()
        except (av.BlockingIOError, av.EOFError):
            return
        yield waiting.popleft()._replace(picture=picture)


def displayed(decoded: Decoded, source: str, index: int) -> Frame:
    picture = decoded.picture
    picture.colorspace = _colour_matrix(picture.colorspace, picture.width, decoded.size[1])
    turn = picture.side_data.get("DISPLAYMATRIX")
    if not turn and decoded.size == (picture.width, picture.height) and is_plain(picture):
        return YuvFrame(source, index, decoded.time_s, picture=picture)
    rgb = to_rgb(picture, decoded.size)
    if turn:
        rgb = _upright(rgb, np.frombuffer(bytes(turn), np.int32).tolist())
    return Frame(rgb, source, index, decoded.time_s)


def _colour_matrix(tag: int, width: int, height: int) -> int:
    if tag in _KNOWN_MATRICES:
        return tag
    # As players do. FFmpeg alone would take untagged HD for BT.601 too, which shifts reds.
    return BT709 if tag != _BT601_FOR_PAL and (width >= 1280 or height > 576) else BT601


def _upright(rgb: Pixels, matrix: list[int]) -> Pixels:
    """Apply a display matrix, to the nearest quarter turn. `VideoFrame.rotation` would miss mirroring."""
    x_from_x, y_from_x, _, x_from_y, y_from_y = matrix[:5]
    across, down = x_from_x, y_from_y
    if abs(y_from_x) > abs(x_from_x):
        rgb, across, down = cv2.transpose(rgb), x_from_y, y_from_x
    if across < 0:
        rgb = cv2.flip(rgb, 1)
    return cv2.flip(rgb, 0) if down < 0 else rgb
