"""A model's networks together. Unlike networks make different mistakes, so their mean beats either."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from mucosa.core.frame import Frame
from mucosa.core.segmentation import Logits
from mucosa.core.view import FieldOfView
from mucosa.runtime.card import ONNX_FILE, ModelCard
from mucosa.runtime.network import Network, over_parts
from mucosa.runtime.regions import lesion_log_odds
from mucosa.runtime.second_look import with_second_look

Weighted = Sequence[tuple[Network, float]]


class Ensemble:
    """The main network names a lesion's class. Whether there is one is a weighted mean of all log-odds."""

    def __init__(self, folder: Path, card: ModelCard, device: str, threads: int) -> None:
        self.main = Network(folder / ONNX_FILE, card.input, device, threads)
        others = [
            (Network(folder / each.file, each.input, device, threads), each) for each in card.companions
        ]
        self._quick = [(network, each.weight) for network, each in others if not each.confirms]
        self._slow = [(network, each.weight) for network, each in others if each.confirms]
        self._video_sizes = [each.video_size for _, each in others if each.confirms]
        self.confirming_weight = sum(weight for _, weight in self._slow)

    def whole(self, frame: Frame, view: FieldOfView, second_look: bool) -> Logits:
        """Every network's answer."""
        others = [*self._quick, *self._slow]

        def logits_of(part: FieldOfView) -> Logits:
            first = self._joined(frame, part, others)
            if not second_look:
                return first
            return with_second_look(
                first, part, lambda again, turns: self._joined(frame, again, others, turns=turns)
            )

        return over_parts(view, logits_of)

    def quick(self, frame: Frame, view: FieldOfView, second_look: bool) -> Logits:
        """The answer of the networks that see every frame of a video."""
        if not self._slow:
            return self.whole(frame, view, second_look)
        return over_parts(
            view, lambda part: self._joined(frame, part, self._quick, 1 - self.confirming_weight)
        )

    def confirming(self, frame: Frame, view: FieldOfView) -> Logits:
        """The lesion log-odds of the networks that see a video only now and then."""

        def logits_of(part: FieldOfView) -> Logits:
            (first, _), *rest = (
                (network(frame, part, size=size), weight / self.confirming_weight)
                for (network, weight), size in zip(self._slow, self._video_sizes, strict=True)
            )
            return blended(first, [(lesion_log_odds(logits), weight) for logits, weight in rest])

        return lesion_log_odds(over_parts(view, logits_of))

    def _joined(
        self, frame: Frame, view: FieldOfView, others: Weighted, total: float = 1, turns: int = 0
    ) -> Logits:
        """The main network with `others`, whose weights and its own add up to `total`."""
        logits = self.main(frame, view, turns)
        opinions = [(lesion_log_odds(each(frame, view, turns)), weight / total) for each, weight in others]
        return blended(logits, opinions)


def blended(logits: Logits, opinions: Sequence[tuple[Logits, float]]) -> Logits:
    """`logits`, with their lesion log-odds moved toward each opinion's by its weight."""
    if not opinions:
        return logits
    own, moved = lesion_log_odds(logits), logits.copy()
    for odds, weight in opinions:
        moved[0] -= weight * (cv2.resize(odds, own.shape[::-1], interpolation=cv2.INTER_LINEAR) - own)
    return moved
