"""Linking regions across frames into findings. The same tracker serves files and live video."""

import math

from mucosa.core.errors import MucosaError
from mucosa.core.frame import check_rate
from mucosa.core.segmentation import Region, Segmentation
from mucosa.media.view.scene import scene_of
from mucosa.polyps.finding import Finding
from mucosa.polyps.tracking.motion import Thumbnail
from mucosa.polyps.tracking.track import RAISE_UNLIKELY_S, Track
from mucosa.polyps.tracking.tracked import Sighting, Tracked
from mucosa.runtime.card import Decision
from mucosa.runtime.regions import find_regions

REJOIN_S = 2.0
"""A lesion that appears this soon near where one was lost is the same one; elsewhere, in half the time."""
MAX_TRACKS = 16
_ANY_REGION = Decision(threshold=0.5, min_confidence=0)

# Shares of the view's size.
_REACH = 0.08
_TOUCHING = 0.05
_NEAR = 0.3


class Tracker:
    """Feed it one video's results in order. It works by their times, so frames may be dropped on the way."""

    def __init__(self, fps: float | None = None) -> None:
        """`fps` is the clock for frames that have no time, such as arrays."""
        if fps is not None:
            check_rate(fps)
        self._fps, self._frames = fps, 0
        self.findings: list[Finding] = []
        self._open: dict[Finding, Track] = {}
        """Findings that may yet return, each with its latest track."""
        self._tracks: list[Track] = []
        self._thumbnail: Thumbnail | None = None
        self._shape: tuple[int, int] | None = None

    def update(self, result: Segmentation, time_s: float | None = None) -> Tracked:
        """`time_s` stands in for the frame's own time."""
        frame = result.frame
        now = self._time_of(frame.time_s if time_s is None else time_s)
        closed = self._forget(result.view.shape, now)
        scene = scene_of(frame, result.view)
        if not result.regions and not self._tracks:
            return Tracked(result, now, [], [], [], closed, scene)
        thumbnail = Thumbnail(frame, result.view)
        self._move_with_camera(thumbnail)
        # Blur starts nothing, but a lesion that is already raised is followed through it.
        can_follow = scene in ("clear", "blurred")
        regions = result.regions[:MAX_TRACKS] if can_follow else []
        size = math.sqrt(result.view.box.width * result.view.box.height)
        parents = {region: self._beside(region, size) for region in regions}
        unmatched = self._follow(regions, now, size, raised_only=scene != "clear")
        if can_follow:
            self._hold(result, now)
        self._tracks = [track for track in self._tracks if track.is_alive(now)]
        if scene == "clear":
            self._tracks += [Track(region, frame.index, now, parents[region]) for region in unmatched]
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
        self._shape = shape
        closed = [finding for finding in self._open if now - finding.end_s > REJOIN_S + RAISE_UNLIKELY_S]
        for finding in closed:
            del self._open[finding]
        return closed

    def _move_with_camera(self, thumbnail: Thumbnail) -> None:
        if self._tracks and self._thumbnail:
            shift = thumbnail.shift_from(self._thumbnail)
            for track in self._tracks:
                track.outline = track.outline + shift
        self._thumbnail = thumbnail

    def _follow(self, regions: list[Region], now: float, size: float, raised_only: bool) -> list[Region]:
        """Give each track its nearest region, and return the regions left over."""
        pairs = []
        for track in self._tracks:
            track.misses += 1
            for region in regions:
                if region.label == track.label and (track.finding or not raised_only):
                    gap, distance = track.distance(region.outline)
                    if gap <= _REACH * size:
                        pairs.append((distance, track, region))
        unmatched = list(regions)
        for _, track, region in sorted(pairs, key=lambda pair: (pair[1].finding is None, pair[0])):
            if track.misses and region in unmatched:
                track.follow(region, now)
                unmatched.remove(region)
        return unmatched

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
        raised = (track for track in self._tracks if track.finding and track.label == region.label)
        return next((t.finding for t in raised if t.distance(region.outline)[0] <= _TOUCHING * size), None)

    def _returning(self, track: Track, size: float) -> Finding | None:
        """The lost finding that `track` is most likely a return of."""
        seen, candidates = self._in_view(), []
        for finding, last in self._open.items():
            is_near = last.distance(track.outline)[1] <= _NEAR * size
            is_soon = track.first_s - finding.end_s <= (REJOIN_S if is_near else REJOIN_S / 2)
            if is_soon and finding.label == track.label and finding not in seen:
                candidates.append((is_near, finding.frames, finding))
        return max(candidates, key=lambda candidate: candidate[:2])[2] if candidates else None

    def _finding_for(self, track: Track, source: str, now: float, size: float) -> Finding:
        """The finding that `track` is a piece of, or a return of; otherwise a new one."""
        parent = track.parent if track.parent in self._open else None
        if known := parent or self._beside(track.region, size) or self._returning(track, size):
            return known
        finding = Finding(source, len(self.findings) + 1, track.label, track.first_s, track.first_frame, now)
        finding.frames = track.hits - 1
        self.findings.append(finding)
        return finding

    def _extend_findings(self, result: Segmentation, thumbnail: Thumbnail, now: float) -> list[Finding]:
        seen = [track for track in self._tracks if not track.misses]
        largest = {t.finding: t for t in sorted(seen, key=lambda t: t.region.area) if t.finding}
        improved = []
        self._open.update(largest)
        for finding, track in largest.items():
            region = track.region
            finding.end_s, finding.end_frame = now, result.frame.index
            finding.frames += 1
            finding.confidence = max(finding.confidence, region.confidence)
            merit = _merit(region, result, thumbnail)
            # The margin spares a new picture for each frame of a slow approach.
            if merit > finding.merit * 1.02:
                finding.merit, finding.box = merit, region.box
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
