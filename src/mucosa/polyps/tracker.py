"""Linking regions across frames into findings. The same tracker serves files and live video."""

import math
from collections.abc import Callable
from functools import partial

from pydantic import BaseModel

from mucosa.core.errors import MucosaError
from mucosa.core.frame import Frame, check_rate
from mucosa.core.segmentation import Region, Segmentation
from mucosa.media.motion import Thumbnail
from mucosa.media.view.scene import SceneTracker
from mucosa.polyps.finding import Finding
from mucosa.polyps.tracking.lesion import REJOIN_S, REMEMBERED_S, Lesion
from mucosa.polyps.tracking.track import RAISE_UNLIKELY_S, Points, Track
from mucosa.polyps.tracking.tracked import Sighting, Tracked
from mucosa.runtime.card import Decision
from mucosa.runtime.regions import find_regions

MAX_TRACKS = 16
_GLANCE_S = 0.09
_ANY_REGION = Decision(threshold=0.5, min_confidence=0)
_STILL_ALIKE, _ALIKE_IF_UNBROKEN = 0.45, 0.25
"""Where the picture runs on, a changed look is more likely a fold or a shadow than another lesion."""

# Shares of the view's size.
_REACH = 0.08
_TOUCHING = 0.05


class TrackerState(BaseModel):
    """What a tracker needs to carry on in the middle of a video."""

    findings: list[Finding]
    remembered: list[Lesion]


class Tracker:
    """Feed it one video's results in order. It works by their times, so frames may be dropped on the way."""

    def __init__(self, fps: float | None = None) -> None:
        """`fps` is the clock for frames that have no time, such as arrays."""
        if fps is not None:
            check_rate(fps)
        self._fps, self._frames = fps, 0
        self.findings: list[Finding] = []
        self._remembered: dict[Finding, Lesion] = {}
        self._tracks: list[Track] = []
        self._scenes, self._glanced_s = SceneTracker(), -math.inf
        self._thumbnail: Thumbnail | None = None
        self._shape: tuple[int, int] | None = None

    def state(self) -> TrackerState:
        """It shares the tracker's findings, so store it before the next `update`."""
        return TrackerState(findings=self.findings, remembered=list(self._remembered.values()))

    @classmethod
    def restored(cls, state: TrackerState) -> "Tracker":
        tracker = cls()
        tracker.findings = list(state.findings)
        for lesion in state.remembered:
            lesion.finding = tracker.findings[lesion.finding.number - 1]
            tracker._remembered[lesion.finding] = lesion
        return tracker

    def update(self, result: Segmentation, time_s: float | None = None) -> Tracked:
        """`time_s` stands in for the frame's own time."""
        frame = result.frame
        now = self._time_of(frame.time_s if time_s is None else time_s)
        closed = self._forget(result.view.shape, now)
        if result.regions or (not result.is_skipped and abs(now - self._glanced_s) >= _GLANCE_S):
            self._glanced_s = now
            # A frame with regions may become a finding's picture, so the gate must see it as we do.
            self._scenes.update(frame, result.view, now, must_look=bool(result.regions))
        scene = self._scenes.scene
        if not result.regions and not self._tracks:
            return Tracked(result, now, [], [], [], closed, scene)
        thumbnail = Thumbnail(frame, result.view)
        earlier, self._thumbnail = self._thumbnail or thumbnail, thumbnail
        if self._tracks:
            self._move_with_camera(thumbnail.shift_from(earlier))
        # Blur and wall contact start nothing, but a lesion that is already raised is followed through them.
        can_follow, is_clear = scene not in ("dark", "outside"), scene == "clear"
        regions = result.regions[:MAX_TRACKS] if can_follow else []
        size = math.sqrt(result.view.box.width * result.view.box.height)
        pairs = self._pairs(regions, size, raised_only=not is_clear)
        if is_clear:
            self._drop_replaced(pairs, frame, now, partial(thumbnail.follows_on, earlier))
        parents = {region: self._beside(region, size) for region in regions}
        for track in self._tracks:
            track.follow(pairs.get(track), now)
        if can_follow:
            self._hold(result, now)
        self._tracks = [track for track in self._tracks if track.is_alive(now)]
        if is_clear:
            new = (region for region in regions if region not in pairs.values())
            self._tracks += [Track(region, frame, now, parents[region]) for region in new]
        known = len(self.findings)
        for track in self._tracks:
            if track.finding is None and track.is_convincing:
                track.finding = self._finding_for(track, frame.source, now, size)
        improved = self._extend_findings(result, thumbnail, now)
        return Tracked(result, now, self._sightings(), self.findings[known:], improved, closed, scene)

    def _time_of(self, time_s: float | None) -> float:
        self._frames += 1
        if time_s is not None:
            return time_s
        if self._fps is None:
            raise MucosaError(
                "The tracker's rules are in seconds, and this frame has no time. Give a rate, as "
                "`stream(frames, fps=25)` or `Tracker(fps=25)`, or each time, as `update(result, time_s)`."
            )
        return (self._frames - 1) / self._fps

    def _forget(self, shape: tuple[int, int], now: float) -> list[Finding]:
        """Drop the tracks that a new picture size or a stall has made meaningless, and close old findings."""
        self._tracks = [t for t in self._tracks if shape == self._shape and now - t.seen_s <= REJOIN_S]
        self._shape, closed = shape, []
        for finding, lesion in list(self._remembered.items()):
            if lesion.is_open and now - finding.end_s > REJOIN_S + RAISE_UNLIKELY_S:
                lesion.is_open = False
                closed.append(finding)
            if now - finding.end_s > REMEMBERED_S:
                del self._remembered[finding]
        return closed

    def _move_with_camera(self, shift: Points) -> None:
        for track in self._tracks:
            track.outline = track.outline + shift

    def _pairs(self, regions: list[Region], size: float, raised_only: bool) -> dict[Track, Region]:
        """Each track's nearest region, of any label: a lesion's class may waver."""
        near = []
        for track in self._tracks:
            for region in regions if track.finding or not raised_only else ():
                gap, distance = track.distance(region.outline)
                if gap <= _REACH * size:
                    near.append((distance, track, region))
        pairs: dict[Track, Region] = {}
        for _, track, region in sorted(near, key=lambda pair: (pair[1].finding is None, pair[0])):
            if track not in pairs and region not in pairs.values():
                pairs[track] = region
        return pairs

    def _drop_replaced(
        self, pairs: dict[Track, Region], frame: Frame, now: float, is_unbroken: Callable[[Points], bool]
    ) -> None:
        """End the tracks in whose place something else now lies, as after a cut or a jerk of the scope."""
        for track in list(self._tracks):
            recognises = partial(track.recognises, frame, pairs.get(track), now)
            if not (
                recognises(_STILL_ALIKE) or (is_unbroken(track.outline) and recognises(_ALIKE_IF_UNBROKEN))
            ):
                self._tracks.remove(track)
                pairs.pop(track, None)

    def _hold(self, result: Segmentation, now: float) -> None:
        """Look for missed lesions among the regions that the model's minimum confidence dropped."""
        seen = self._in_view()
        missed = [track for track in self._tracks if track.finding and track.finding not in seen]
        if missed:
            faint = find_regions(result.logits, result.view, result.labels, _ANY_REGION)
            for track in missed:
                track.glimpse(faint, now)

    def _in_view(self) -> set[Finding | None]:
        return {track.finding for track in self._tracks if not track.misses}

    def _beside(self, region: Region, size: float) -> Finding | None:
        """A finding whose outline all but touches `region`."""
        raised = (track for track in self._tracks if track.finding)
        return next((t.finding for t in raised if t.distance(region.outline)[0] <= _TOUCHING * size), None)

    def _returning(self, track: Track, size: float) -> Finding | None:
        """The lost finding that `track` is most surely a return of."""
        seen = self._in_view()
        newest_s = max((finding.start_s for finding in self._remembered), default=-math.inf)
        lost = {
            f: each.likeness(track, size, newest_s) for f, each in self._remembered.items() if f not in seen
        }
        finding = max(lost, key=lost.__getitem__, default=None)
        return finding if finding and lost[finding] > 0 else None

    def _finding_for(self, track: Track, source: str, now: float, size: float) -> Finding:
        """The finding that `track` is a piece of, or a return of; otherwise a new one."""
        parent = track.parent if track.parent in self._remembered else None
        if whole := parent or self._beside(track.region, size):
            return whole
        finding = self._returning(track, size)
        if finding is None:
            number, label = len(self.findings) + 1, track.region.label
            finding = Finding(source, number, label, track.first_s, track.first_frame, now, track.first_s)
            self.findings.append(finding)
            self._remembered[finding] = Lesion(finding)
        finding.frames += (track.hits - 1) * (track.first_s >= finding.end_s)
        return finding

    def _extend_findings(self, result: Segmentation, thumbnail: Thumbnail, now: float) -> list[Finding]:
        seen = [track for track in self._tracks if not track.misses]
        largest = {t.finding: t for t in sorted(seen, key=lambda t: t.region.area) if t.finding}
        improved = []
        for finding, track in largest.items():
            self._remembered[finding].extend(track, result.frame.index, now)
            merit = _merit(track.region, result, thumbnail)
            # The margin spares a new picture for each frame of a slow approach.
            if merit > finding.merit * 1.02:
                finding.merit, finding.box = merit, track.region.box
                finding.best_frame, finding.best_s = result.frame.index, now
                improved.append(finding)
        return improved

    def _sightings(self) -> list[Sighting]:
        seen = self._in_view()
        return [
            Sighting(track.finding, track.outline, track.region.confidence, track.misses > 0)
            for track in self._tracks
            if track.finding and not (track.misses and track.finding in seen)
        ]


def _merit(region: Region, result: Segmentation, thumbnail: Thumbnail) -> float:
    """The best frame is confident and sharp, and shows the lesion large without filling the view."""
    share = region.area / (result.view.box.width * result.view.box.height)
    return region.confidence**2 * min(share, 0.1) ** 0.25 * (thumbnail.detail + 0.01) ** 0.5
