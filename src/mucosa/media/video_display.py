"""From a decoded frame to what a player shows: progressive, upright, with square pixels, in RGB."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mucosa.core.frame import Pixels

# FFmpeg's AVColorSpace numbers.
BT709, BT601 = 1, 6
_KNOWN_MATRICES = frozenset({1, 4, 5, 6, 7, 9})


class Decoded(NamedTuple):
    picture: av.VideoFrame
    timestamp: float | None
    """Seconds by the file's own clock, which may be wrong."""
    time_s: float
    size: tuple[int, int]
    """Width and height once the pixels are square, before any rotation."""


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


def to_displayed_rgb(frame: Decoded, reformatter: VideoReformatter) -> Pixels:
    picture, (width, height) = frame.picture, frame.size
    if picture.colorspace not in _KNOWN_MATRICES:
        # As players do. FFmpeg alone would take BT.601 for HD too, which shifts reds.
        picture.colorspace = BT709 if picture.width >= 1280 or height > 576 else BT601
    rgb = reformatter.reformat(picture, width, height, "rgb24", threads=1).to_ndarray()
    if matrix := picture.side_data.get("DISPLAYMATRIX"):
        rgb = _upright(rgb, np.frombuffer(bytes(matrix), np.int32).tolist())
    return np.ascontiguousarray(rgb, np.uint8)


def _upright(rgb: np.ndarray, matrix: list[int]) -> np.ndarray:
    """Apply a display matrix, to the nearest quarter turn. `VideoFrame.rotation` would miss mirroring."""
    x_from_x, y_from_x, _, x_from_y, y_from_y = matrix[:5]
    across, down = x_from_x, y_from_y
    if abs(y_from_x) > abs(x_from_x):
        rgb, across, down = cv2.transpose(rgb), x_from_y, y_from_x
    if across < 0:
        rgb = cv2.flip(rgb, 1)
    return cv2.flip(rgb, 0) if down < 0 else rgb
