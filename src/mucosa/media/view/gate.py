"""The gate that every written picture passes. It keeps mucosa inside the body and blanks all else."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import IGNORE
from mucosa.core.view import Box, FieldOfView
from mucosa.media.view.monitor import find_view


@dataclass(frozen=True, eq=False)
class Gated:
    """What may be written of one frame."""

    frame: Frame
    view: FieldOfView
    kept: Pixels
    """1 on the pixels that may be shown and 0 elsewhere, at the frame's size."""

    @cached_property
    def rgb(self) -> Pixels:
        return self.blank(self.frame.rgb)

    def blank(self, picture: Pixels, box: Box | None = None) -> Pixels:
        """A gated copy of a picture, at any size, that was made from the frame or from `box` of it."""
        return cv2.copyTo(picture, self._kept_at(picture, box))

    def counted(self, mask: Pixels) -> Pixels:
        """A class mask in which what was blanked of the view, or of a class, is marked as not counted."""
        hidden = (self.kept == 0) & ((self.view.mask > 0) | (mask > 0))
        return np.where(hidden, np.uint8(IGNORE), mask)

    def _kept_at(self, picture: Pixels, box: Box | None) -> Pixels:
        kept = self.kept[box.slices] if box else self.kept
        if kept.shape == picture.shape[:2]:
            return kept
        return cv2.resize(kept, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def gate(picture: Frame | Pixels, view: FieldOfView | None = None) -> Gated:
    """Any thread may call it, at any time: it goes by the picture alone. Pass its `view` if that is known."""
    frame = picture if isinstance(picture, Frame) else Frame(picture)
    view = view or find_view(frame.rgb)
    return Gated(frame, view, view.mask)
