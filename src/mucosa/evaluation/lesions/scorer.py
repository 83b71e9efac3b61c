"""The figures of a lesion model: lesions found, false regions, and frames marked that hold none."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mucosa.core.counting import Floats, ratio
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.confusion import (
    class_means,
    class_scores,
    confusion_matrix,
    first_against_rest,
    micro_scores,
)
from mucosa.evaluation.datasets.scorer import Example, Prediction, Score, Scorer
from mucosa.evaluation.estimates import Key, Tree, by_name
from mucosa.evaluation.lesions import paper_measures
from mucosa.evaluation.lesions.curve import match_with_confidences, operating_curve
from mucosa.evaluation.lesions.matching import LesionMatch, match_lesions

SIZES = ("under 1%", "1 to 5%", "5 to 20%", "20% or more")
"""Lesion sizes, as shares of the picture."""
_SIZE_LIMITS = (0.01, 0.05, 0.2)


@dataclass(frozen=True, eq=False, slots=True)
class LesionScore(Score):
    match: LesionMatch
    dice: float | None
    """The mean over the lesion classes that are outlined in the picture."""
    any_class: LesionMatch
    """A match that minds no class. Its lesions have the dataset's classes, and its regions `labels`."""
    labels: LabelSet
    unfiltered: LesionMatch | None
    unfiltered_dice: float | None
    """The same match and its Dice with no minimum confidence, where regions have confidences."""
    paper: Tally | None

    @property
    def is_negative(self) -> bool:
        return not self.match.lesions and bool(self.confusion.any())


class LesionScorer(Scorer[LesionScore]):
    method = "Dice and IoU are means over the images that contain a lesion, with background left out."

    def score(self, example: Example, prediction: Prediction) -> LesionScore:
        sample = example.sample
        # Where a prediction says "not counted" it marks no lesion; it cannot excuse itself.
        prediction = replace(prediction, mask=prediction.mask * (prediction.mask != IGNORE))
        truth, predicted = self.masks(example, prediction)
        confusion = confusion_matrix(truth, predicted, len(self.labels)) * (not sample.boxes)
        dice = class_scores(confusion)["dice"][1:][confusion[1:].any(axis=1)]
        match = any_class = match_lesions(example.truth, prediction.mask, sample.boxes, by_class=False)
        if len(self.labels) > 2:
            match = match_lesions(truth, predicted, sample.boxes)
        unfiltered, unfiltered_dice, paper = None, None, None
        if prediction.unfiltered:
            unfiltered = match_with_confidences(example, prediction.unfiltered)
            if len(dice):
                unfiltered_dice = _any_lesion_dice(example.truth, prediction.unfiltered.mask)
        if self.options.paper_measures and len(dice):
            probabilities = prediction.probabilities() if prediction.probabilities else prediction.mask > 0
            paper = paper_measures.of_picture(probabilities, example.truth)
        return LesionScore(
            sample,
            confusion,
            match,
            float(dice.mean()) if len(dice) else None,
            any_class,
            prediction.labels,
            unfiltered,
            unfiltered_dice,
            paper,
        )

    def main_figures(self) -> dict[Key, str]:
        figures: dict[Key, str] = {
            ("mean_dice",): "Dice",
            ("miou",): "IoU",
            ("lesions", "recall"): "Lesion recall",
            ("lesions", "precision"): "Lesion precision",
            ("lesions", "f1"): "Lesion F1",
            ("negatives", "false_alarm_rate"): "False-alarm rate",
        }
        if len(self.labels) > 2:
            figures |= {("any_lesion", "dice"): "Dice, any lesion", ("any_lesion", "f1"): "F1, any lesion"}
        return figures

    def details(self, scores: Sequence[LesionScore], patients: Tree) -> Tree:
        return {"lesion_confusion": self._lesion_confusion(scores), "curve": operating_curve(scores)}

    def tally(self, scores: Sequence[LesionScore]) -> Tally:
        by_class = np.zeros((len(scores), len(self.labels), 3))
        by_size = np.zeros((len(scores), len(SIZES), 4))
        last = len(self.labels) - 1  # Where classes are merged, they are all this one.
        for row, score in enumerate(scores):
            sizes = [bisect(_SIZE_LIMITS, lesion.size) for lesion in score.match.lesions]
            for lesion, size in zip(score.match.lesions, sizes, strict=True):
                by_class[row, min(lesion.label, last), :2] += 1, lesion.found
                by_size[row, size, :2] += 1, lesion.found
            for region in score.match.false_regions:
                by_class[row, min(region.label, last), 2] += 1
            if score.dice is not None:
                by_size[row, max(sizes), 2:] = 1, score.dice
        negatives = np.array([score.is_negative for score in scores], float)
        alarms = negatives * [score.match.false > 0 for score in scores]
        tally = super().tally(scores)
        own = {"by_class": by_class, "by_size": by_size, "negatives": negatives, "alarms": alarms}
        papers = paper_measures.tally([score.paper for score in scores])
        return tally | own | _any_lesion_tally(scores, tally["confusion"]) | papers

    def figures(self, sums: Tally) -> Tree:
        lesions, found, images, dice = np.moveaxis(sums["by_size"], -1, 0)
        sizes = {"lesions": lesions, "found": found, "images": images}
        return super().figures(sums) | {
            "lesions": {
                **_detection(sums["by_class"].sum(axis=-2)),
                "classes": by_name(_detection(sums["by_class"]), self.labels.names, 1),
            },
            "any_lesion": {
                **{name: ratio(sums[f"any_{name}"], sums["outlined"]) for name in ("dice", "iou")},
                "dice_with_no_minimum": ratio(sums["unfiltered_dice"], sums["unfiltered"]),
                **_detection(sums["any_class"]),
            },
            **paper_measures.figures(sums),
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

    def _lesion_confusion(self, scores: Sequence[LesionScore]) -> Tree:
        """True classes in rows. Column 0 counts missed lesions, and row 0 false regions."""
        true, predicted = self.dataset_labels, scores[0].labels
        counts = np.zeros((len(true), len(predicted)), int)
        for score in scores:
            for lesion in score.any_class.lesions:
                counts[lesion.label, lesion.detection.label if lesion.detection else 0] += 1
            for region in score.any_class.false_regions:
                counts[0, region.label] += 1
        return {"true": list(true.names), "predicted": list(predicted.names), "counts": counts.tolist()}


def _any_lesion_dice(truth: Pixels, predicted: Pixels) -> float:
    confusion = first_against_rest(confusion_matrix(truth, predicted, IGNORE))
    return float(class_scores(confusion)["dice"][1])


def _any_lesion_tally(scores: Sequence[LesionScore], confusion: Floats) -> Tally:
    outlined = np.array([score.dice is not None for score in scores], float)
    pixels = class_scores(first_against_rest(confusion))
    matches = [score.any_class for score in scores]
    return {
        "outlined": outlined,
        **{f"any_{name}": np.where(outlined, pixels[name][:, 1], 0.0) for name in ("dice", "iou")},
        "any_class": np.array([(len(match.lesions), match.found, match.false) for match in matches], float),
        "unfiltered": np.array([score.unfiltered_dice is not None for score in scores], float),
        "unfiltered_dice": np.array([score.unfiltered_dice or 0.0 for score in scores]),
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
