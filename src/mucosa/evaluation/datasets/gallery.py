"""Pictures of the samples on which a prediction is worst."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2

from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.data.dataset import Sample
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.datasets.scorer import Score
from mucosa.media.stills import encode_jpeg, shrink
from mucosa.media.view.gate import gate
from mucosa.runtime.tasks import TASKS

_SHOWN = 12
_SIDE = 360


class Thumbnail(NamedTuple):
    """A sample's picture and its masks, at the size of a panel."""

    sample: Sample
    labels: LabelSet
    picture: Pixels
    scale: float
    view: Pixels
    truth: Pixels
    predicted: list[Pixels]


@dataclass(frozen=True)
class Gallery:
    result: Evaluation
    draw: Callable[[Thumbnail], list[Pixels]]
    threads: int | None

    def worst(self, badness: Callable[[Any], float], caption: Callable[[Any], str]) -> list[dict[str, Any]]:
        """The worst cases. Their masks are predicted again, not kept."""

        def case(score: Score) -> dict[str, Any]:
            panels = [encode_jpeg(panel, 85) for panel in self.draw(self._thumbnail(score.sample))]
            return {"id": score.sample.id, "caption": caption(score), "panels": panels}

        bad = heapq.nlargest(_SHOWN, filter(badness, self.result.scores[0]), key=badness)
        return list(map_ahead(case, bad, self.threads))

    def _thumbnail(self, sample: Sample) -> Thumbnail:
        scorer = self.result.scorer
        example = scorer.read(sample)
        masks = [scorer.masks(example, each.predict(example)) for each in self.result.predictors]
        rgb = example.picture()
        view = TASKS[scorer.labels.task].view_of(rgb)
        picture = shrink(gate(rgb, view).rgb, _SIDE)
        inside, truth, *predicted = (
            cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            for mask in (view.mask, masks[0][0], *(pair[1] for pair in masks))
        )
        return Thumbnail(sample, scorer.labels, picture, len(picture) / len(rgb), inside, truth, predicted)


def wrong_share(score: Score) -> float:
    return float(1 - score.confusion.trace() / score.confusion.sum()) if score.confusion.any() else 0.0
