"""Linking regions across frames into findings. The same tracker serves files and live video."""

import math
from dataclasses import dataclass

from mucosa.core.frame import Pixels
from mucosa.core.segmentation import Region, Segmentation
from mucosa.media.drawing import overlay, thumbnail
from mucosa.polyps.finding import Finding
from mucosa.polyps.scene import Fault, Scene
from mucosa.polyps.track import Points, Track

RAISE_S = 0.065
"""A confident region is raised once it has lasted this long: on its third frame at 25 or 30 a second."""
RAISE_DOUBTFUL_S = 0.3
CONFIDENT = 0.7
HOLD_S = 0.2
"""An outline stays this long after the model loses it."""
REJOIN_S = 2.0
"""A lesion that appears this soon after another was lost is taken to be the same one."""
NOMINAL_FPS = 25
"""The clock for frames that have none."""
MAX_TRACKS = 16

# Shares of the view's size.
_REACH = 0.08
_SAME_LESION = 0.05


@dataclass(frozen=True, eq=False)
class Sighting:
    """A finding's outline in one frame."""

    finding: Finding
    outline: Points
    """N x 2 steadied points (x, y), in the picture's own pixels."""
    confidence: float
    is_held: bool
    """The model missed it in this frame, and the last outline has moved with the camera."""


@dataclass(frozen=True, eq=False)
class Tracked:
    """What to show for one frame."""

    result: Segmentation
    time_s: float
    sightings: list[Sighting]
    raised: list[Finding]
    """New findings: the moment for a sound."""
    improved: list[Finding]
    """Findings whose best frame so far is this one."""
    closed: list[Finding]
    """Findings that have been gone too long to return, and will not change again."""
    fault: Fault | None
    """Why this frame's regions were set aside, if they were."""

    def overlay(self, keep_border: bool = False) -> Pixels:
        outlines = [(sighting.finding.label, sighting.outline) for sighting in self.sightings]
        return overlay(self.result, keep_border, outlines)

    def thumbnail(self, finding: Finding) -> bytes:
        """A small JPEG of the view, with this finding alone outlined."""
        own = [(finding.label, seen.outline) for seen in self.sightings if seen.finding is finding]
        return thumbnail(self.result, own)


class Tracker:
    """Feed it one video's results in order. It works by their times, so frames may be dropped on the way."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self._recent: list[Finding] = []
        self._tracks: list[Track] = []
        self._scene: Scene | None = None
        self._shape: tuple[int, int] | None = None

    def update(self, result: Segmentation) -> Tracked:
        frame = result.frame
        now = frame.index / NOMINAL_FPS if frame.time_s is None else frame.time_s
        closed = self._forget(result.view.shape, now)
        if not result.regions and not self._tracks:
            return Tracked(result, now, [], [], [], closed, None)
        scene = Scene(frame.rgb, result.view)
        self._move_with_camera(scene)
        fault = scene.fault if result.regions else None
        # Blur starts nothing, but a lesion that is already raised is followed through it.
        regions = result.regions[:MAX_TRACKS] if fault in (None, "blurred") else []
        size = math.sqrt(result.view.box.width * result.view.box.height)
        unmatched = self._follow(regions, now, size, raised_only=fault is not None)
        if fault is None:
            self._tracks += [Track(region, frame.index, now) for region in unmatched]
        known = len(self.findings)
        for track in self._tracks:
            if track.finding is None and _is_convincing(track):
                track.finding = self._finding_for(track, frame.source, now, size)
        improved = self._extend_findings(result, scene, now)
        return Tracked(result, now, self._sightings(), self.findings[known:], improved, closed, fault)

    def _forget(self, shape: tuple[int, int], now: float) -> list[Finding]:
        """Drop the tracks that a new picture size or a stall has made meaningless, and close old findings."""
        self._tracks = [t for t in self._tracks if shape == self._shape and now - t.seen_s <= REJOIN_S]
        self._shape = shape
        closed = [finding for finding in self._recent if now - finding.end_s > REJOIN_S + RAISE_DOUBTFUL_S]
        self._recent = [finding for finding in self._recent if finding not in closed]
        return closed

    def _move_with_camera(self, scene: Scene) -> None:
        if self._tracks and self._scene:
            shift = scene.shift_from(self._scene).astype("float32")
            for track in self._tracks:
                track.outline = track.outline + shift
        self._scene = scene

    def _follow(self, regions: list[Region], now: float, size: float, raised_only: bool) -> list[Region]:
        """Give each track its nearest region, end those that are lost, and return the regions left over."""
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
        self._tracks = [track for track in self._tracks if _is_alive(track, now)]
        return unmatched

    def _finding_for(self, track: Track, source: str, now: float, size: float) -> Finding:
        """The finding that `track` is a part of, or a return of; otherwise a new one."""
        in_view = [other for other in self._tracks if other.finding and not other.misses]
        for other in in_view:
            is_beside = other.distance(track.outline)[0] <= _SAME_LESION * size
            if other.finding and other.label == track.label and is_beside:
                return other.finding
        lost = [
            finding
            for finding in self._recent
            if finding.label == track.label
            and track.first_s - finding.end_s <= REJOIN_S
            and all(other.finding is not finding for other in in_view)
        ]
        if lost:
            return max(lost, key=lambda finding: finding.frames)
        finding = Finding(source, len(self.findings) + 1, track.label, track.first_s, track.first_frame, now)
        finding.frames = track.hits - 1
        self.findings.append(finding)
        self._recent.append(finding)
        return finding

    def _extend_findings(self, result: Segmentation, scene: Scene, now: float) -> list[Finding]:
        seen = [track for track in self._tracks if not track.misses]
        largest = {t.finding: t.region for t in sorted(seen, key=lambda t: t.region.area) if t.finding}
        improved = []
        for finding, region in largest.items():
            finding.end_s, finding.end_frame = now, result.frame.index
            finding.frames += 1
            finding.confidence = max(finding.confidence, region.confidence)
            merit = _merit(region, result, scene)
            # The margin spares a new picture for each frame of a slow approach.
            if merit > finding.merit * 1.02:
                finding.merit, finding.box = merit, region.box
                finding.best_frame, finding.best_s = result.frame.index, now
                improved.append(finding)
        return improved

    def _sightings(self) -> list[Sighting]:
        seen = {track.finding for track in self._tracks if not track.misses}
        return [
            Sighting(track.finding, track.outline, track.region.confidence, track.misses > 0)
            for track in self._tracks
            if track.finding and not (track.misses and track.finding in seen)
        ]


def _is_alive(track: Track, now: float) -> bool:
    if not track.misses:
        return True
    return now - track.seen_s <= HOLD_S and (track.finding is not None or track.misses < min(track.hits, 2))


def _is_convincing(track: Track) -> bool:
    is_confident = track.total_confidence / track.hits >= CONFIDENT
    return track.seen_s - track.first_s >= (RAISE_S if is_confident else RAISE_DOUBTFUL_S)


def _merit(region: Region, result: Segmentation, scene: Scene) -> float:
    """The best frame is confident and sharp, and shows the lesion large without filling the view."""
    share = region.area / (result.view.box.width * result.view.box.height)
    return region.confidence**2 * min(share, 0.1) ** 0.25 * (scene.detail + 0.01) ** 0.5
