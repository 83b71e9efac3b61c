"""A slow network's part in video: when it looks, and how its opinion is carried to the frames in between."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mucosa.core.frame import Frame
from mucosa.core.segmentation import Logits
from mucosa.core.view import FieldOfView
from mucosa.media.motion import Thumbnail
from mucosa.runtime.card import Decision
from mucosa.runtime.ensemble import Ensemble, blended
from mucosa.runtime.regions import is_suspicious, lesion_log_odds

_TICK_S = 0.1
_TICKS_WHEN_QUIET, _TICKS_WHEN_SUSPICIOUS = 5, 3
_OLDEST_S = 1.5
_UNCONFIRMED = 4.0
"""Where the picture has changed since its look, the slow network is taken to doubt by this many log-odds."""


def tick_of(frame: Frame) -> int:
    """Looks keep to a grid of tenths of a second, so that they fall alike wherever the reading began."""
    return math.floor((frame.time_s or 0) / _TICK_S + 1e-3)


def is_candidate(quick: Logits, decision: Decision, ensemble: Ensemble) -> bool:
    """Beside a confirming network, which also looks for itself, the quick ones' faint hunches can wait."""
    odds = lesion_log_odds(quick)
    return is_suspicious(odds, decision, 0) if ensemble.confirming_weight else is_suspicious(odds, decision)


class Schedule:
    """At once for a new candidate, three times a second while it lasts, and otherwise twice a second."""

    def __init__(self) -> None:
        self._tick: int | None = None
        self._was_suspicious = False

    def takes(self, frame: Frame, is_suspicious: bool) -> bool:
        tick, period = tick_of(frame), _TICKS_WHEN_SUSPICIOUS if is_suspicious else _TICKS_WHEN_QUIET
        if self._tick is not None and tick >= self._tick:
            is_new = is_suspicious and not self._was_suspicious and tick > self._tick
            if not is_new and (tick // period == self._tick // period or tick - self._tick < 2):
                return False
        self._tick, self._was_suspicious = tick, is_suspicious
        return True


@dataclass(frozen=True)
class Opinion:
    """What the confirming networks said of one frame."""

    time_s: float
    odds: Logits
    thumbnail: Thumbnail

    @classmethod
    def of(cls, frame: Frame, view: FieldOfView, ensemble: Ensemble) -> "Opinion":
        return cls(frame.time_s or 0, ensemble.confirming(frame, view), Thumbnail(frame, view))


def confirmed(
    quick: Logits, frame: Frame, view: FieldOfView, opinion: Opinion | None, weight: float
) -> Logits:
    """The quick networks' logits for a frame, joined with an opinion that is moved along with the mucosa."""
    own = lesion_log_odds(quick)
    odds, age_s = own - _UNCONFIRMED, abs((frame.time_s or 0) - opinion.time_s) if opinion else math.inf
    if opinion and age_s == 0:
        odds = opinion.odds
    elif opinion and age_s <= _OLDEST_S and max(own.max(), opinion.odds.max()) > 0:
        carried, likeness = Thumbnail(frame, view).carry(opinion.odds, opinion.thumbnail)
        carried, likeness = (cv2.resize(plane, own.shape[::-1]) for plane in (carried, likeness))
        odds = np.asarray(odds + likeness * (carried - odds), np.float32)
    return blended(quick, [(odds, weight)])
