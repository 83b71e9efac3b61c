"""Drawing examinations' overlay videos afterwards, as two cores cannot encode a second video live."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import cast

import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.frame import Frame, Size
from mucosa.core.progress import Progress
from mucosa.media.drawing import Outline
from mucosa.media.video.clock import SMALLEST_STEP_S
from mucosa.media.video.overlay import OverlayWriter
from mucosa.media.video.reader import read_video
from mucosa.media.video.writer import VideoWriter, mend_unclosed
from mucosa.media.video.yuv import YuvFrame
from mucosa.media.view.monitor import ViewTracker
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.schema import Point, Video
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.writer import attach_overlay
from mucosa.viewer.live.recorder import STEM, recording_of
from mucosa.viewer.review.review import Review, has_room

_REST_PER_WORK = 20
_LONGEST_REST_S = 1.0


class _Stopped(Exception):
    """The examination is being deleted, or the drawing is left to the next start."""


class Overlays:
    """One at a time, in the background. One that is not finished is begun again at the next start."""

    def __init__(self, must_give_way: Callable[[], bool]) -> None:
        self._must_give_way = must_give_way
        self._thread = ThreadPoolExecutor(1, "mucosa-overlay")
        self._jobs: dict[Review, Future[None]] = {}
        self._stop = Event()
        self._progress = (0.0, 1.0)

    def draw(self, review: Review) -> None:
        """Unless it has been drawn."""
        self._jobs[review] = self._thread.submit(self._run, review)

    def wait_for(self, review: Review, timeout_s: float) -> bool:
        """Whether nothing is left to draw for it."""
        return not wait([self._jobs[review]], timeout_s).not_done

    def close(self, hurry: Event, progress: Progress) -> None:
        """Finish what is queued, unless `hurry` is set meanwhile."""
        while wait(self._jobs.values(), 0.2).not_done and not hurry.is_set():
            progress("Drawing the overlay video; Ctrl-C leaves it to the next start", *self._progress)
        self._stop.set()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, review: Review) -> None:
        try:
            with review.busy, suppress(_Stopped):
                self._go_on(review)
                self._draw(review)
        except Exception as error:
            is_fault = not isinstance(error, MucosaError | OSError)
            message = "The overlay video of %s is left to the next start: %s"
            logging.getLogger("mucosa").warning(message, review.id, error, exc_info=is_fault)

    def _draw(self, review: Review) -> None:
        summary, views = read_result(review.result), ViewTracker()
        [video], recording = summary.videos, recording_of(review)
        if video.overlay:
            return
        if not has_room(review.folder, recording.stat().st_size):
            raise MucosaError("the disk is nearly full")
        for leftover in review.folder.glob("*/.partial-*.mp4"):
            leftover.unlink()
        mend_unclosed(recording)
        path = review.result / f"{STEM}.overlay.mp4"
        with VideoWriter(path) as writer, closing(_frames(recording)) as frames:
            overlay, began = OverlayWriter(writer, summary.card.label_set), perf_counter()
            for frame, time_s, outlines in _with_outlines(frames, summary, video):
                overlay.add_frame(frame, views.update(frame), outlines, time_s)
                self._progress = time_s, video.duration_s
                if self._must_give_way():
                    self._stop.wait(min(_REST_PER_WORK * (perf_counter() - began), _LONGEST_REST_S))
                self._go_on(review)
                began = perf_counter()
            overlay.flush()
        if writer.frames:
            with review.revising:
                attach_overlay(review.result)

    def _go_on(self, review: Review) -> None:
        if self._stop.is_set() or review.cancel.is_set():
            raise _Stopped


def _frames(recording: Path) -> Generator[Frame, None, None]:
    with suppress(InputError):  # A disk that filled up may have cut it off.
        yield from read_video(recording, recording.name)


def _with_outlines(
    frames: Iterable[Frame], summary: Summary, video: Video
) -> Iterator[tuple[Frame, float, list[Outline]]]:
    """The recording may lack frames that the journal has, and after a kill may go on a little longer."""
    labels = {finding.number: finding.label for finding in video.findings}
    rows = summary.rows(video)
    row, size = next(rows, None), None
    for frame in frames:
        # Its own timestamp, as `time_s` closes a gap of over an hour.
        time_s, outlines = cast(YuvFrame, frame).picture.time or 0.0, []
        while row and row.time_s < time_s + SMALLEST_STEP_S / 2:
            size = row.size or size
            if row.time_s > time_s - SMALLEST_STEP_S / 2:
                outlines = [(labels[seen.finding], _fitted(seen.points, size, frame)) for seen in row.shown]
            row = next(rows, None)
        yield frame, time_s, outlines


def _fitted(points: list[Point], size: Size | None, frame: Frame) -> NDArray[np.float64]:
    """A source that changes its size is fitted into the recording, between black bars."""
    recorded = np.array(frame.shape[::-1])
    original = np.array(size or recorded)
    scale = (recorded / original).min()
    return np.array(points) * scale + (recorded - original * scale) / 2
