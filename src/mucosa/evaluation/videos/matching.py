"""Which polyps a video's findings find. One finding finds at most one polyp, however long it lasts."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

from mucosa.evaluation.videos.spans import Span, merged


@dataclass(frozen=True)
class Video:
    source: str
    duration_s: float
    findings: list[list[Span]] = field(default_factory=list)
    """The stretches in which each finding was shown."""
    polyps: dict[str, list[Span]] = field(default_factory=dict)

    @property
    def in_view(self) -> list[Span]:
        return [span for spans in self.polyps.values() for span in spans]

    @property
    def shown(self) -> list[Span]:
        return [span for spans in self.findings for span in spans]

    def false_alarms(self) -> list[list[Span]]:
        """The findings during which no polyp is in view."""
        true = {finding for delays in self._delays.values() for finding in delays}
        return [spans for finding, spans in enumerate(self.findings) if finding not in true]

    def time_to_detection(self, polyp: str) -> float | None:
        """How long a polyp had been in view when a finding that is no other polyp's was first shown."""
        delays = self._delays[polyp].items()
        return min(
            (delay for number, delay in delays if self._owners.get(number, polyp) == polyp), default=None
        )

    def was_marked(self, polyp: str) -> bool:
        """Whether any finding, even another polyp's, was shown while it was in view."""
        return bool(self._delays[polyp])

    @cached_property
    def _delays(self) -> dict[str, dict[int, float]]:
        """For each polyp, the findings that were shown while it was in view, with their delays."""
        delays = {}
        for polyp, spans in sorted(self.polyps.items(), key=lambda item: min(item[1])):
            in_view = merged(spans)
            each = ((_delay(in_view, shown), finding) for finding, shown in enumerate(self.findings))
            delays[polyp] = {
                finding: delay for delay, finding in sorted(pair for pair in each if pair[0] >= 0)
            }
        return delays

    @cached_property
    def _owners(self) -> dict[int, str]:
        """By finding, the polyp that it counts for: as many polyps as can be, each with its earliest."""
        owners: dict[int, str] = {}
        for polyp in self._delays:
            owners |= self._room_for(polyp, owners)
        return owners

    def _room_for(self, polyp: str, owners: dict[int, str]) -> dict[int, str]:
        """The fewest findings that must change hands so that `polyp` has one too, and no other loses out."""
        queue, tried = deque([(polyp, dict[int, str]())]), set()
        while queue:
            wanting, changes = queue.popleft()
            for finding in self._delays[wanting]:
                if finding not in owners:
                    return changes | {finding: wanting}
                if finding not in tried:
                    tried.add(finding)
                    queue.append((owners[finding], changes | {finding: wanting}))
        return {}


def _delay(in_view: list[Span], shown: list[Span]) -> float:
    """The time in view, over all appearances, before a finding is first shown. Negative if it never is."""
    waited = 0.0
    for span in in_view:
        if starts := [each.start_s for each in shown if each.is_shown_during(span)]:
            return waited + max(0.0, min(starts) - span.start_s)
        waited += span.end_s - span.start_s
    return -1.0
