"""Pictures of the samples on which a prediction is worst."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.parallel import map_ahead
from mucosa.data.dataset import Sample
from mucosa.evaluation.scoring import Record, Scorer
from mucosa.evaluation.tally import lesion_dice
from mucosa.media.drawing import draw_mask
from mucosa.media.stills import encode_jpeg, read_image, shrink
from mucosa.runtime.tasks import TASKS

_SHOWN = 12
_SIDE = 360
_WHITE = (255, 255, 255)


@dataclass(frozen=True)
class Case:
    id: str
    caption: str
    panels: list[bytes]


def galleries(records: Sequence[Record], scorers: Sequence[Scorer]) -> dict[str, list[Case]]:
    """The worst cases of each kind, by heading. Their masks are predicted again, not kept."""

    def worst(badness: Iterable[float], caption: Callable[[Record], str]) -> list[Case]:
        ranked = heapq.nlargest(_SHOWN, zip(badness, records, strict=True), key=itemgetter(0))

        def case(record: Record) -> Case:
            return Case(record.sample.id, caption(record), _panels(record.sample, scorers))

        return list(map_ahead(case, (record for bad, record in ranked if bad > 0), scorers[0].threads))

    if not scorers[0].labels.task.has_lesions:
        return {"Worst frames": worst(map(_wrong_share, records), _capsule_caption)}
    return {
        "Worst cases with a lesion": worst(map(_shortfall, records, lesion_dice(records)), _lesion_caption),
        "Largest false alarms": worst(map(_false_share, records), _false_alarm_caption),
    }


def _wrong_share(record: Record) -> float:
    return float(1 - record.confusion.trace() / record.confusion.sum()) if record.confusion.any() else 0.0


def _false_share(record: Record) -> float:
    return _wrong_share(record) if record.is_negative else 0.0


def _shortfall(record: Record, dice: float) -> float:
    match = record.lesions
    if not match.lesions:
        return 0.0
    if record.sample.boxes:
        return 1 - 2 * match.found / (len(match.lesions) + match.found + match.false)
    return 1 - dice


def _lesion_caption(record: Record) -> str:
    match = record.lesions
    dice = "" if record.sample.boxes else f"Dice {lesion_dice([record])[0]:.2f}, "
    return f"{dice}found {match.found} of {len(match.lesions)}, {match.false} false"


def _false_alarm_caption(record: Record) -> str:
    return f"{_false_share(record):.1%} marked"


def _capsule_caption(record: Record) -> str:
    shares = record.cleanliness
    clean = f"; clean share {shares.true:.2f}, predicted {shares.predicted:.2f}" if shares else ""
    return f"{_wrong_share(record):.0%} of pixels wrong{clean}"


def _panels(sample: Sample, scorers: Sequence[Scorer]) -> list[bytes]:
    """A panel for each predictor: over the true outlines for lesions, after the truth for a capsule frame."""
    labels, rgb = scorers[0].labels, read_image(sample.image)
    truths, predictions, _ = zip(*(scorer.masks(sample) for scorer in scorers), strict=True)
    view = TASKS[labels.task].view_of(rgb)
    picture = shrink(view.blank_outside(rgb), _SIDE)

    def fitted(mask: Pixels) -> Pixels:
        return cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    if not labels.task.has_lesions:
        masks = [np.where(view.mask, mask, 0) for mask in (truths[0], *predictions)]
        panels = [picture, *(draw_mask(picture, fitted(mask), labels) for mask in masks)]
    else:
        outlined = picture.copy() if sample.boxes else draw_mask(picture, fitted(truths[0]), labels, _WHITE)
        for _, box in sample.boxes:
            rectangle = [round(value * picture.shape[1] / rgb.shape[1]) for value in box]
            cv2.rectangle(outlined, rectangle, _WHITE)
        panels = [draw_mask(outlined, fitted(mask), labels) for mask in predictions]
    return [encode_jpeg(panel, 85) for panel in panels]
