"""The report of a lesion model's evaluation."""

from pathlib import Path

import cv2

from mucosa.core.frame import Pixels
from mucosa.evaluation.datasets.gallery import Gallery, Thumbnail, wrong_share
from mucosa.evaluation.datasets.report import write_report
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.lesions.matching import MIN_SHARE_ON_LESION
from mucosa.evaluation.lesions.scorer import LesionScore
from mucosa.media.drawing import draw_mask

_WHITE = (255, 255, 255)


def write_lesion_report(path: Path, result: Evaluation, threads: int | None) -> None:
    gallery = Gallery(result, _panels, threads)
    galleries = {
        "Worst cases with a lesion": gallery.worst(_shortfall, _caption),
        "Largest false alarms": gallery.worst(
            lambda score: score.is_negative * wrong_share(score),
            lambda score: f"{wrong_share(score):.1%} marked",
        ),
    }
    template = "evaluation/lesions/report.html"
    write_report(path, template, result, galleries=galleries, share_on_lesion=MIN_SHARE_ON_LESION)


def _shortfall(score: LesionScore) -> float:
    match = score.match
    if score.sample.boxes:
        return 1 - 2 * match.found / (len(match.lesions) + match.found + match.false)
    return 0.0 if score.dice is None else 1 - score.dice


def _caption(score: LesionScore) -> str:
    dice = "" if score.dice is None else f"Dice {score.dice:.2f}, "
    return f"{dice}found {score.match.found} of {len(score.match.lesions)}, {score.match.false} false"


def _panels(small: Thumbnail) -> list[Pixels]:
    """Each prediction over the true outlines."""
    boxes = small.sample.boxes
    outlined = small.picture.copy() if boxes else draw_mask(small.picture, small.truth, small.labels, _WHITE)
    for _, box in boxes:
        cv2.rectangle(outlined, [round(side * small.scale) for side in box], _WHITE)
    return [draw_mask(outlined, mask, small.labels) for mask in small.predicted]
