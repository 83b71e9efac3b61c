"""Lesion recall against the share of lesion-free frames marked, as the minimum confidence rises.

A model's regions and their confidences do not depend on its minimum, so one pass gives the whole curve.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mucosa.core.counting import ratio
from mucosa.core.segmentation import Segmentation
from mucosa.evaluation.datasets.scorer import Example
from mucosa.evaluation.estimates import Tree, estimate, plain
from mucosa.evaluation.lesions.matching import LesionMatch, match_lesions

if TYPE_CHECKING:
    from mucosa.evaluation.lesions.scorer import LesionScore

USUAL_RATES = (0.01, 0.02, 0.05, 0.1)
_STEPS = 10_000
"""A minimum confidence has four decimals, so that it can be typed as it is printed."""
_NEVER = -1.0


def match_with_confidences(example: Example, result: Segmentation) -> LesionMatch:
    confidences = np.zeros(example.truth.shape)
    for region in reversed(result.regions):
        confidences[region.box.slices][region.mask > 0] = region.confidence
    return match_lesions(
        example.truth, result.mask, example.sample.boxes, by_class=False, confidences=confidences
    )


def operating_curve(scores: Sequence["LesionScore"]) -> list[Tree]:
    """For each rate that can be had, the lowest minimum confidence that gives it. The rates fall.

    Empty without confidences, or without a lesion-free frame.
    """
    alarms = np.sort([_alarm(score) for score in scores if score.is_negative and score.unfiltered])
    if not len(alarms):
        return []
    lesions = np.sort([confidence for score in scores for confidence in _detections(score)])
    cuts = np.unique([0, *np.floor(alarms[alarms > _NEVER] * _STEPS) + 1]).clip(max=_STEPS) / _STEPS
    rates, recalls = (ratio(len(each) - each.searchsorted(cuts), len(each)) for each in (alarms, lesions))
    return [
        plain({"min_confidence": cut, "false_alarm_rate": rate, "recall": recall})
        for cut, rate, recall in zip(cuts, rates, recalls, strict=True)
    ]


def operating_points(scores: Sequence["LesionScore"], rates: Sequence[float], seed: int = 0) -> list[Tree]:
    """For each of `rates` that can be kept, the lowest minimum confidence that does, and its figures."""
    curve, points = operating_curve(scores), []
    for rate in rates:
        if cuts := [point["min_confidence"] for point in curve if point["false_alarm_rate"] <= rate]:
            points.append({"at_most": rate, "min_confidence": cuts[0], **_figures_at(scores, cuts[0], seed)})
    return points


def _figures_at(scores: Sequence["LesionScore"], cut: float, seed: int) -> Tree:
    tally = {
        "images": [score.is_negative for score in scores],
        "false_alarms": [score.is_negative and _alarm(score) >= cut for score in scores],
        "lesions": [len(_detections(score)) for score in scores],
        "found": [sum(confidence >= cut for confidence in _detections(score)) for score in scores],
    }
    return estimate(
        lambda sums: (
            sums
            | {
                "false_alarm_rate": ratio(sums["false_alarms"], sums["images"]),
                "recall": ratio(sums["found"], sums["lesions"]),
            }
        ),
        {name: np.array(counts, float) for name, counts in tally.items()},
        [score.sample.group for score in scores],
        seed,
    )


def _alarm(score: "LesionScore") -> float:
    """The confidence of a frame's surest false region."""
    regions = score.unfiltered.false_regions if score.unfiltered else ()
    return max((region.confidence for region in regions), default=_NEVER)


def _detections(score: "LesionScore") -> list[float]:
    """The confidence with which each of a frame's lesions is marked."""
    lesions = score.unfiltered.lesions if score.unfiltered else ()
    return [lesion.detection.confidence if lesion.detection else _NEVER for lesion in lesions]
