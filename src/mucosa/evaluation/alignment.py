"""Putting a model's classes and a dataset's in the same order, by name."""

from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np

from mucosa.core.errors import MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet


def scoring_labels(dataset: LabelSet, predicted: Iterable[LabelSet]) -> LabelSet:
    """The dataset's labels, unless a capsule model can only tell clean from non-clean."""
    coarser = (labels for labels in predicted if _is_two_class(labels) and len(dataset) > 2)
    return next(coarser, dataset) if not dataset.task.has_lesions else dataset


def class_table(source: LabelSet, target: LabelSet) -> Pixels:
    """For each of the 256 mask values under `source`, its value under `target`."""
    table = np.full(256, IGNORE, np.uint8)
    table[: len(source)] = [_counterpart(index, source, target) for index in range(len(source))]
    return table


def relabel(mask: Pixels, source: LabelSet, target: LabelSet) -> Pixels:
    return mask if source == target else cv2.LUT(mask, class_table(source, target))


def _is_two_class(labels: LabelSet) -> bool:
    return not labels.task.has_lesions and len(labels) == 2


def _counterpart(index: int, source: LabelSet, target: LabelSet) -> int:
    name = source.names[index]
    with suppress(ValueError):
        return target.index(name)
    if source.task == target.task:
        if index == 0:
            return 0
        if _is_two_class(target):
            return 1
        advice = "If it goes by another name there, import the annotations again with --rename."
    else:
        advice = "One is about capsule cleanliness and the other about lesions."
    raise MucosaError(
        f"The model's label '{name}' is not among the dataset's ({', '.join(target.names)}). {advice}"
    )
