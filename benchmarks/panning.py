"""Video made from a still, since no public recording with a truth is at hand."""

from collections.abc import Iterator

import cv2
import numpy as np

from mucosa.core.frame import Frame, Pixels
from mucosa.media.view.monitor import find_view

PAN_S = 3
PAN_SIDE = 384


def pan(rgb: Pixels, seed: int, fps: int = 25, seconds: int = PAN_S) -> Iterator[Frame]:
    """A window of 70% of the view that circles, turns and zooms over one picture, with sensor noise."""
    random = np.random.default_rng(seed)
    box = find_view(rgb).box
    side, start = min(box.width, box.height), random.uniform(0, 2 * np.pi)
    noise = random.normal(0, 2, (PAN_SIDE + fps * seconds, PAN_SIDE, 3)).round().astype(np.int16)
    for index in range(fps * seconds):
        phase = start + 2 * np.pi * index / (fps * seconds)
        centre = (
            box.x + box.width * (0.5 + 0.1 * np.cos(phase)),
            box.y + box.height * (0.5 + 0.1 * np.sin(phase)),
        )
        scale = PAN_SIDE / (side * (0.7 + 0.05 * np.sin(2 * phase)))
        warp = cv2.getRotationMatrix2D(centre, 8 * np.sin(phase), scale)
        warp[:, 2] += PAN_SIDE / 2 - np.array(centre)
        window = cv2.warpAffine(rgb, warp, (PAN_SIDE, PAN_SIDE))
        yield Frame(
            cv2.add(window, noise[index : index + PAN_SIDE], dtype=cv2.CV_8U), "pan", index, index / fps
        )
