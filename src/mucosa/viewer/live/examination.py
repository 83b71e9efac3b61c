"""One live examination, from its beginning to its end. After that, nothing changes it."""

import math
from dataclasses import replace
from threading import Event, Lock
from time import perf_counter
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.core.segmentation import Segmentation
from mucosa.media.drawing import thumbnail
from mucosa.media.live.capture import Captured
from mucosa.media.video.clock import SMALLEST_STEP_S
from mucosa.polyps.finding import Finding
from mucosa.polyps.tracker import Tracker
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.live.outages import Outages
from mucosa.viewer.live.recorder import Recorder
from mucosa.viewer.live.screen import Screen
from mucosa.viewer.live.snapshots import Snapshot, save_snapshot
from mucosa.viewer.review.review import Review


class Examination:
    """Frames come from one thread, and the controls from one at a time; any thread may ask for the status."""

    def __init__(self, review: Review, segmenter: Segmenter, screen: Screen, is_file: bool) -> None:
        """A file keeps its own times, and has no outages."""
        self.review = review
        self.is_running = True
        self.latest: Tracked | None = None
        self.thumbnails: dict[int, bytes] = {}
        """Of the findings, by number."""
        self.snapshots: list[Snapshot] = []
        self._screen, self._is_file = screen, is_file
        self._tracker = Tracker()
        self._recorder = Recorder(review, segmenter)
        self._outages = Outages(lambda *span: self._recorder.put(lambda video: video.lose_signal(*span)))
        self._pictured: dict[int, tuple[Finding, int]] = {}
        self._first: tuple[int, float] | None = None
        self._length_s = 0.0
        self._has_frames = Event()
        self._lock = Lock()

    def timed(self, captured: Captured) -> Frame:
        """The frame, numbered and timed from the examination's first."""
        if self._is_file:
            return captured.frame
        first_index, first_at = self._first = self._first or (captured.frame.index, captured.at)
        # Frames that waited in the socket may be read within the same instant.
        earliest_s = self.latest.time_s + SMALLEST_STEP_S if self.latest else 0.0
        time_s = round(max(captured.at - first_at, earliest_s), 4)
        return replace(captured.frame, index=captured.frame.index - first_index, time_s=time_s)

    def track(self, result: Segmentation) -> Tracked | None:
        """Follow and record a frame's regions. None if the examination ended while the model was at work."""
        with self._lock:
            if not self.is_running:
                return None
            tracked = self.latest = self._tracker.update(result)
            if self._screen.is_still and not self._is_file:
                self._outages.note_still(tracked.time_s)
            elif not self._is_file:
                self._outages.note_live(tracked.time_s, self._screen.patience_s)
            self._recorder.add(tracked, self._screen.load.least_step_s)
            for finding in tracked.improved:
                own = [(finding.label, seen.outline) for seen in tracked.sightings if seen.finding is finding]
                self.thumbnails[finding.number] = thumbnail(result, own, whole_view=True)
                self._pictured[finding.number] = finding, result.frame.index
            self._has_frames.set()
            return tracked

    def single_out(self) -> Tracked | None:
        """The latest frame, for a freeze or a snapshot. Review will find that very one in the recording."""
        self._has_frames.wait(self._screen.patience_s)
        with self._lock:
            if self.latest:
                self._recorder.keep(self.latest)
            return self.latest

    def lower_confidence(self, confidence: float) -> None:
        """The result names the lowest that was in force at any time."""
        self._recorder.put(lambda video: video.lower_confidence(confidence))

    def snapshot(self, tracked: Tracked) -> Snapshot:
        self.snapshots.append(save_snapshot(self.review.folder, len(self.snapshots) + 1, tracked))
        self._recorder.put(lambda video: video.add_snapshot(tracked))
        return self.snapshots[-1]

    def end(self, problem: InputError | None) -> None:
        """From here on it takes no frame. `save` must follow."""
        with self._lock:
            self._length_s = self._elapsed_s()
            self.is_running = False
            if self.latest and not self._is_file:
                self._outages.note_live(self._length_s, self._screen.patience_s)
                self._recorder.put(lambda video: video.video.timeline.last_until(self._length_s))
            if problem:
                self._recorder.put(lambda video: video.note(problem))

    def save(self) -> None:
        """Returns once the result is written, or the review says why it is not."""
        self._recorder.close()

    def status(self) -> dict[str, Any]:
        latest = self.latest if self.is_running and self._screen.is_fresh else None
        in_view = {seen.finding.number for seen in latest.sightings} if latest else set()
        return {
            "id": self.review.id,
            "name": self.review.record.name,
            "running": self.is_running,
            "problem": self.review.record.error,
            "warning": self._recorder.warning,
            "elapsed_s": math.floor(self._elapsed_s() if self.is_running else self._length_s),
            "findings": [
                {
                    "number": number,
                    "label": finding.label,
                    "start_s": round(finding.start_s, 2),
                    "confidence": round(finding.confidence, 2),
                    "in_view": number in in_view,
                    "picture": frame,
                }
                for number, (finding, frame) in self._pictured.copy().items()
            ],
            "snapshots": [snapshot.to_json() for snapshot in self.snapshots],
        }

    def _elapsed_s(self) -> float:
        """A camera's examination goes on through an outage."""
        latest_s = self.latest.time_s if self.latest else 0.0
        return max(latest_s, perf_counter() - self._first[1]) if self._first else latest_s
