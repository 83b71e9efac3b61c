"""Drawn pictures of an endoscopy monitor, for the colour models of `tiny_models`."""

import cv2
import numpy as np
from tiny_models import LESION, TISSUE

VIEW = (260, 20, 360, 320)
OCTAGON = np.array(
    [[310, 20], [570, 20], [619, 70], [619, 290], [570, 339], [310, 339], [260, 290], [260, 70]]
)


def monitor(lesions=(), border=0, scale=1):
    """A 640 x 360 frame with a name, an inset and a picture in the picture; also its view and its lesions."""
    shape = (360 * scale, 640 * scale)
    view = cv2.fillConvexPoly(np.zeros(shape, np.uint8), OCTAGON * scale, 1)
    truth = np.zeros(shape, np.uint8)
    for x, y, radius in lesions:
        cv2.circle(truth, (x * scale, y * scale), radius * scale, 1, -1)
    truth &= view
    rgb = np.full((*shape, 3), border, np.uint8)
    rgb[view > 0], rgb[truth > 0] = TISSUE, LESION
    cv2.putText(rgb, "NAME 01/02/1950", (60 * scale, 150 * scale), 0, 0.7 * scale, (255, 255, 255), scale)
    rgb[220 * scale :, : 262 * scale] = (40, 170, 140)
    rgb[10 * scale : 100 * scale, 100 * scale : 200 * scale] = TISSUE
    return rgb, view, truth


def dice(first, second):
    return 2 * np.sum((first > 0) & (second > 0)) / (np.sum(first > 0) + np.sum(second > 0))
