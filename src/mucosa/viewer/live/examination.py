"""Recording one live examination, on a thread of its own so that the picture never waits for the disk."""

import math
from queue import SimpleQueue
from threading import Thread
from typing import Any

import cv2

from mucosa.core.errors import InputError
from mucosa.core.files import atomic_path
from mucosa.core.times import clock
from mucosa.media.stills import encode_jpeg
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.writer import recording
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.contents import Contents
from mucosa.viewer.review.listing import list_findings
from mucosa.viewer.review.review import Review, has_room

_MAX_WAITING = 16
_LONGEST_GAP_S = 0.2
"""On a busy machine the overlay video gives way to the live picture, down to five frames a second."""


class Examination:
    def __init__(self, review: Review, segmenter: Segmenter) -> None:
        self.review = review
        self.is_running = True
        self.thumbnails: dict[int, bytes] = {}
        self.min_confidence = segmenter.decision.min_confidence
        """The lowest that was in force at any time."""
        self._problems: list[InputError] = []
        self._warning: str | None = None
        self._drawn_s = -math.inf
        self._latest: Tracked | None = None
        self._pictured: dict[Finding, int] = {}
        self._snapshots = 0
        self._waiting: SimpleQueue[tuple[Tracked, bool] | None] = SimpleQueue()
        self._thread = Thread(
            target=review.run, args=(lambda: self._record(segmenter),), name="mucosa-record"
        )
        self._thread.start()

    @property
    def has_frames(self) -> bool:
        return self._latest is not None

    def add(self, tracked: Tracked, is_late: bool) -> None:
        """Never waits. If the disk stalls, frames that change no finding are left out."""
        self._latest = tracked
        matters = tracked.raised or tracked.improved or tracked.closed
        if self._thread.is_alive() and (matters or self._waiting.qsize() < _MAX_WAITING):
            self._waiting.put((tracked, is_late))

    def snapshot(self, tracked: Tracked) -> dict[str, Any]:
        """Save the frame twice: untouched, and with its outlines."""
        self._snapshots += 1
        stem = f"snapshots/{self._snapshots:03d}"
        plain = tracked.result.view.blank_outside(tracked.result.frame.rgb)
        png = cv2.imencode(".png", cv2.cvtColor(plain, cv2.COLOR_RGB2BGR))[1].tobytes()
        files = {f"{stem}.png": png, f"{stem}.overlay.jpg": encode_jpeg(tracked.overlay(), quality=92)}
        for name, data in files.items():
            with atomic_path(self.review.folder / name) as path:
                path.write_bytes(data)
        return {"number": self._snapshots, "time_s": tracked.time_s, "files": list(files)}

    def end(self, problem: InputError | None = None) -> None:
        """Returns once the outputs are written."""
        self.is_running = False
        self._problems += [problem] if problem else []
        self._waiting.put(None)
        self._thread.join()

    def status(self) -> dict[str, Any]:
        latest = self._latest
        in_view = {seen.finding for seen in latest.sightings} if latest and self.is_running else set()
        return {
            "id": self.review.id,
            "running": self.is_running,
            "problem": self.review.record.error,
            "warning": self._warning,
            "elapsed_s": math.floor(latest.time_s) if latest else 0,
            "findings": [
                {
                    "number": finding.number,
                    "label": finding.label,
                    "start_s": round(finding.start_s, 2),
                    "confidence": round(finding.confidence, 2),
                    "in_view": finding in in_view,
                    "picture": frame,
                }
                for finding, frame in self._pictured.copy().items()
            ],
        }

    def _record(self, segmenter: Segmenter) -> Contents:
        with recording(self.review.result, segmenter, self.review.record.name) as video:
            for tracked, is_late in iter(self._waiting.get, None):
                video.add(tracked, overlay=self._take_for_video(tracked.time_s, is_late))
                for finding in tracked.improved:
                    self.thumbnails[finding.number] = tracked.thumbnail(finding)
                    self._pictured[finding] = tracked.result.frame.index
            for problem in self._problems:
                video.note(problem)
            video.lower_confidence(self.min_confidence)
        return list_findings(read_result(self.review.result))

    def _take_for_video(self, time_s: float, is_late: bool) -> bool:
        if self._warning or (is_late and time_s - self._drawn_s < _LONGEST_GAP_S):
            return False
        self._drawn_s = time_s
        if not has_room(self.review.folder):
            reason = f"the disk is nearly full, so the video ends at {clock(time_s, False)}"
            self._problems.append(InputError(self.review.record.name, reason))
            self._warning = "The disk is nearly full. Findings are still recorded, but the video is not."
        return True
