"""One frame as the reviewer sees it. It is for the screen, so the whole view shows: files take the gate."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels, size_within
from mucosa.core.labels import Colour
from mucosa.core.view import Box, FieldOfView
from mucosa.media.drawing import draw_outline
from mucosa.media.stills import encode_jpeg
from mucosa.polyps.review.outlining import Line

LONGEST_SIDE = 2560
THUMBNAIL_SIDE = 360
GONE = "is no longer where it was analysed; name its folder with `mucosa review RESULT --sources FOLDER`"


@dataclass
class ReviewPicture:
    frame: Frame
    view: FieldOfView
    name: str
    position: int
    at: float
    """Where it is on its track."""
    next: float | None
    moment: int = 0
    outlines: dict[int, Sequence[Line]] = field(default_factory=dict)
    """The model's, by finding."""
    mask: Pixels | None = None
    """The model's classes on a capsule frame."""
    can_draw: bool = True
    """False if the source is gone, and only a copy with outlines drawn into it is left."""
    note: str = ""

    def rgb(self, longest_side: int = LONGEST_SIDE) -> Pixels:
        box = self.view.box
        size = size_within(box.width, box.height, longest_side)
        picture = self.frame.resized(box, size, smooth=1.5 * size[0] < box.width)
        return cv2.copyTo(picture, self.view.mask_of(box, size[::-1]))

    def packed(self, longest_side: int) -> bytes:
        """The length of a JSON header in four bytes, that header, and a JPEG of the view."""
        header: dict[str, Any] = {
            name: getattr(self, name)
            for name in ("name", "position", "at", "next", "moment", "can_draw", "note")
        }
        header |= {
            "size": self.frame.shape[::-1],
            "view": self.view.box,
            "outlines": [{"number": number, "polygons": own} for number, own in self.outlines.items()],
            "mask": None if self.mask is None else runs_of(self.mask),
        }
        text = json.dumps(header, separators=(",", ":")).encode()
        return len(text).to_bytes(4) + text + encode_jpeg(self.rgb(longest_side), quality=92)


def outlined(rgb: Pixels, box: Box, lines: Sequence[tuple[Line, Colour]]) -> Pixels:
    """A copy of `rgb`, which shows `box` of a frame at any size, with lines in that frame's pixels."""
    picture = rgb.copy()
    for line, colour in lines:
        draw_outline(picture, (np.array(line) - box[:2]) * rgb.shape[1] / box.width, colour)
    return picture


def runs_of(mask: Pixels) -> list[int]:
    """Row by row: a class, its length, the next class and so on."""
    flat = mask.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    return np.column_stack([flat[starts], np.diff(starts, append=len(flat))]).ravel().tolist()
