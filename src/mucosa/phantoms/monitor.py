"""The frame that a video processor puts around the view, here with labels that say it is synthetic."""

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.view import Box, FieldOfView

_CORNER = 0.2
_TEXT_COLOUR = (235, 235, 235)


class Monitor:
    """An octagonal view on the right of a black picture, with text on the left."""

    def __init__(self, size: tuple[int, int]) -> None:
        width, height = size
        tall = round(min(0.96 * height, 0.7 * width))
        wide = round(1.12 * tall)
        self.box = box = Box(width - wide - round(0.02 * width), (height - tall) // 2, wide, tall)
        cut = _CORNER * tall
        corners = [(cut, 0), (wide - cut, 0), (wide, cut), (wide, tall - cut)]
        corners += [(wide - x, tall - y) for x, y in corners]
        self.view = FieldOfView((height, width), np.add(corners, (box.x, box.y), dtype=np.float32))
        self.inside = np.ascontiguousarray(self.view.mask[box.slices])

    def show(self, picture: Pixels, time_s: float) -> Pixels:
        box = self.box
        screen = np.zeros((*self.view.shape, 3), np.uint8)
        picture = cv2.resize(picture, (box.width, box.height), interpolation=cv2.INTER_LINEAR)
        screen[box.slices] = cv2.copyTo(picture, self.inside)
        clock = f"{time_s // 60:02.0f}:{time_s % 60:05.2f}"
        for row, line in enumerate(("SYNTHETIC", "No patient", clock)):
            self._print(screen, line, 0.025 * box.height, box.y + (0.07 + 0.06 * row) * box.height)
        # Overlays are blank outside the view, so it needs a label of its own.
        self._print(screen, "SYNTHETIC PHANTOM", box.x + 0.22 * box.height, box.y + 0.06 * box.height)
        return screen

    def place(self, mask: Pixels) -> Pixels:
        """A mask of the view's picture, at the monitor's size."""
        placed = np.zeros(self.view.shape, np.uint8)
        size = self.box.width, self.box.height
        placed[self.box.slices] = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) & self.inside
        return placed

    def _print(self, screen: Pixels, text: str, x: float, y: float) -> None:
        scale = self.box.height / 950
        weight = max(1, round(1.6 * scale))
        for shift, colour in ((weight, (0, 0, 0)), (0, _TEXT_COLOUR)):  # A shadow keeps it legible on glints.
            place = round(x) + shift, round(y) + shift
            cv2.putText(screen, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, weight, cv2.LINE_AA)
