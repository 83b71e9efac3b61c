"""The figures of a lesion model: lesions found, false regions, and frames marked that hold none."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mucosa.core.counting import Floats, ratio
from mucosa.core.labels import IGNORE
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.confusion import class_means, class_scores, confusion_matrix, micro_scores
from mucosa.evaluation.datasets.scorer import Example, Prediction, Score, Scorer
from mucosa.evaluation.estimates import Key, Tree, by_name
from mucosa.evaluation.lesions.matching import LesionMatch, match_lesions

SIZES = ("under 1%", "1 to 5%", "5 to 20%", "20% or more")
"""Lesion sizes, as shares of the picture."""
_SIZE_LIMITS = (0.01, 0.05, 0.2)


@dataclass(frozen=True, eq=False, slots=True)
class LesionScore(Score):
    match: LesionMatch
    dice: float | None
    """The mean over the lesion classes that are outlined in the picture."""

    @property
    def is_negative(self) -> bool:
        return not self.match.lesions and bool(self.confusion.any())


class LesionScorer(Scorer[LesionScore]):
    rest = "any lesion"
    method = "Dice and IoU are means over the images that contain a lesion, with background left out."

    def score(self, example: Example, prediction: Prediction) -> LesionScore:
        sample, (truth, predicted) = example.sample, self.masks(example, prediction)
        # Where a prediction says "not counted" it marks no lesion; it cannot excuse itself.
        predicted = predicted * (predicted != IGNORE)
        confusion = confusion_matrix(truth, predicted, len(self.labels)) * (not sample.boxes)
        dice = class_scores(confusion)["dice"][1:][confusion[1:].any(axis=1)]
        boxes = [(1 if len(self.labels) == 2 else label, box) for label, box in sample.boxes]
        match = match_lesions(truth, predicted, boxes)
        return LesionScore(sample, confusion, match, float(dice.mean()) if len(dice) else None)

    def main_figures(self) -> dict[Key, str]:
        return {
            ("mean_dice",): "Dice",
            ("miou",): "IoU",
            ("lesions", "recall"): "Lesion recall",
            ("lesions", "precision"): "Lesion precision",
            ("lesions", "f1"): "Lesion F1",
            ("negatives", "false_alarm_rate"): "False-alarm rate",
        }

    def details(self, scores: Sequence[LesionScore], patients: Tree) -> Tree:
        return {}

    def tally(self, scores: Sequence[LesionScore]) -> Tally:
        by_class = np.zeros((len(scores), len(self.labels), 3))
        by_size = np.zeros((len(scores), len(SIZES), 4))
        for row, score in enumerate(scores):
            sizes = [bisect(_SIZE_LIMITS, lesion.size) for lesion in score.match.lesions]
            for lesion, size in zip(score.match.lesions, sizes, strict=True):
                by_class[row, lesion.label, :2] += 1, lesion.found
                by_size[row, size, :2] += 1, lesion.found
            for label, count in score.match.false_regions.items():
                by_class[row, label, 2] = count
            if score.dice is not None:
                by_size[row, max(sizes), 2:] = 1, score.dice
        negatives = np.array([score.is_negative for score in scores], float)
        alarms = negatives * [score.match.false > 0 for score in scores]
        own = {"by_class": by_class, "by_size": by_size, "negatives": negatives, "alarms": alarms}
        return super().tally(scores) | own

    def figures(self, sums: Tally) -> Tree:
        lesions, found, images, dice = np.moveaxis(sums["by_size"], -1, 0)
        sizes = {"lesions": lesions, "found": found, "images": images}
        return super().figures(sums) | {
            "lesions": {
                **_detection(sums["by_class"].sum(axis=-2)),
                "classes": by_name(_detection(sums["by_class"]), self.labels.names, 1),
            },
            "negatives": {
                "images": sums["negatives"],
                "false_alarms": sums["alarms"],
                "false_alarm_rate": ratio(sums["alarms"], sums["negatives"]),
            },
            "by_size": by_name(sizes | {"recall": ratio(found, lesions), "dice": ratio(dice, images)}, SIZES),
            "with_background": {
                "miou": class_means(class_scores(sums["confusion"]))["miou"],
                **{f"micro_{name}": value for name, value in micro_scores(sums["confusion"]).items()},
            },
        }

    def row(self, score: LesionScore) -> dict[str, Any]:
        match = score.match
        return super().row(score) | {
            "lesions": len(match.lesions),
            "found": match.found,
            "false_regions": match.false,
            "largest_lesion": max((lesion.size for lesion in match.lesions), default=None),
            "false_alarm": int(match.false > 0) if score.is_negative else None,
        }


def _detection(counts: Floats) -> dict[str, Floats]:
    lesions, found, false = np.moveaxis(counts, -1, 0)
    # Without a lesion to find, precision could only be 0; the false-alarm rate speaks for those images.
    possible = lesions > 0
    return {
        "lesions": lesions,
        "found": found,
        "false_regions": false,
        "recall": ratio(found, lesions),
        "precision": ratio(found, (found + false) * possible),
        "f1": ratio(2 * found, (lesions + found + false) * possible),
    }
