"""Recording one video frame by frame: its regions, its findings' best frames and its overlay."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from mucosa.core.labels import LabelSet
from mucosa.core.segmentation import Segmentation
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.summary import Gallery, VideoSummary
from mucosa.polyps.tracking.tracked import Tracked

_QUEUED_FRAMES = 3


class VideoRecorder(ExitStack):
    """Takes every frame that a tracker has seen, in order. The overlay is drawn and encoded on a thread."""

    def __init__(
        self,
        video: VideoSummary,
        files: PictureFiles,
        gallery: Gallery[Finding],
        add_regions: Callable[[Segmentation], None],
    ) -> None:
        super().__init__()
        self.video = video
        self._files = files
        self._gallery = gallery
        self._add_regions = add_regions
        self._best: dict[Finding, Tracked] = {}
        self._annotated: set[int] = set()
        self._last_s = -1 / 25  # The length of a lone frame.
        self._queue: deque[Future[None]] = deque()
        self._encode: Callable[[Tracked], Future[None]] | None = None

    @property
    def is_behind(self) -> bool:
        """Whether another overlay frame would have to wait for the encoder."""
        return sum(not frame.done() for frame in self._queue) >= _QUEUED_FRAMES

    def add(self, tracked: Tracked, overlay: bool = True) -> None:
        """Record a frame. Live video that cannot wait leaves it out of the overlay with `overlay=False`."""
        self.video.frames += 1
        # The last frame lasts as long as the one before it.
        self.video.duration_s, self._last_s = 2 * tracked.time_s - self._last_s, tracked.time_s
        self.video.findings += tracked.raised
        if tracked.scene != "clear" and tracked.result.regions:
            self.video.set_aside[tracked.scene] += 1
        self._add_regions(tracked.result)
        self._best.update(dict.fromkeys(tracked.improved, tracked))
        for finding in tracked.closed:
            self._write_best_frame(finding)
        if overlay and self._files.options.overlay:
            self._encode = self._encode or self._start_overlay(tracked.result.labels)
            self._queue.append(self._encode(tracked))
            if len(self._queue) > _QUEUED_FRAMES:
                self._queue.popleft().result()

    def finish(self) -> None:
        for finding in list(self._best):
            self._write_best_frame(finding)
        while self._queue:
            self._queue.popleft().result()

    def _start_overlay(self, labels: LabelSet) -> Callable[[Tracked], Future[None]]:
        from mucosa.media.video.overlay import OverlayWriter
        from mucosa.media.video.writer import VideoWriter

        self.video.overlay = f"{self.video.stem}.overlay.mp4"
        writer = self.enter_context(VideoWriter(self._files.path(self.video.overlay)))
        overlay = OverlayWriter(writer, labels, self._files.options.keep_border)
        self.push(lambda failure, *_: None if failure else overlay.flush())
        thread = self.enter_context(ThreadPoolExecutor(1))

        def encode(tracked: Tracked) -> None:
            overlay.add(tracked.result, tracked.outlines, tracked.time_s)

        return lambda tracked: thread.submit(encode, tracked)

    def _write_best_frame(self, finding: Finding) -> None:
        tracked = self._best.pop(finding)
        stem = f"{self.video.stem}/frame-{finding.best_frame:06d}"
        finding.image, finding.mask = self._files.write_key_frame(stem, tracked.result)
        self._gallery.offer(finding, finding.confidence, partial(tracked.thumbnail, finding))
        if finding.best_frame not in self._annotated:
            self._annotated.add(finding.best_frame)
            self._files.write_annotations(stem, tracked.result)
