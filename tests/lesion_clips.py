"""Small pictures and clips in which `tiny_models.colour_model` finds discs."""

import cv2
import numpy as np
from tiny_models import LESION, TISSUE

from mucosa.media.video.writer import VideoWriter

BORDER = 80


def tissue(shift=0, size=240):
    """Textured mucosa, seen by a camera that has moved so that it lies `shift` pixels to the right."""
    grain = np.random.default_rng(0).normal(0, 1, (size // 5, size // 5)).astype(np.float32)
    grain = cv2.resize(grain, (size, size), interpolation=cv2.INTER_CUBIC)
    return np.clip(np.roll(grain, shift, axis=1)[..., None] * 8 + TISSUE, 0, 255).astype(np.uint8)


def monitor(*discs, colour=LESION):
    """A 240 x 320 frame: a name burned into a border, beside a view with discs (x, y, radius)."""
    rgb = np.zeros((240, 240 + BORDER, 3), np.uint8)
    rgb[:, BORDER:] = tissue()
    cv2.putText(rgb, "DOE", (6, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    for x, y, radius in discs:
        cv2.circle(rgb, (x, y), radius, colour, cv2.FILLED)
    return rgb


def write_clip(path, frames, lesion_in=(), fps=25):
    """A clip with a drifting disc in the frames numbered in `lesion_in`."""
    with VideoWriter(path) as writer:
        for index in range(frames):
            discs = [(170 + index % 60, 120, 30)] if index in lesion_in else []
            writer.write(monitor(*discs), index / fps)
    return path
