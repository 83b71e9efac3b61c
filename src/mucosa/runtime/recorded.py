"""Getting through a recording: each tenth of a second is probed, and gets as much work as it deserves."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mucosa.core.frame import Frame
from mucosa.core.parallel import map_ahead
from mucosa.core.segmentation import Logits, Segmentation
from mucosa.core.view import FieldOfView
from mucosa.runtime.confirmation import Opinion, Schedule, confirmed, is_candidate, tick_of
from mucosa.runtime.regions import is_suspicious

if TYPE_CHECKING:
    from mucosa.runtime.segmenter import Segmenter

_LONGEST_GROUP = 6
_AFTER_SUSPICION_S = 0.15
_AFTER_LESION_S = 2.0
"""After regions in two frames running: as long as a tracker may keep an outline on a faint one."""
_GROUPS_AHEAD = 5
"""Enough for the other cores to decode on while one waits for a confirming network."""


@dataclass
class _Shot:
    frame: Frame
    view: FieldOfView
    quick: Logits | None = None

    @property
    def time_s(self) -> float:
        return self.frame.time_s or 0


@dataclass
class _Group:
    """The frames up to the first of a new tick. That last one is the probe."""

    shots: list[_Shot]
    is_suspicious: bool = False
    needs_every_frame: bool = False
    needs_opinion: bool = False
    opinion: Opinion | None = None


class RecordedVideo:
    """Only the probes decide when a confirming network looks, so skipping frames changes no other result."""

    def __init__(self, model: "Segmenter", skip_quiet: bool) -> None:
        self._model, self._ensemble, self._skip_quiet = model, model.beside_others, skip_quiet
        self._weight = self._ensemble.confirming_weight
        self._nothing = np.zeros((len(model.labels), 1, 1), np.float32)
        self._nothing[0] = 20
        self._alert_until_s = -math.inf

    def results(self, frames: Iterable[tuple[Frame, FieldOfView]]) -> Iterator[Segmentation]:
        workers = self._model.at_once
        probed = map_ahead(self._probe, _groups(frames), min(workers, 4))
        worked = map_ahead(
            self._work, self._planned(probed), workers, ahead=_GROUPS_AHEAD * bool(self._weight)
        )
        opinion, is_alarming, had_regions = None, False, False
        for group in worked:
            if group.opinion:
                opinion, is_alarming = group.opinion, is_suspicious(group.opinion.odds, self._model.decision)
            for shot in group.shots:
                is_due = group.needs_every_frame or shot is group.shots[-1]
                if not (is_due or is_alarming or shot.time_s <= self._alert_until_s):
                    yield Segmentation(shot.frame, shot.view, self._model.labels, [], self._nothing, True)
                    continue
                logits = self._quick(shot)
                if self._weight:
                    logits = confirmed(logits, shot.frame, shot.view, opinion, self._weight)
                result = self._model.decode(shot.frame, shot.view, logits)
                if result.regions:
                    alert_s = _AFTER_LESION_S if had_regions else _AFTER_SUSPICION_S
                    self._alert_until_s = max(self._alert_until_s, shot.time_s + alert_s)
                had_regions = bool(result.regions)
                yield result

    def _probe(self, group: _Group) -> _Group:
        group.is_suspicious = is_candidate(self._quick(group.shots[-1]), self._model.decision, self._ensemble)
        return group

    def _planned(self, groups: Iterable[_Group]) -> Iterator[_Group]:
        schedule, alert_until_s = Schedule(), -math.inf
        for group in groups:
            probe, time_s = group.shots[-1].frame, group.shots[-1].time_s
            alert_until_s = time_s + _AFTER_SUSPICION_S if group.is_suspicious else alert_until_s
            group.needs_every_frame = not self._skip_quiet or time_s <= alert_until_s
            group.needs_opinion = bool(self._weight) and schedule.takes(probe, group.is_suspicious)
            yield group

    def _work(self, group: _Group) -> _Group:
        if group.needs_opinion:
            group.opinion = Opinion.of(group.shots[-1].frame, group.shots[-1].view, self._ensemble)
        for shot in group.shots:
            if group.needs_every_frame or shot.time_s <= self._alert_until_s:
                self._quick(shot)
        return group

    def _quick(self, shot: _Shot) -> Logits:
        if shot.quick is None:
            shot.quick = self._ensemble.quick(shot.frame, shot.view, self._model.decision.second_look)
        return shot.quick


def _groups(frames: Iterable[tuple[Frame, FieldOfView]]) -> Iterator[_Group]:
    shots, tick, failure = [], None, None
    try:
        for frame, view in frames:
            shots.append(_Shot(frame, view))
            if tick != (tick := tick_of(frame)) or len(shots) == _LONGEST_GROUP:
                yield _Group(shots)
                shots = []
    except Exception as error:  # A recording that is cut off keeps the frames that it has.
        failure = error
    if shots:
        yield _Group(shots)
    if failure:
        raise failure
