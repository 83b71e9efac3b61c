"""Choosing a lesion model's threshold and confidence on the validation split, as users will run it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress
from mucosa.core.segmentation import Region, Segmentation
from mucosa.core.view import FieldOfView
from mucosa.data.dataset import Sample
from mucosa.evaluation.confusion import class_scores, confusion_matrix, first_against_rest
from mucosa.evaluation.lesions.matching import match_lesions
from mucosa.media.stills import read_mask
from mucosa.runtime.card import Decision
from mucosa.runtime.regions import find_regions, logit
from mucosa.runtime.segmenter import Segmenter
from mucosa.training.recipe import Export

_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7)
_CONFIDENCES = (0.35, 0.3, 0.4, 0.25, 0.45, 0.2, 0.5, 0.15, 0.55, 0.6, 0.65, 0.7)
"""Both in order of preference: a later one must do clearly better to be chosen."""
_CLEARLY_BETTER_DICE = 0.002
_CLEARLY_FEWER_ERRORS = 2
_PRIOR = np.array([0.7, 0.35, -1.0])
"""A typical calibration, which a small validation split moves only a little."""
_PRIOR_STRENGTH = np.array([20.0, 200.0, 1.0])
"""Size is held hardest: a few scenes of one hospital mislead about it, and at others it counts."""
_PEAK_SCALE = 0.1
"""Keeps a region's peak logit readable from its confidence, which would otherwise round to 1."""
_NO_FRAME = Frame(np.zeros((0, 0, 3), np.uint8))


@dataclass(frozen=True)
class _Answer:
    """What the model said about one sample, without the pixels."""

    sample: Sample
    labels: LabelSet
    view: FieldOfView
    logits: NDArray[np.float32]

    def regions(self, decision: Decision) -> list[Region]:
        return find_regions(self.logits, self.view, self.labels, decision)

    def mask(self, regions: list[Region]) -> NDArray[np.uint8]:
        return Segmentation(_NO_FRAME, self.view, self.labels, regions, self.logits).mask

    def confusions(self, decisions: Iterable[Decision]) -> NDArray[np.int64]:
        """For each decision, the pixels of background and of any lesion, true by predicted."""
        truth, classes = read_mask(self.sample.mask), len(self.labels)
        masks = (self.mask(self.regions(decision)) for decision in decisions)
        return first_against_rest(np.stack([confusion_matrix(truth, mask, classes) for mask in masks]))


class Evidence(NamedTuple):
    """How one picture's regions compare with its truth."""

    regions: NDArray[np.float64]
    """A row each: peak logit, log size, 1, whether it is true, and the lesions that it is first to find."""
    is_negative: bool


class Quality(NamedTuple):
    """For lesions of any class."""

    dice: float
    """The mean over the pictures with a lesion."""
    false_alarm_rate: float


class Answers:
    """What a model's networks say of some samples, on which any decision can be tried."""

    def __init__(self, model: Segmenter, samples: Sequence[Sample], progress: Progress) -> None:
        self._second_look = model.decision.second_look
        self._answers: list[_Answer] = []
        for sample, result in zip(samples, model.stream(each.read()[0] for each in samples), strict=True):
            self._answers.append(_Answer(sample, model.labels, result.view, result.logits))
            progress("Choosing the threshold", len(self._answers), len(samples))

    def calibrated(self, settings: Export) -> Decision:
        dice = [row for row in map_ahead(_dice_by_threshold, self._answers) if row]
        threshold = _THRESHOLDS[_first_near_best(np.mean(dice, axis=0), _CLEARLY_BETTER_DICE) if dice else 0]
        raw = Decision(threshold=threshold, calibration=(_PEAK_SCALE, 0, 0))
        pictures = list(map_ahead(lambda answer: _evidence(answer, raw), self._answers))
        regions = np.concatenate(
            [
                np.repeat(rows, settings.negative_weight if is_negative else 1, 0)
                for rows, is_negative in pictures
            ]
        )
        weights = fit_logistic(regions[:, :3], regions[:, 3])
        return Decision(
            second_look=self._second_look,
            threshold=threshold,
            min_confidence=choose_confidence(pictures, weights, settings),
            calibration=tuple(weights.round(4).tolist()),
        )

    def quality(self, decision: Decision) -> Quality:
        matrices = np.stack(list(map_ahead(lambda each: each.confusions([decision])[0], self._answers)))
        has_lesion = matrices[:, 1].any(axis=1)
        dice, alarms = class_scores(matrices[has_lesion])["dice"][:, 1], matrices[~has_lesion, 0, 1] > 0
        return Quality(*(float(values.mean()) if values.size else 0.0 for values in (dice, alarms)))


def choose_confidence(pictures: Sequence[Evidence], weights: NDArray[np.float64], settings: Export) -> float:
    """The cut with the fewest weighted errors among those that keep negatives quiet, or else the highest."""
    gain, alarms = np.zeros((2, len(_CONFIDENCES)))
    for regions, is_negative in pictures:
        features, is_true, new_lesions = np.split(regions, [3, 4], axis=1)
        kept = _sigmoid(features @ weights)[:, None] >= _CONFIDENCES
        gain += (kept * (settings.miss_cost * new_lesions - (1 - is_true))).sum(axis=0)
        alarms += is_negative & kept.any(axis=0)
    is_quiet = alarms <= settings.false_alarm_limit * sum(picture.is_negative for picture in pictures)
    if not is_quiet.any():
        return max(_CONFIDENCES)
    return _CONFIDENCES[_first_near_best(np.where(is_quiet, gain, -np.inf), _CLEARLY_FEWER_ERRORS)]


def fit_logistic(features: NDArray[np.float64], outcomes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Logistic regression, drawn toward the prior. A bound on the curvature makes every step a descent."""
    step = np.linalg.inv(features.T @ features / 4 + np.diag(_PRIOR_STRENGTH))
    weights = _PRIOR.copy()
    for _ in range(500):
        gradient = features.T @ (_sigmoid(features @ weights) - outcomes) + _PRIOR_STRENGTH * (
            weights - _PRIOR
        )
        weights -= step @ gradient
    return weights


def _sigmoid(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def _first_near_best(scores: NDArray[np.float64], tolerance: float) -> int:
    return int(np.argmax(scores >= scores.max() - tolerance))


def _dice_by_threshold(answer: _Answer) -> list[float]:
    """Empty where the sample has no outlined lesion."""
    if answer.sample.boxes:
        return []
    matrices = answer.confusions(Decision(threshold=threshold) for threshold in _THRESHOLDS)
    return class_scores(matrices)["dice"][:, 1].tolist() if matrices[0, 1].any() else []


def _evidence(answer: _Answer, raw: Decision) -> Evidence:
    truth, regions = read_mask(answer.sample.mask), answer.regions(raw)
    view_area = answer.view.box.width * answer.view.box.height
    rows: list[tuple[float, ...]] = []
    found: set[int] = set()
    for region in regions:
        # A confidence is that there is a lesion: naming the wrong class makes no false alarm.
        match = match_lesions(truth, answer.mask([region]), answer.sample.boxes, by_class=False)
        marked = {index for index, lesion in enumerate(match.lesions) if lesion.found}
        if marked or match.false:
            peak = logit(min(region.confidence, 1 - 1e-9)) / _PEAK_SCALE
            rows.append((peak, math.log(region.area / view_area), 1, bool(marked), len(marked - found)))
        found |= marked
    return Evidence(np.reshape(rows, (-1, 5)), is_negative=not ((truth > 0) & (truth != IGNORE)).any())
