"""The live view: from the feed, through the model and the tracker, to the screen and the examination."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from threading import RLock
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.media.live.capture import Captured
from mucosa.media.live.sources import LiveSource, Playback
from mucosa.polyps.tracker import Tracker
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.live.examination import Examination
from mucosa.viewer.live.feed import Feed
from mucosa.viewer.live.overlays import Overlays
from mucosa.viewer.live.recorder import recording_of, recover_examination
from mucosa.viewer.live.screen import Screen
from mucosa.viewer.live.snapshots import Snapshot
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
        self.overlays = Overlays(lambda: self._running() is not None and self.screen.load.is_strained)
        self.frozen: Tracked | None = None
        self.unsaved: list[InputError] = []
        self._library = library
        self._is_file = isinstance(source, Playback)
        self._usual = self._segmenter = segmenter
        self._level = USUAL_LEVEL
        self._examination: Examination | None = None
        self._feed: Feed | None = None
        self._problem: str | None = None
        self._freezes = self._revision = 0
        self._controls = RLock()
        self._watching = ThreadPoolExecutor(1, "mucosa-live")
        self._picturing = ThreadPoolExecutor(1, "mucosa-picture")
        self._saving = ThreadPoolExecutor(4, "mucosa-save")

    @property
    def examination(self) -> Examination | None:
        """The running one, or else the last, unless that has been deleted."""
        last = self._examination
        return last if last and self._library.reviews.get(last.review.id) is last.review else None

    def catch_up(self) -> None:
        """Do what an earlier server left undone."""
        for review in [each for each in self._library.reviews.values() if recording_of(each).is_file()]:
            if review.record.state == "interrupted":
                recover_examination(review)
            if review.record.state == "done":
                self.overlays.draw(review)

    def open(self) -> None:
        """Begin the first examination. A file waits for a page, so that its start is not missed."""
        if self.source and not self._is_file:
            self.begin()

    def on_connect(self) -> None:
        """A page has connected."""
        with self._controls:
            try:
                if self._is_file and not self._feed:
                    self.begin()
            except OSError as error:
                self._problem = f"The output folder: {error.strerror or error}"

    def begin(self, name: str = "") -> None:
        with self._controls:
            if not self.source:
                raise Conflict("There is no live source.")
            if self._running():
                raise Conflict("An examination is already running.")
            review = self._library.create("examination", name or self.source.name)
            if self._examination:
                self._reset_controls()
            needs_feed = not self._feed or self._is_file or self._feed.state == "ended"
            if needs_feed:  # Before the examination, which must get no frame of the last feed.
                self._feed, self._problem = Feed(self.source, self.screen.load.note_late), None
            self._examination = Examination(review, self._segmenter, self.screen, self._is_file)
            self._revision += 1
            if self._feed and needs_feed:
                self._watching.submit(self._watch, self._feed)

    def end(self, only: str | None = None) -> Examination:
        """End the examination, `only` if it has that id, and return once it is saved.

        A file stops playing; a camera's picture stays, without being recorded.
        """
        with self._controls:
            examination = self._required(only)
            examination.end(self._feed.problem if self._feed and self._is_file else None)
            self._reset_controls()
            if self._feed and self._is_file:
                self._feed.stop()
            saved = self._saving.submit(self._save, examination)
        saved.result()  # The next examination need not wait for it.
        return examination

    def close(self) -> None:
        """Stop the source. A running examination is saved."""
        if self._feed:
            self._feed.stop()
        for threads in (self._watching, self._picturing, self._saving):
            threads.shutdown()

    def rename(self, name: str, only: str | None = None) -> None:
        with self._controls:
            self._required(only).review.update(name=name or (self.source and self.source.name))
            self._revision += 1

    def set_sensitivity(self, level: int) -> None:
        confidence = confidence_at(level, self._usual.decision.min_confidence)
        with self._controls:
            self._level, self._segmenter = level, self._usual.with_confidence(confidence)
            if examination := self._running():
                examination.lower_confidence(confidence)
            self._revision += 1

    def freeze(self, frozen: bool) -> None:
        with self._controls:
            self.frozen = self._on_screen() if frozen else None
            self._freezes += 1
            self._revision += 1

    def snapshot(self) -> Snapshot:
        with self._controls:
            return self._required().snapshot(self._on_screen())

    def status(self) -> dict[str, Any]:
        problem = self._problem or (self._feed and self._feed.problem)
        return {
            "revision": self._revision,  # First, so that all the rest is at least as new.
            "source": self.source and self.source.name,
            "state": self._state(),
            "reason": str(problem) if problem else None,
            "sensitivity": self._level,
            "min_confidence": self._segmenter.decision.min_confidence,
            "frozen": self._freezes if self.frozen else None,
            "examination": (examination := self.examination) and examination.status(),
        }

    def _state(self) -> str:
        if not self._feed:
            return "connecting" if self.source else "none"
        if self._feed.state != "flowing":
            return self._feed.state
        return "stalled" if not self.screen.is_fresh else "still" if self.screen.is_still else "live"

    def _running(self) -> Examination | None:
        last = self._examination
        return last if last and last.is_running else None

    def _required(self, only: str | None = None) -> Examination:
        if not (examination := self._running()):
            raise Conflict("No examination is running.")
        if only not in (None, examination.review.id):
            raise Conflict("That examination has ended, and another is running.")
        return examination

    def _reset_controls(self) -> None:
        """Nothing carries over from one patient to the next."""
        self.frozen = None
        self.set_sensitivity(USUAL_LEVEL)

    def _on_screen(self) -> Tracked:
        examination = self._running()
        newest = examination.single_out() if examination else self.screen.newest
        if tracked := self.frozen or (newest if self.screen.is_fresh else None):
            return tracked
        raise Conflict("There is no live picture.")

    def _save(self, examination: Examination) -> None:
        examination.save()
        review = examination.review
        if not examination.latest:
            self._library.delete(review)
        elif review.record.error:
            self.unsaved.append(InputError(review.folder, review.record.error))
        else:
            self.overlays.draw(review)

    def _watch(self, feed: Feed) -> None:
        try:
            for examination, frames in groupby(iter(feed.take, None), lambda _: self._running()):
                if feed is self._feed:
                    self._follow(frames, examination)
        except Exception as error:
            logging.getLogger("mucosa").exception("The live view failed")
            self._problem = f"The live view failed: {error}"
        feed.stop()
        with self._controls, suppress(Conflict):
            if feed is self._feed:
                self.end()

    def _follow(self, frames: Iterable[Captured], examination: Examination | None) -> None:
        """Each examination, and each time between two, has a session and a tracker of its own."""
        track, name = (examination.track, examination.review.id) if examination else (Tracker().update, None)
        session = self._segmenter.session()
        try:
            for captured in frames:
                frame = examination.timed(captured) if examination else _on_own_clock(captured)
                session.segmenter, view = self._segmenter, session.view(frame)
                picture = self._picturing.submit(self.screen.prepare, frame, view)
                result, prepared = session.segment(frame, view), picture.result()
                if tracked := track(result):
                    self.screen.show(tracked, captured.at, prepared, name)
        finally:
            self._saving.submit(session.close)  # It waits for the confirming network; the picture must not.


def _on_own_clock(captured: Captured) -> Frame:
    """A stream's own times begin again with each connection."""
    return replace(captured.frame, time_s=captured.at)
