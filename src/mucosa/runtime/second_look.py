"""Looking again, closer and from another angle, at a small or doubtful find."""

from collections.abc import Callable

import cv2
import numpy as np

from mucosa.core.segmentation import Logits, resize_planes
from mucosa.core.view import Box, FieldOfView
from mucosa.runtime.regions import lesion_log_odds

_FAINTEST, _CLEAR, _BEYOND_DOUBT = -1.0, 1.0, 7.0
_FAR_BELOW_PEAK = 6.0
"""All in log-odds. Beside a strong lesion, only clear marks widen the window."""
_CONTEXT = 2.5
"""The window's side, in lesions."""
_CLOSEST = 0.625
"""As a share of the view: any closer, and the network meets a scale that it never trained on."""


def with_second_look(first: Logits, view: FieldOfView, look: Callable[[FieldOfView, int], Logits]) -> Logits:
    """The mean of the first look, the view turned, and a close-up turned the other way.

    `look` takes a number of quarter turns. Most pictures need only the first. The result has twice its size.
    """
    side = 2 * first.shape[-1]
    logits = resize_planes(first, (side, side))
    window = _window(lesion_log_odds(first), side)
    if window is None:
        return logits
    x, y, width, height = view.box
    left, right = (x + round(edge * width / side) for edge in (window.x, window.x + window.width))
    top, bottom = (y + round(edge * height / side) for edge in (window.y, window.y + window.height))
    close_up = look(view.cropped_to(left, top, max(1, right - left), max(1, bottom - top)), 1)
    logits = (logits + resize_planes(look(view, -1), (side, side))) / 2
    inside = logits[:, *window.slices]
    inside += (resize_planes(close_up, (window.height, window.width)) - inside) / 3
    return logits


def _window(odds: Logits, side: int) -> Box | None:
    """A square around all that is suspicious, on a grid of `side` cells, if it is worth a look."""
    peak = odds.max()
    if not peak > _FAINTEST:
        return None
    suspicious = odds > np.clip(peak - _FAR_BELOW_PEAK, _FAINTEST, _CLEAR)
    x, y, width, height = (2 * value for value in cv2.boundingRect(suspicious.view(np.uint8)))
    wanted, smallest = _CONTEXT * max(width, height), _CLOSEST * side
    if wanted > smallest and peak > _BEYOND_DOUBT:
        return None
    size = round(min(side, max(wanted, smallest)))
    left, top = (min(max(0, centre - size // 2), side - size) for centre in (x + width // 2, y + height // 2))
    return Box(left, top, size, size)
