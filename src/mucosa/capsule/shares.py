"""From one frame's segmentation to its shares."""

import math

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet, label_key
from mucosa.core.segmentation import Segmentation
from mucosa.evaluation.visualization import class_shares, whole_crop_share

_GRID = (128, 128)
"""Shares are counted at this size, whatever the picture's."""
_BLACK = 12


def shares_of(result: Segmentation) -> tuple[float, float, float, float]:
    """The clean, non-clean and dark shares of the view, and the paper's figure."""
    shares = class_shares(classes_of(result, _GRID), len(result.labels))
    dark = dark_class(result.labels)
    clean, non_clean = float(shares[0]), float(shares[1:].sum())
    return clean, non_clean, float(shares[dark]) if dark else math.nan, whole_crop_share(clean, result.view)


def classes_of(result: Segmentation, shape: tuple[int, int]) -> Pixels:
    """The model's classes over the view's box, except that black is dark whatever the model says."""
    classes = result.class_map(shape)
    picture = cv2.resize(
        result.frame.rgb[result.view.box.slices], shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    black = (cv2.inRange(picture, (0, 0, 0), (_BLACK,) * 3) > 0) & (classes != IGNORE)
    # Only areas: a sliver of border within the view's outline is no darkness.
    side = 2 * max(1, shape[0] // 64) + 1
    core = cv2.erode(black.view(np.uint8), np.ones((side, side), np.uint8))
    if cv2.countNonZero(core):
        black &= cv2.dilate(core, np.ones((3 * side, 3 * side), np.uint8)) > 0
        classes[black] = dark_class(result.labels) or 1
    return classes


def full_mask(result: Segmentation) -> Pixels:
    mask, box = np.full(result.view.shape, IGNORE, np.uint8), result.view.box
    mask[box.slices] = classes_of(result, (box.height, box.width))
    return mask


def dark_class(labels: LabelSet) -> int | None:
    return next((index for index, name in enumerate(labels.names) if label_key(name) == "dark"), None)
