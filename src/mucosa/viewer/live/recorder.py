"""Writing an examination to disk as it goes, on a thread of its own so that the picture never waits."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.times import clock
from mucosa.media.video.writer import VideoWriter
from mucosa.media.video.yuv import YuvFrame
from mucosa.polyps.results.writer import Recording, recording, recover
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.review import Review, has_room

STEM = "examination"
_MAX_WAITING = 16
_BEHIND = 3
"""With this many frames waiting, the encoder is not keeping up."""
_BEHIND_STEP_S = 0.2
_SILENCE_S = 1.0

Entry = Callable[[Recording], object]


def recording_of(review: Review) -> Path:
    """The frames as they came: nothing blanked and nothing drawn, each at its time in the result."""
    return review.private / f"{STEM}.mp4"


def recover_examination(review: Review) -> None:
    """Finish the result of one that was cut short, from what it had written until then."""

    def job() -> None:
        if not recover(review.result):
            raise MucosaError("The server stopped before anything of this examination was recorded.")
        review.update(error=None)

    review.run(job)


class Recorder:
    """Keeps the result's journal and the private recording, both of which survive a kill."""

    def __init__(self, review: Review, segmenter: Segmenter) -> None:
        self.warning: str | None = None
        self._review = review
        self._writer = VideoWriter(recording_of(review), fragmented=True)
        self._recorded_s = -math.inf
        self._waiting: SimpleQueue[Entry | None] = SimpleQueue()
        self._thread = Thread(target=review.run, args=(partial(self._run, segmenter),), name="mucosa-record")
        self._thread.start()

    def add(self, tracked: Tracked, least_step_s: float) -> None:
        """Never waits. If the disk stalls, frames that change no finding are left out.

        The recording also leaves out a frame within `least_step_s` of its last, but no finding's best.
        """
        if tracked.raised or tracked.improved or tracked.closed or self._waiting.qsize() < _MAX_WAITING:
            self.put(partial(self._add, tracked, least_step_s))

    def keep(self, latest: Tracked) -> None:
        """Have this frame in the recording, however busy the machine is."""
        self.put(partial(self._record, latest))

    def put(self, entry: Entry) -> None:
        if self._thread.is_alive():
            self._waiting.put(entry)

    def close(self) -> None:
        """Returns once the result is written, or has failed."""
        self._waiting.put(None)
        self._thread.join()

    def _run(self, segmenter: Segmenter) -> None:
        review = self._review
        with (
            recording(review.result, segmenter, review.record.name, STEM, self._writer.path) as video,
            self._writer,
        ):
            while True:
                entry = self._next()
                video.rename(review.record.name)
                if not entry:
                    return
                entry(video)

    def _next(self) -> Entry | None:
        try:
            return self._waiting.get(timeout=_SILENCE_S)
        except Empty:
            return Recording.save

    def _add(self, tracked: Tracked, least_step_s: float, video: Recording) -> None:
        video.add(tracked, overlay=False)
        if self._waiting.qsize() >= _BEHIND:
            least_step_s = max(least_step_s, _BEHIND_STEP_S)
        if tracked.improved or tracked.time_s - self._recorded_s >= least_step_s:
            self._record(tracked, video)
        if tracked.raised or video.video.frames == 1:
            video.save()

    def _record(self, tracked: Tracked, video: Recording) -> None:
        if self.warning or tracked.time_s <= self._recorded_s:
            return
        frame, self._recorded_s = tracked.result.frame, tracked.time_s
        self._writer.write(frame.picture if isinstance(frame, YuvFrame) else frame.rgb, tracked.time_s)
        if not has_room(self._review.folder):
            reason = f"the disk is nearly full, so the video ends at {clock(tracked.time_s, False)}"
            video.note(InputError(self._review.record.name, reason))
            self.warning = "The disk is nearly full. Findings are still recorded, but the video is not."
