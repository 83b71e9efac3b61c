"""Recording one video frame by frame. Its record is saved every few seconds, so a kill loses no more."""

import math
import shutil
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from mucosa.core.errors import InputError
from mucosa.core.files import write_stored
from mucosa.media.video.signal import shows_no_signal
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.outlines import corners, outlines_of, own_outlines
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.schema import (
    Checkpoint,
    FrameRow,
    Picture,
    RecordFile,
    Shown,
    Video,
    journal_file,
    key_frame_files,
    parts_folder,
    record_file,
)
from mucosa.polyps.tracker import Tracker
from mucosa.polyps.tracking.tracked import Tracked

if TYPE_CHECKING:
    from mucosa.polyps.results.overlay_parts import OverlayParts

SAVE_EVERY_S = 3.0
_PATIENCE = 4
"""A tracker's state holds no outline in motion, so a checkpoint waits so many times as long for a lull."""
_LULL_S = 2.0
_GAP_S, _GAP_STEPS = 1.0, 5
"""A file that has no frame for so long, and for so many of its usual steps, had lost its signal."""


class VideoRecorder(ExitStack):
    """Takes the frames that a tracker has seen, in order, from one thread. It goes on from a checkpoint."""

    def __init__(self, video: Video, files: PictureFiles, tracker: Tracker | None = None) -> None:
        """With a file's `tracker`, checkpoints hold all that is needed to read on from there."""
        super().__init__()
        self.video, self.files, self._tracker = video, files, tracker
        self._at = video.checkpoint = video.checkpoint or Checkpoint()
        self._journal = self.enter_context(files.path(journal_file(video.stem)).open("ab"))
        self._journal.truncate(self._at.journal_bytes)
        self._parts = files.folder / parts_folder(video.stem)
        self._overlay: OverlayParts | None = None
        self._unwritten: dict[Finding, Tracked] = {}
        self._saved_at, self._marked_s = time.monotonic(), -math.inf

    def add(self, tracked: Tracked, overlay: bool = True) -> None:
        video, at, regions = self.video, self._at, tracked.result.regions
        frame = tracked.result.frame.index
        if video.frames and frame > at.frame:
            step_s = (tracked.time_s - at.time_s) / (frame - at.frame)
            if self._tracker and video.frames > 1 and step_s > max(_GAP_S, _GAP_STEPS * at.step_s):
                self.lose_signal(at.time_s + at.step_s, tracked.time_s)
            else:
                at.step_s = step_s
        at.frame, at.time_s = frame, tracked.time_s
        if not tracked.result.is_skipped:
            is_lost = tracked.scene != "clear" and shows_no_signal(tracked.result.frame)
            video.timeline.add("lost" if is_lost else tracked.scene, tracked.time_s)
        video.timeline.last_until(tracked.time_s + at.step_s)
        video.frames += 1
        video.regions += len(regions)
        video.findings += tracked.raised
        if tracked.scene != "clear" and regions:
            video.set_aside[tracked.scene] = video.set_aside.get(tracked.scene, 0) + 1
        size = tracked.result.frame.shape[::-1]
        if not tracked.result.is_skipped or tracked.sightings or size != at.size:
            at.journal_bytes += self._journal.write(_row(tracked, None if size == at.size else size))
        at.size = size
        self._unwritten.update(dict.fromkeys(tracked.improved, tracked))
        self._write_best_frames([finding for finding in tracked.closed if finding in self._unwritten])
        if overlay and self.files.settings.overlay:
            self._draw(tracked)
        self._marked_s = tracked.time_s if regions or tracked.sightings else self._marked_s
        is_busy = self._tracker is not None and tracked.time_s - self._marked_s <= _LULL_S
        if time.monotonic() - self._saved_at >= SAVE_EVERY_S * (_PATIENCE if is_busy else 1):
            self.save()

    def lose_signal(self, start_s: float, end_s: float) -> None:
        self.video.timeline.add_outage(start_s, end_s)

    def add_snapshot(self, tracked: Tracked) -> Picture:
        picture = self.files.write_picture(self.video.frame_stem(tracked.result.frame.index), tracked.result)
        picture.time_s = tracked.time_s
        self.video.snapshots.append(picture)
        self.save()
        return picture

    def note(self, problem: InputError) -> None:
        self.video.problems.append(problem.reason)

    def rename(self, name: str) -> None:
        self.video.source = name

    def save(self) -> None:
        """A checkpoint. The record goes last, so that all that it names is on the disk."""
        self._flush()
        self._at.tracker = self._tracker.state() if self._tracker else None
        self._write_record()
        self._saved_at = time.monotonic()

    def finish(self) -> None:
        self._flush()
        if self._at.overlay_parts_s:
            from mucosa.polyps.results.overlay_parts import join_parts

            self.video.overlay = f"{self.video.stem}.overlay.mp4"
            join_parts(self._parts, self._at.overlay_parts_s, self.files.folder / self.video.overlay)
        self.video.checkpoint = None
        self._write_record()
        shutil.rmtree(self._parts, ignore_errors=True)

    def _draw(self, tracked: Tracked) -> None:
        if self._overlay is None:
            from mucosa.polyps.results.overlay_parts import OverlayParts

            labels, keep_border = tracked.result.labels, self.files.settings.keep_border
            self._overlay = self.enter_context(OverlayParts(self._parts, self._at, labels, keep_border))
        self._overlay.add(tracked)

    def _flush(self) -> None:
        self._write_best_frames(list(self._unwritten))
        self._journal.flush()
        if self._overlay is not None:
            self._overlay.end_part()

    def _write_record(self) -> None:
        for finding in self.video.findings:
            finding.source = self.video.source
        if self.video.frames:
            write_stored(self.files.folder / record_file(self.video.stem), RecordFile(record=self.video))

    def _write_best_frames(self, findings: list[Finding]) -> None:
        written: dict[Tracked, Picture] = {}
        for finding in findings:
            tracked = self._unwritten.pop(finding)
            stem = self.video.frame_stem(tracked.result.frame.index)
            if tracked not in written:
                written[tracked] = self.files.write_key_frame(stem, tracked.result)
            own = {"time_s": tracked.time_s, "outlines": own_outlines(tracked, finding)}
            self.video.pictures[finding.number] = written[tracked].model_copy(update=own)
            finding.image, finding.mask = key_frame_files(stem)


def _row(tracked: Tracked, size: tuple[int, int] | None) -> bytes:
    row = FrameRow(
        frame=tracked.result.frame.index,
        time_s=round(tracked.time_s, 4),
        scene=tracked.scene,
        size=size,
        regions=outlines_of(tracked.result),
        shown=[
            Shown(finding=seen.finding.number, points=corners(seen.outline), is_held=seen.is_held)
            for seen in tracked.sightings
        ],
    )
    return row.model_dump_json(exclude_defaults=True).encode() + b"\n"
