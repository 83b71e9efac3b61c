"""How much of a capsule frame is clean: the definitions that scoring and evaluation share."""

import math

import cv2

from mucosa.core.counting import Floats, histogram, ratio
from mucosa.core.frame import Pixels
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import FieldOfView

_GRID = (128, 128)
"""Shares are counted at this size, whatever the picture's."""


def shares_of(result: Segmentation) -> tuple[float, float, float, float]:
    """The clean, non-clean and dark shares of the view, and the paper's figure."""
    shares = class_shares(result.class_map(_GRID), len(result.labels))
    dark = result.labels.dark_index
    clean, non_clean = float(shares[0]), float(shares[1:].sum())
    return clean, non_clean, float(shares[dark]) if dark else math.nan, whole_crop_share(clean, result.view)


def class_shares(mask: Pixels, classes: int) -> Floats:
    """Each class's share of the counted pixels (those that are not 255). NaN if there are none."""
    counts = histogram([mask], classes)
    return ratio(counts, counts.sum())


def whole_crop_share(clean: float, view: FieldOfView) -> float:
    """Ju et al.'s figure, from the clean share of the view: the crop's black corners count as clean too.

    The crop is the view's bounding box, which in a 576 px PillCam export is their central 512 px.
    """
    view_share = cv2.contourArea(view.outline) / (view.box.width * view.box.height)
    return 1 - (1 - clean) * view_share
