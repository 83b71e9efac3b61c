"""Distillation: a stronger model fills in what the annotations leave open."""

import numpy as np

from mucosa.core.errors import MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet, label_key
from mucosa.data.dataset import Sample
from mucosa.runtime.segmenter import Segmenter

_PLAUSIBLE_FILL = 0.3
"""A lesion fills at least this much of its box. Below it, the teacher has missed the lesion."""


class Teacher:
    """Asked once a picture, before training. Its masks are model-labelled and never enter the dataset."""

    def __init__(self, model: Segmenter, labels: LabelSet, weight: float) -> None:
        if sorted(map(label_key, model.labels.names)) != sorted(map(label_key, labels.names)):
            theirs, ours = ", ".join(model.labels.names), ", ".join(labels.names)
            raise MucosaError(f"The teacher's labels ({theirs}) are not the dataset's ({ours}).")
        self._model = model
        self._order = [model.labels.index(name) for name in labels.names]
        self._weight = weight

    def advise(self, sample: Sample, rgb: Pixels, truth: Pixels) -> Pixels:
        """Improve a C x H x W target: outline boxes, label uncounted pixels, and soften the rest."""
        counted = truth.any(axis=0)
        is_negative = self._model.labels.task.has_lesions and not truth[1:].any()
        if counted.all() and not sample.boxes and (is_negative or not self._weight):
            return truth
        result = self._model.segment(rgb)
        opinion = 255 * result.probabilities[self._order]
        if sample.boxes:
            return _outline_boxes(sample, truth, opinion)
        weight = np.where(counted, np.float32(self._weight), result.view.mask)
        return (truth + weight * (opinion - truth)).round().astype(np.uint8)


def _outline_boxes(sample: Sample, ellipses: Pixels, opinion: np.ndarray) -> Pixels:
    target = ellipses.copy()
    for index, box in sample.boxes:
        lesion = (255 - opinion[0][box.slices]).round().astype(np.uint8)
        if (lesion > 127).mean() >= _PLAUSIBLE_FILL:
            target[:, *box.slices] = 0
            target[0][box.slices], target[index][box.slices] = 255 - lesion, lesion
    return target
