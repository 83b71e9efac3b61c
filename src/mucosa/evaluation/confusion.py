"""The confusion matrix, and every pixel metric that follows from it.

Metrics take a C x C matrix or any stack of them. A figure that is undefined is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mucosa.core.counting import Floats, histogram, ratio
from mucosa.core.frame import Pixels

SCORES = {
    "dice": "Dice",
    "iou": "IoU",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "accuracy": "Accuracy",
}


def confusion_matrix(truth: Pixels, predicted: Pixels, classes: int) -> NDArray[np.int64]:
    """Pixel counts, with true classes in rows. A pixel that is 255 in either mask is not counted."""
    if truth.shape != predicted.shape:
        raise ValueError(f"Masks of different shapes: {truth.shape} and {predicted.shape}")
    return histogram([truth, predicted], classes)


def mean_of_defined(values: Floats) -> Floats:
    """The mean over the last axis, leaving NaN out."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def class_scores(confusion: NDArray[Any]) -> dict[str, Floats]:
    """`dice`, `iou`, `precision`, `recall`, `f1` and `accuracy` of each class against the rest."""
    return _scores(*_outcomes(confusion))


def class_means(scores: dict[str, Floats], first: int = 0) -> dict[str, Floats]:
    """`miou` and `mean_dice`, over the classes from `first` on."""
    return {
        mean: mean_of_defined(scores[name][..., first:])
        for mean, name in (("miou", "iou"), ("mean_dice", "dice"))
    }


def micro_scores(confusion: NDArray[Any]) -> dict[str, Floats]:
    """The same scores with the outcomes of all classes added up, background included."""
    return _scores(*(count.sum(axis=-1) for count in _outcomes(confusion)))


def first_against_rest(confusion: NDArray[Any]) -> NDArray[Any]:
    """The 2 x 2 matrix that results when every class but the first is merged."""
    return np.add.reduceat(np.add.reduceat(confusion, [0, 1], axis=-1), [0, 1], axis=-2)


def _outcomes(confusion: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    true, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)
    pixels = np.broadcast_to(true.sum(axis=-1, keepdims=True), true.shape)
    return hits, true, predicted, pixels


def _scores(*outcomes: NDArray[Any]) -> dict[str, Floats]:
    hits, true, predicted, pixels = outcomes
    dice = ratio(2 * hits, true + predicted)
    return {
        "dice": dice,
        "iou": ratio(hits, true + predicted - hits),
        # Predicting nothing where there is something scores 0, so that a miss cannot drop out of a mean.
        "precision": np.where((predicted == 0) & (true > 0), 0.0, ratio(hits, predicted)),
        "recall": ratio(hits, true),
        "f1": dice,
        "accuracy": ratio(pixels - true - predicted + 2 * hits, pixels),
    }
