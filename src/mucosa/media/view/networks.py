"""The two small bundled networks that read a monitor frame. models/view/build.py makes them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.engine import Engine
from mucosa.core.frame import Pixels

BUNDLED = Path(__file__).parent / "bundled"
TEXT_CELL = 8
WHOLE_FRAME_SIZE = (160, 128)
"""The larger of the two sizes that the layout network learned at."""

_BRIGHT = 160
_MOST_GAIN = 6


class Layout(NamedTuple):
    view: NDArray[np.float32]
    """The log-odds that each cell of 4 pixels belongs to an endoscope's picture."""
    outside: float
    """The log-odds that it was taken outside the body."""
    quality: NDArray[np.float32]
    """The logits of clear, blurred and wall contact."""


def read_layout(rgb: Pixels) -> Layout:
    """Sides are multiples of 32."""
    planes = _engine("layout")(_brightened(rgb))
    return Layout(planes[0], float(planes[1, 0, 0]), planes[2:, 0, 0])


def read_text(rgb: Pixels) -> NDArray[np.float32]:
    """The log-odds that a line of text touches each cell. Sides are multiples of 16."""
    return _engine("text")(_brightened(rgb))[0]


@cache
def _engine(name: str) -> Engine:
    return Engine(BUNDLED / f"{name}.onnx", "cpu", 1)


def _brightened(rgb: Pixels) -> Pixels:
    """What a fade or a dim room hides, a reader could bring back."""
    peak = int(rgb.max())
    return rgb if peak >= _BRIGHT else cv2.convertScaleAbs(rgb, alpha=min(_BRIGHT / max(peak, 1), _MOST_GAIN))
