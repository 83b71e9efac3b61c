"""From a picture to a network's input. Training, evaluation and inference all come through here."""

import cv2
import numpy as np
from PIL import Image

from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.view import FieldOfView
from mucosa.media.capsule_view import find_capsule_view
from mucosa.media.field_of_view import find_view
from mucosa.runtime.card import InputSpec

_CENTRE_MARGIN = (576 - 512) / 2 / 576


def find_view_for(labels: LabelSet, rgb: Pixels) -> FieldOfView:
    """A capsule's view must include what is dark; a lesion's need not."""
    return find_capsule_view(rgb) if labels.is_capsule else find_view(rgb)


def choose_view(
    rgb: Pixels, spec: InputSpec, labels: LabelSet, found: FieldOfView | None = None
) -> FieldOfView:
    """The part of the picture that the network sees, given the field of view if it is already known."""
    view = found or find_view_for(labels, rgb)
    height, width = view.shape
    if spec.crop == "none":
        return view.cropped_to(0, 0, width, height)
    margin = round(width * _CENTRE_MARGIN)
    # Only a raw export has the text border that the centre crop is there to remove.
    has_border = height == width and min(view.box.x, view.box.y) >= margin / 2
    if spec.crop == "centre" and has_border:
        return view.cropped_to(margin, margin, width - 2 * margin, height - 2 * margin)
    return view


def network_input(rgb: Pixels, view: FieldOfView, spec: InputSpec) -> Pixels:
    crop, size = rgb[view.box.slices], (spec.size, spec.size)
    if spec.interpolation == "bicubic":
        return np.asarray(Image.fromarray(crop).resize(size, Image.Resampling.BICUBIC))
    if max(crop.shape[:2]) > 1.5 * spec.size:
        # Sampling to twice the size and halving is close to a true area mean, at a tenth of its cost.
        crop = cv2.resize(crop, (2 * spec.size, 2 * spec.size), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(crop, size, interpolation=cv2.INTER_LINEAR)
