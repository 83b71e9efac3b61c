"""The figures of a cleanliness model: Table 4 of Ju et al., and how well clean shares agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mucosa.capsule.visualization import class_shares, whole_crop_share
from mucosa.core.counting import ratio
from mucosa.core.errors import InputError
from mucosa.core.labels import IGNORE
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.confusion import class_means, class_scores, confusion_matrix, first_against_rest
from mucosa.evaluation.datasets.scorer import Example, Prediction, Score, Scorer
from mucosa.evaluation.datasets.summary import UNKNOWN
from mucosa.evaluation.estimates import Key, Tree
from mucosa.media.view.capsule import find_capsule_view

_SHARES = {
    "true": "True VS",
    "predicted": "Predicted VS",
    "whole_crop_true": "True VS, whole crop",
    "whole_crop_predicted": "Predicted VS, whole crop",
}
_LIMITS_OF_AGREEMENT = 1.96


@dataclass(frozen=True, eq=False, slots=True)
class CleanlinessScore(Score):
    shares: dict[str, float]
    """The clean share of the view, and of the whole crop as Ju et al. count it. Empty if nothing counts."""


class CleanlinessScorer(Scorer[CleanlinessScore]):
    method = "mIoU and Dice are over pooled pixels. VS is the mean clean share of the field of view."

    def score(self, example: Example, prediction: Prediction) -> CleanlinessScore:
        (truth, predicted), view = self.masks(example, prediction), find_capsule_view(example.picture())
        # A mask whose corners are not counted already says where its view ends.
        if (truth[[0, 0, -1, -1], [0, -1, 0, -1]] != IGNORE).any():
            truth = np.where(view.mask, truth, np.uint8(IGNORE))
        confusion = confusion_matrix(truth, predicted, len(self.labels))
        if (truth == IGNORE).all():
            return CleanlinessScore(example.sample, confusion, {})
        if not confusion.any():
            raise InputError(example.sample.image, "its predicted mask leaves every pixel uncounted (255)")
        predicted = np.where(truth == IGNORE, truth, predicted)
        clean = [float(class_shares(mask, len(self.labels))[0]) for mask in (truth, predicted)]
        shares = [*clean, *(whole_crop_share(share, view) for share in clean)]
        return CleanlinessScore(example.sample, confusion, dict(zip(_SHARES, shares, strict=True)))

    def main_figures(self) -> dict[Key, str]:
        figures: dict[Key, str] = {("pooled", "miou"): "mIoU", ("pooled", "mean_dice"): "Dice"}
        if len(self.labels) > 2:
            figures |= {("two_class", "miou"): "2-class mIoU", ("two_class", "mean_dice"): "2-class Dice"}
        return figures | {("vs", name): title for name, title in _SHARES.items()}

    def details(self, scores: Sequence[CleanlinessScore], patients: Tree) -> Tree:
        units = clean_shares(scores, patients)
        return {"agreement": {unit: _bland_altman(pairs) for unit, pairs in units.items()}}

    def tally(self, scores: Sequence[CleanlinessScore]) -> Tally:
        shares = {name: np.array([score.shares.get(name, 0.0) for score in scores]) for name in _SHARES}
        errors = shares["predicted"] - shares["true"]
        frames = np.array([bool(score.shares) for score in scores], float)
        return (
            super().tally(scores) | shares | {"frames": frames, "error": errors, "frame_error": abs(errors)}
        )

    def figures(self, sums: Tally) -> Tree:
        return super().figures(sums) | {
            "two_class": class_means(class_scores(first_against_rest(sums["confusion"]))),
            "vs": {name: ratio(sums[name], sums["frames"]) for name in (*_SHARES, "error", "frame_error")},
        }

    def row(self, score: CleanlinessScore) -> dict[str, Any]:
        return super().row(score) | {f"vs_{name}": score.shares.get(name) for name in _SHARES}


def clean_shares(scores: Sequence[CleanlinessScore], patients: Tree) -> dict[str, list[tuple[float, float]]]:
    """True and predicted values, for known `patients` and for `frames`."""
    units = {
        "patients": [row["vs"] for patient, row in patients.items() if patient != UNKNOWN],
        "frames": [score.shares for score in scores],
    }
    return {
        unit: [(row["true"], row["predicted"]) for row in rows if row.get("true") is not None]
        for unit, rows in units.items()
    }


def _bland_altman(pairs: list[tuple[float, float]]) -> Tree | None:
    if len(pairs) < 2:
        return None
    errors = np.diff(pairs)
    bias, spread = float(errors.mean()), _LIMITS_OF_AGREEMENT * float(errors.std(ddof=1))
    return {
        "count": len(pairs),
        "bias": bias,
        "limits": (bias - spread, bias + spread),
        "largest_error": float(np.abs(errors).max()),
    }
