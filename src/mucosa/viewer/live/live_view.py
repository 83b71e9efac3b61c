"""The live view: from the feed, through the model and the tracker, to the screen and the recording."""

from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from threading import Lock, RLock, Thread
from typing import Any

from mucosa.core.errors import InputError
from mucosa.media.live.capture import Captured
from mucosa.media.live.sources import LiveSource, Playback
from mucosa.polyps.tracker import Tracker
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.runtime.segmenter import Segmenter
from mucosa.runtime.session import Session
from mucosa.viewer.live.examination import Examination
from mucosa.viewer.live.feed import Feed
from mucosa.viewer.live.screen import Screen
from mucosa.viewer.review.library import Library
from mucosa.viewer.review.review import Conflict

USUAL_LEVEL, TOP_LEVEL = 5, 9
_STRICTEST = 0.98


def confidence_at(level: int, usual: float) -> float:
    """The least confidence shown at a sensitivity: the model's own in the middle, and any at the top."""
    extreme = 0.0 if level > USUAL_LEVEL else max(usual, _STRICTEST)
    return usual + (extreme - usual) * abs(level - USUAL_LEVEL) / (TOP_LEVEL - USUAL_LEVEL)


class LiveView:
    """All pages share it, so a laptop can drive the second monitor."""

    def __init__(self, source: LiveSource | None, segmenter: Segmenter, library: Library) -> None:
        self.source = source
        self.screen = Screen()
        self.examination: Examination | None = None
        self.frozen: Tracked | None = None
        self._library = library
        self._usual = self._segmenter = segmenter
        self._level = USUAL_LEVEL
        self._freezes = 0
        self._feed: Feed | None = None
        self._problem: InputError | None = None
        self._thread: Thread | None = None
        self._tracker = Tracker()
        self._origin: Captured | None = None
        self._controls = RLock()
        self._frame_lock = Lock()

    def open(self) -> None:
        """Begin the first examination. A file waits for a page, so that its start is not missed."""
        if self.source and not isinstance(self.source, Playback):
            self.begin()

    def on_connect(self) -> None:
        """A page has connected."""
        with self._controls:
            try:
                if isinstance(self.source, Playback) and not self._feed:
                    self.begin()
            except OSError as error:
                self._problem = InputError("The output folder", error.strerror or str(error))

    def begin(self) -> None:
        with self._controls:
            if not self.source:
                raise Conflict("There is no live source.")
            if self._running():
                raise Conflict("An examination is already running.")
            review = self._library.create("examination", self.source.name)
            with self._frame_lock:
                self.examination = Examination(review, self._segmenter)
                self._tracker, self._origin, self.frozen = Tracker(), None, None
                if not self._feed or isinstance(self.source, Playback) or self._feed.state == "ended":
                    self._feed = Feed(self.source)
                    self._thread = Thread(target=self._watch, args=(self._feed,), name="mucosa-live")
                    self._thread.start()

    def end(self) -> Examination:
        """Save the examination. A file stops playing; a camera's picture stays, without being recorded."""
        with self._controls:
            if not (examination := self._running()) or not self._feed:
                raise Conflict("No examination is running.")
            with self._frame_lock:
                examination.is_running = False
            is_file = isinstance(self.source, Playback)
            if is_file:
                self._feed.stop()
            examination.end(self._feed.problem if is_file else None)
            if not examination.has_frames:
                self._library.delete(examination.review)
                self.examination = None
            return examination

    def close(self) -> None:
        """Stop the source. A running examination is saved."""
        if self._feed and self._thread:
            self._feed.stop()
            self._thread.join()

    def set_sensitivity(self, level: int) -> None:
        confidence = confidence_at(level, self._usual.decision.min_confidence)
        self._level, self._segmenter = level, self._usual.with_confidence(confidence)
        if examination := self._running():
            examination.min_confidence = min(examination.min_confidence, confidence)

    def freeze(self, frozen: bool) -> None:
        self.frozen = self._on_screen() if frozen else None
        self._freezes += 1

    def snapshot(self) -> dict[str, Any]:
        with self._controls:
            if not (examination := self._running()):
                raise Conflict("No examination is running.")
            return examination.snapshot(self._on_screen())

    def status(self) -> dict[str, Any]:
        problem = self._feed.problem if self._feed else self._problem
        return {
            "source": self.source and self.source.name,
            "state": self._state(),
            "reason": str(problem) if problem else None,
            "sensitivity": self._level,
            "min_confidence": self._segmenter.decision.min_confidence,
            "frozen": self._freezes if self.frozen else None,
            "examination": self.examination and self.examination.status(),
        }

    def _state(self) -> str:
        if not self._feed:
            return "connecting" if self.source else "none"
        if self._feed.state != "flowing":
            return self._feed.state
        return "stalled" if not self.screen.is_fresh else "still" if self.screen.is_still else "live"

    def _running(self) -> Examination | None:
        return self.examination if self.examination and self.examination.is_running else None

    def _on_screen(self) -> Tracked:
        if tracked := self.frozen or (self.screen.newest if self.screen.is_fresh else None):
            return tracked
        raise Conflict("There is no live picture.")

    def _watch(self, feed: Feed) -> None:
        session = self._segmenter.session()
        try:
            with ThreadPoolExecutor(1, "mucosa-picture") as beside:
                while captured := feed.take():
                    self._show(captured, feed, session, beside)
        finally:
            feed.stop()
            with self._controls:
                if self._running() and feed is self._feed:
                    self.end()

    def _show(self, captured: Captured, feed: Feed, session: Session, beside: Executor) -> None:
        with self._frame_lock:
            if feed is not self._feed:
                return  # The last frame of a file that has been started again.
            frame = captured.frame
            if not isinstance(self.source, Playback):
                first = self._origin = self._origin or captured
                frame = replace(frame, index=frame.index - first.frame.index, time_s=captured.at - first.at)
            session.segmenter, view = self._segmenter, session.view(frame)
            picture = beside.submit(self.screen.prepare, frame, view)
            tracked = self._tracker.update(session.segment(frame, view))
            self.screen.show(tracked, captured.at, picture.result())
            if examination := self._running():
                examination.add(tracked, self.screen.is_late)
