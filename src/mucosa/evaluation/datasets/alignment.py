"""Putting a model's classes and a dataset's in the same order, by name."""

from collections.abc import Sequence

import cv2
import numpy as np

from mucosa.core.errors import MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet, label_key


def shared_labels(dataset: LabelSet, predicted: Sequence[LabelSet], rest: str) -> LabelSet:
    """The dataset's labels. If a predictor has others, all classes but the first are one, named `rest`."""
    if any(labels.task != dataset.task for labels in predicted):
        raise MucosaError("Of the model and the dataset, one is about capsule cleanliness and one lesions.")
    if len(dataset) == 2 or not any(unknown_names(labels, dataset) for labels in predicted):
        return dataset
    return LabelSet((dataset.names[0], rest), dataset.task)


def unknown_names(predicted: LabelSet, dataset: LabelSet) -> list[str]:
    known = set(map(label_key, dataset.names))
    return [name for name in predicted.names[1:] if label_key(name) not in known]


def relabel(mask: Pixels, source: LabelSet, target: LabelSet) -> Pixels:
    """`target` has every class of `source`, or only two."""
    if source == target:
        return mask
    table = np.full(256, IGNORE, np.uint8)
    table[: len(source)] = [0, *(1 if len(target) == 2 else target.index(name) for name in source.names[1:])]
    return cv2.LUT(mask, table)
