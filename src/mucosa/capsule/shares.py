"""From one frame's segmentation to its shares."""

import math

from mucosa.capsule.visualization import class_shares, whole_crop_share
from mucosa.core.segmentation import Segmentation

_GRID = (128, 128)
"""Shares are counted at this size, whatever the picture's."""


def shares_of(result: Segmentation) -> tuple[float, float, float, float]:
    """The clean, non-clean and dark shares of the view, and the paper's figure."""
    shares = class_shares(result.class_map(_GRID), len(result.labels))
    dark = result.labels.dark_index
    clean, non_clean = float(shares[0]), float(shares[1:].sum())
    return clean, non_clean, float(shares[dark]) if dark else math.nan, whole_crop_share(clean, result.view)
