"""What each sample contributes to the sums that all figures are computed from."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mucosa.core.counting import Floats
from mucosa.core.labels import LabelSet
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.confusion import class_scores, mean_of_defined
from mucosa.evaluation.scoring import Cleanliness, Record

SIZES = ("under 1%", "1 to 5%", "5 to 20%", "20% or more")
"""Lesion sizes, as shares of the picture."""
_SIZE_LIMITS = (0.01, 0.05, 0.2)


def tally(records: Sequence[Record], labels: LabelSet) -> Tally:
    confusion = np.array([record.confusion for record in records], float)
    present = confusion.sum(axis=-1) > 0
    # An image counts towards a class's mean only if it contains the class.
    scores = {name: np.where(present, values, 0.0) for name, values in class_scores(confusion).items()}
    weights = _patient_weights(records, present.astype(float))
    return {
        "samples": np.ones(len(records)),
        "confusion": confusion,
        "images": present.astype(float),
        **scores,
        "patients": weights,
        "patient_dice": weights * scores["dice"],
        **(_cleanliness(records) if not labels.task.has_lesions else _lesions(records, len(labels))),
    }


def lesion_dice(records: Sequence[Record]) -> Floats:
    """For each image, the mean Dice of the lesion classes that it contains; NaN if none is outlined."""
    confusion = np.array([record.confusion for record in records])
    dice = np.where(confusion.sum(axis=-1) > 0, class_scores(confusion)["dice"], np.nan)
    return mean_of_defined(dice[:, 1:])


def _patient_weights(records: Sequence[Record], present: Floats) -> Floats:
    """For each class, weights that add up to 1 over each patient's images of it."""
    patients = [record.sample.patient or record.sample.group for record in records]
    cells = np.argwhere(present).tolist()
    images = Counter((patients[row], label) for row, label in cells)
    weights = np.zeros_like(present)
    weights[present > 0] = [1 / images[patients[row], label] for row, label in cells]
    return weights


def _cleanliness(records: Sequence[Record]) -> Tally:
    nothing = Cleanliness(0.0, 0.0, 0.0, 0.0)
    shares = np.array([record.cleanliness or nothing for record in records])
    return {
        "frames": np.array([record.cleanliness is not None for record in records], float),
        "cleanliness": shares,
        "frame_error": np.abs(shares[:, 1] - shares[:, 0]),
    }


def _lesions(records: Sequence[Record], classes: int) -> Tally:
    by_class = {name: np.zeros((len(records), classes)) for name in ("lesions", "found", "false")}
    by_size = {name: np.zeros((len(records), len(SIZES))) for name in ("lesions", "found", "images", "dice")}
    for row, (record, dice) in enumerate(zip(records, lesion_dice(records), strict=True)):
        match = record.lesions
        sizes = [bisect(_SIZE_LIMITS, lesion.size) for lesion in match.lesions]
        for lesion, size in zip(match.lesions, sizes, strict=True):
            for table, column in ((by_class, lesion.label), (by_size, size)):
                table["lesions"][row, column] += 1
                table["found"][row, column] += lesion.found
        for label, count in match.false_regions.items():
            by_class["false"][row, label] = count
        if match.lesions and not record.sample.boxes:
            by_size["images"][row, max(sizes)] = 1
            by_size["dice"][row, max(sizes)] = dice
    negatives = np.array([record.is_negative for record in records], float)
    return {
        **by_class,
        **{f"size_{name}": table for name, table in by_size.items()},
        "negatives": negatives,
        "alarms": negatives * by_class["false"].any(axis=1),
    }
