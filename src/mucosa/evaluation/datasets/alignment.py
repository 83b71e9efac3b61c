"""Putting a model's classes and a dataset's in the same order, by name."""

from collections.abc import Sequence

import cv2
import numpy as np

from mucosa.core.errors import MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE_TWO_CLASS, IGNORE, LabelSet, label_key
from mucosa.core.task import Task

REST = {Task.LESIONS: "any lesion", Task.CLEANLINESS: CAPSULE_TWO_CLASS.names[1]}


def merged(labels: LabelSet) -> LabelSet:
    """The first class, and all the others as one."""
    return labels if len(labels) == 2 else LabelSet((labels.names[0], REST[labels.task]), labels.task)


def shared_labels(dataset: LabelSet, predicted: Sequence[LabelSet]) -> LabelSet:
    """The dataset's labels, merged if a predictor has others."""
    if any(labels.task != dataset.task for labels in predicted):
        raise MucosaError("Of the model and the dataset, one is about capsule cleanliness and one lesions.")
    return merged(dataset) if any(unknown_names(labels, dataset) for labels in predicted) else dataset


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
