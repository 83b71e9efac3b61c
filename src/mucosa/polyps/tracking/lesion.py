"""What the tracker remembers of a finding, so as to know it again."""

import math
from dataclasses import dataclass, field

import numpy as np

from mucosa.polyps.finding import Finding
from mucosa.polyps.tracking.track import Track

REJOIN_S = 2.0
"""For so long, a lost lesion is expected back."""
REMEMBERED_S = 60.0
"""For so long, it is known again by its look. The more lesions are compared, the likelier a wrong match."""

# Of different lesions, one pair in two hundred is 0.38 alike; of those in one picture, one in ten.
_ALIKE_IF_EXPECTED, _ALIKE = 0.45, 0.58
_NOTHING_NEW = 0.85
_MOST_LOOKS = 16
_NEAR = 0.3
"""As a share of the view's size."""
_NEW_SPAN_S = 0.5


@dataclass(eq=False)
class Lesion:
    finding: Finding
    centre: tuple[float, float] = (0, 0)
    looks: list[list[float]] = field(default_factory=list)
    votes: dict[str, float] = field(default_factory=dict)
    """The summed confidence of its regions, by their label."""
    is_open: bool = True
    """Whether it has been seen since it was last reported as closed."""

    def likeness(self, track: Track, size: float, newest_s: float) -> float:
        """Above 0 if `track` is its return, and the higher the surer. In doubt, it is another lesion.

        `newest_s` is when the last finding began: if since this one was lost, the scope has moved on.
        """
        is_expected = max(newest_s, track.first_s - REJOIN_S) <= self.finding.end_s
        if track.look is None or not self.looks:
            return float(is_expected and math.dist(track.centre, self.centre) <= _NEAR * size) * 1e-3
        return float(np.max(self.looks @ track.look)) - (_ALIKE_IF_EXPECTED if is_expected else _ALIKE)

    def extend(self, track: Track, frame: int, now: float) -> None:
        finding, region = self.finding, track.region
        if (resumed_s := max(track.first_s, finding.end_s)) - finding.end_s > _NEW_SPAN_S:
            finding.spans.append((resumed_s, now))
        finding.spans[-1] = (finding.spans[-1][0], now)
        finding.end_s, finding.end_frame = now, frame
        finding.frames += 1
        finding.confidence = max(finding.confidence, track.confidence)
        self.votes[region.label] = self.votes.get(region.label, 0) + region.confidence
        finding.label = max(self.votes, key=self.votes.__getitem__)
        self.centre, self.is_open = track.centre, True
        if track.look is not None and not (self.looks and np.max(self.looks @ track.look) > _NOTHING_NEW):
            self.looks.append(track.look.astype(float).round(4).tolist())
            if len(self.looks) > _MOST_LOOKS:
                self._forget_a_look()

    def _forget_a_look(self) -> None:
        """The one most like another."""
        looks = np.array(self.looks)
        del self.looks[int(np.triu(looks @ looks.T, 1).max(axis=1).argmax())]
