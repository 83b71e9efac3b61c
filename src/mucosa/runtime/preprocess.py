"""From a picture to a network's input. Training, evaluation and inference all come through here."""

import numpy as np
from PIL import Image

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.view import FieldOfView
from mucosa.runtime.card import InputSpec
from mucosa.runtime.tasks import TASKS

_CENTRE_MARGIN = (576 - 512) / 2 / 576


def choose_view(rgb: Pixels, spec: InputSpec, labels: LabelSet) -> FieldOfView:
    """The field of view of one picture, cropped for the network."""
    return crop_view(TASKS[labels.task].view_of(rgb), spec)


def crop_view(view: FieldOfView, spec: InputSpec) -> FieldOfView:
    """`view`, with the part of the picture that the network sees as its box."""
    height, width = view.shape
    if spec.crop == "none":
        return view.cropped_to(0, 0, width, height)
    margin = round(width * _CENTRE_MARGIN)
    # Only a raw export has the text border that the centre crop is there to remove.
    has_border = height == width and min(view.box.x, view.box.y) >= margin / 2
    if spec.crop == "centre" and has_border:
        return view.cropped_to(margin, margin, width - 2 * margin, height - 2 * margin)
    return view


def network_input(picture: Frame | Pixels, view: FieldOfView, spec: InputSpec) -> Pixels:
    frame = picture if isinstance(picture, Frame) else Frame(picture)
    box, size = view.box, (spec.size, spec.size)
    if spec.interpolation == "bicubic":
        return np.asarray(Image.fromarray(frame.rgb[box.slices]).resize(size, Image.Resampling.BICUBIC))
    smooth = spec.interpolation == "area" and max(box.width, box.height) > 1.5 * spec.size
    return frame.resized(box, size, smooth)
